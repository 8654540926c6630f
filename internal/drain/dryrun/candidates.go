// Package dryrun decides which nodes a NodeMaintenance takes and in which order, and predicts what their
// drain would do: what is evicted, what blocks, what is lost, and what fits nowhere else. It reads a
// snapshot and changes nothing.
package dryrun

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// Problem is why a maintenance cannot have the nodes that it asks for, as a condition's reason and message.
type Problem struct {
	Reason, Message string
}

// Problemf returns a Problem with a formatted message.
func Problemf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// NotFound is the problem of named nodes that a cluster does not have.
func NotFound(cluster string, nodes []string) *Problem {
	return Problemf(v1alpha1.NodeNotFoundReason, "Cluster %s has no node %s; check nodeNames", cluster, text.List(nodes, 3))
}

// Selector returns a maintenance's node selector, ready for matching.
func Selector(spec *v1alpha1.NodeMaintenanceSpec) (labels.Selector, *Problem) {
	selector, err := spec.NodeSelector.Selector()
	if err != nil {
		return nil, Problemf(v1alpha1.InvalidSelectorReason, "nodeSelector cannot be read: %v", err)
	}
	return selector, nil
}

// Candidates returns the nodes that a maintenance may take: nodeNames as they are written, or those that
// nodeSelector matches by name. Without count, that is the order in which they go.
func Candidates(spec *v1alpha1.NodeMaintenanceSpec, nodes []*corev1.Node) ([]string, *Problem) {
	if spec.NodeSelector == nil {
		unknown := sets.New(spec.NodeNames...)
		for _, node := range nodes {
			unknown.Delete(node.Name)
		}
		if unknown.Len() > 0 {
			return slices.Clone(spec.NodeNames), NotFound(spec.ClusterName, sets.List(unknown))
		}
		return slices.Clone(spec.NodeNames), nil
	}

	selector, problem := Selector(spec)
	if problem != nil {
		return nil, problem
	}
	var names []string
	for _, node := range nodes {
		if selector.Matches(labels.Set(node.Labels)) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	switch {
	case len(names) == 0:
		return nil, Problemf(v1alpha1.NoNodesMatchReason, "nodeSelector %s matches no node of Cluster %s", selector, spec.ClusterName)
	case int(spec.Count) > len(names):
		return nil, Problemf(v1alpha1.TooFewNodesReason, "count is %d, but nodeSelector %s matches only %s of Cluster %s",
			spec.Count, selector, text.Count(len(names), "node"), spec.ClusterName)
	case spec.Count == 0 && len(names) > v1alpha1.MaxNodes:
		return nil, Problemf(v1alpha1.TooManyNodesReason, "nodeSelector %s matches more than the %d nodes that one NodeMaintenance can take; split it",
			selector, v1alpha1.MaxNodes)
	}
	return names, nil
}
