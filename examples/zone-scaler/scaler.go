package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

const (
	// zoneLabel marks the MachineDeployments of a cluster that stand in for each other.
	zoneLabel = "zone-scaler.example.com/enabled"
	// baseAnnotation holds the replicas to go back to. It is written before the scale-up and removed after
	// the scale-back, so a restart at any point loses nothing.
	baseAnnotation = "zone-scaler.example.com/base-replicas"
)

type scaler struct {
	client  client.Client
	planned bool
}

// clusterOf maps a MachineDeployment to its Cluster's name, which is also its ClusterMaintenance's.
func clusterOf(_ context.Context, md client.Object) []ctrl.Request {
	name := md.GetLabels()[clusterv1.ClusterNameLabel]
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: md.GetNamespace(), Name: name}}}
}

func (s *scaler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	// A cluster with no policy loses its ClusterMaintenance when its last maintenance ends.
	var state v1alpha1.ClusterMaintenance
	if err := s.client.Get(ctx, req.NamespacedName, &state); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	} else if err == nil && !meta.IsStatusConditionTrue(state.Status.Conditions, v1alpha1.ObservedCondition) {
		return ctrl.Result{}, nil // The counts are not current.
	}

	var zones clusterv1.MachineDeploymentList
	if err := s.client.List(ctx, &zones, client.InNamespace(req.Namespace),
		client.MatchingLabels{clusterv1.ClusterNameLabel: req.Name, zoneLabel: "true"}); err != nil {
		return ctrl.Result{}, err
	}
	extra := s.extraReplicas(zones.Items, state.Status.Groups)
	for _, md := range zones.Items {
		if err := s.scale(ctx, &md, extra[md.Name]); err != nil {
			return ctrl.Result{}, fmt.Errorf("scaling MachineDeployment %s: %w", md.Name, err)
		}
	}
	return ctrl.Result{}, nil
}

// extraReplicas deals the machines that are going away out among the zones that lose none.
func (s *scaler) extraReplicas(zones []clusterv1.MachineDeployment, groups []v1alpha1.Group) map[string]int32 {
	away := map[string]int32{}
	for _, group := range groups {
		if group.Kind == "MachineDeployment" {
			away[group.Name] = group.UnderMaintenance
			if s.planned {
				away[group.Name] += group.Planned
			}
		}
	}
	var lost int32
	var intact []string
	for _, md := range zones {
		if lost += away[md.Name]; away[md.Name] == 0 {
			intact = append(intact, md.Name)
		}
	}
	slices.Sort(intact)
	extra := map[string]int32{}
	for i := 0; i < int(lost) && len(intact) > 0; i++ {
		extra[intact[i%len(intact)]]++
	}
	return extra
}

func (s *scaler) scale(ctx context.Context, md *clusterv1.MachineDeployment, extra int32) error {
	replicas := ptr.Deref(md.Spec.Replicas, 0)
	if !metav1.HasAnnotation(md.ObjectMeta, baseAnnotation) {
		if extra == 0 {
			return nil
		}
		// The change of the annotation brings us back here.
		return s.edit(ctx, md, func() { metav1.SetMetaDataAnnotation(&md.ObjectMeta, baseAnnotation, fmt.Sprint(replicas)) })
	}
	base, err := strconv.ParseInt(md.Annotations[baseAnnotation], 10, 32)
	if err != nil {
		return fmt.Errorf("annotation %s: %w", baseAnnotation, err)
	}
	if want := int32(base) + extra; want != replicas {
		ctrl.LoggerFrom(ctx).Info("Scaling", "machineDeployment", md.Name, "replicas", want)
		return s.client.SubResource("scale").Update(ctx, md, client.WithSubResourceBody(&autoscalingv1.Scale{
			ObjectMeta: metav1.ObjectMeta{Name: md.Name, Namespace: md.Namespace, ResourceVersion: md.ResourceVersion},
			Spec:       autoscalingv1.ScaleSpec{Replicas: want},
		}))
	}
	if extra == 0 {
		return s.edit(ctx, md, func() { delete(md.Annotations, baseAnnotation) })
	}
	return nil
}

// edit fails if the cached MachineDeployment is out of date.
func (s *scaler) edit(ctx context.Context, md *clusterv1.MachineDeployment, change func()) error {
	patch := client.MergeFromWithOptions(md.DeepCopy(), client.MergeFromWithOptimisticLock{})
	change()
	return s.client.Patch(ctx, md, patch)
}
