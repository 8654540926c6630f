package wave

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

// Read returns a fleet's objects. They share memory with the cache, and must not be changed.
func Read(ctx context.Context, cache client.Reader, shard policy.Shard) (Objects, error) {
	var (
		clusters   clusterv1.ClusterList
		policies   v1alpha1.MaintenancePolicyList
		namespaces corev1.NamespaceList
	)
	err := errors.Join(cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy), cache.List(ctx, &policies, client.UnsafeDisableDeepCopy))
	if shard.FleetNamespace != "" {
		err = errors.Join(err, cache.List(ctx, &namespaces, client.UnsafeDisableDeepCopy))
	}
	o := Objects{Shard: shard, Clusters: clusters.Items, Policies: policies.Items, Namespaces: map[string]labels.Set{}}
	for i := range namespaces.Items {
		o.Namespaces[namespaces.Items[i].Name] = namespaces.Items[i].Labels
	}
	return o, err
}

// Regrouped passes the events of a Cluster that can change which policies and waves it belongs to.
func Regrouped() predicate.Predicate {
	return predicate.Or[client.Object](predicate.LabelChangedPredicate{}, predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, wasCluster := e.ObjectOld.(*clusterv1.Cluster)
		after, isCluster := e.ObjectNew.(*clusterv1.Cluster)
		return wasCluster && isCluster && before.Generation != after.Generation && !equality.Semantic.DeepEqual(before.Spec.Topology.Variables, after.Spec.Topology.Variables)
	}})
}
