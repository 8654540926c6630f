package uninstall

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/plugin/edit"
	"github.com/capi-drydock/drydock/internal/state"
)

// parallelClusters keeps a few dead clusters from holding up the others.
const parallelClusters = 16

// cleanClusters cleans each managed cluster's Nodes. A cluster where that fails stays marked as managed, and
// its maintenances stay active, so that the next run comes back to it and asks again what to do with them.
func (r *run) cleanClusters(ctx context.Context) {
	maintenances := map[client.ObjectKey][]*v1alpha1.NodeMaintenance{}
	for i := range r.found.maintenances.Items {
		m := &r.found.maintenances.Items[i]
		key := client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.ClusterName}
		maintenances[key] = append(maintenances[key], m)
	}
	endAll := func(maintenances []*v1alpha1.NodeMaintenance) bool {
		ended := true
		for _, m := range maintenances {
			ended = r.end(ctx, m) && ended
		}
		return ended
	}

	var group errgroup.Group
	group.SetLimit(parallelClusters)
	for i := range r.found.clusters.Items {
		cluster := &r.found.clusters.Items[i]
		if !isManaged(cluster) {
			continue
		}
		own := maintenances[client.ObjectKeyFromObject(cluster)]
		delete(maintenances, client.ObjectKeyFromObject(cluster))
		group.Go(func() error {
			if r.cleanNodes(ctx, cluster, r.stayCordoned(cluster)) && endAll(own) {
				undo(ctx, r, r.client, describe("Cluster", cluster), cluster, func(c *clusterv1.Cluster) []string {
					return stripAnnotation(c, v1alpha1.ManagedAnnotation)
				})
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are in r.left.
	for _, neverStarted := range maintenances {
		endAll(neverStarted)
	}
}

type nodesByCluster map[client.ObjectKey]sets.Set[string]

// keptNodes returns the nodes of the active maintenances, if they are to stay out of service.
func (in *installation) keptNodes(choice MaintenanceChoice) nodesByCluster {
	kept := nodesByCluster{}
	for i := range in.maintenances.Items {
		m := &in.maintenances.Items[i]
		if rec, ok := state.ReadRecord(m); ok && m.IsActive() && choice == KeepCordoned {
			kept[kube.ClusterOf(m)] = kept[kube.ClusterOf(m)].Union(sets.New(rec.Wanted()...))
		}
	}
	return kept
}

// stayCordoned returns the nodes that must not take pods again: those that Cluster API is about to destroy,
// and those that people may be working on, if that was asked for.
func (r *run) stayCordoned(cluster *clusterv1.Cluster) sets.Set[string] {
	nodes := r.kept[client.ObjectKeyFromObject(cluster)].Clone()
	for i := range r.found.machines.Items {
		if m := &r.found.machines.Items[i]; m.Namespace == cluster.Namespace && m.Spec.ClusterName == cluster.Name && !m.DeletionTimestamp.IsZero() {
			nodes.Insert(m.Status.NodeRef.Name)
		}
	}
	return nodes
}

// cleanNodes reports whether nothing of drydock's is left in a workload cluster.
func (r *run) cleanNodes(ctx context.Context, cluster *clusterv1.Cluster, stayCordoned sets.Set[string]) bool {
	workload, err := connect(ctx, r.client, cluster)
	if workload == nil && err == nil {
		return true
	}
	var nodes corev1.NodeList
	if err == nil {
		err = workload.List(ctx, &nodes)
	}
	if err != nil {
		r.fail(fmt.Errorf("%s: its nodes may still be cordoned or tainted, because it could not be reached: %w", describe("Cluster", cluster), err))
		return false
	}
	clean := true
	for i := range nodes.Items {
		if node := &nodes.Items[i]; state.IsMarked(node) {
			clean = r.cleanNode(ctx, workload, " of "+describe("Cluster", cluster), node, stayCordoned.Has(node.Name)) && clean
		}
	}
	return clean
}

func (r *run) cleanNode(ctx context.Context, workload client.Client, ofCluster string, node *corev1.Node, stayCordoned bool) bool {
	where := describe("Node", node) + ofCluster
	// The Node's marks are what says that there are pods to restore.
	if state.ReadMarks(node).Surge && !r.restorePods(ctx, workload, ofCluster, node) {
		return false
	}
	conditionsGone := !slices.ContainsFunc(node.Status.Conditions, state.IsOurCondition) || r.do(ctx, where, "remove conditions", func() error {
		return edit.Status(ctx, workload, node.DeepCopy(), func(n *corev1.Node) error {
			n.Status = state.Unmark(n).Status
			return nil
		})
	})
	return undo(ctx, r, workload, where, node, func(n *corev1.Node) []string { return stripNode(n, stayCordoned) }) && conditionsGone
}

func stripNode(node *corev1.Node, stayCordoned bool) []string {
	clean := state.Unmark(node)
	clean.Status = node.Status
	// The autoscaler would remove an empty node while someone works on it.
	if shield, ok := node.Annotations[state.ShieldAnnotation]; ok && stayCordoned {
		metav1.SetMetaDataAnnotation(&clean.ObjectMeta, state.ShieldAnnotation, shield)
	}
	var stripped []string
	note := func(changed bool, what string) {
		if changed {
			stripped = append(stripped, what)
		}
	}
	uncordons := clean.Spec.Unschedulable != node.Spec.Unschedulable
	note(uncordons && !stayCordoned, "cordon")
	note(len(clean.Spec.Taints) != len(node.Spec.Taints), "taint")
	note(clean.Annotations[state.ShieldAnnotation] != node.Annotations[state.ShieldAnnotation], "shield")
	note(clean.Labels[corev1.LabelNodeExcludeBalancers] != node.Labels[corev1.LabelNodeExcludeBalancers], "exclusion from load balancers")
	_, marked := node.Annotations[state.MarksAnnotation]
	if uncordons && stayCordoned {
		clean.Spec.Unschedulable = true
		note(marked, "marks (it stays cordoned)")
	} else {
		note(marked, "marks")
	}
	*node = *clean
	return stripped
}

func (r *run) restorePods(ctx context.Context, workload client.Client, ofCluster string, node *corev1.Node) bool {
	var pods corev1.PodList
	if err := workload.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		r.fail(fmt.Errorf("%s%s: could not list its pods: %w", describe("Node", node), ofCluster, err))
		return false
	}
	restored := true
	for i := range pods.Items {
		if pod := &pods.Items[i]; state.IsSurged(pod) {
			restored = r.do(ctx, describe("Pod", pod)+ofCluster, "give back to its ReplicaSet", func() error {
				return edit.Object(ctx, workload, pod, func(p *corev1.Pod) error {
					*p = *state.RestorePod(p)
					return nil
				})
			}) && restored
		}
	}
	return restored
}
