package scheduler

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
)

// HasLeftovers finds what drydock did to a cluster whose mark someone has removed.
func HasLeftovers(in Input) bool { return len(in.Drains) > 0 || anyTouched(in.Machines) }

// isClean reports whether nothing of drydock's is on a cluster's Nodes, Machines and groups.
func isClean(o inventory.Objects) bool {
	return !slices.ContainsFunc(o.Nodes, state.IsMarked) && !anyTouched(o.Machines) &&
		!anyReportedOn(o.Deployments) && !anyReportedOn(o.Sets) && !anyReportedOn(o.Pools)
}

func anyTouched(machines []clusterv1.Machine) bool {
	for i := range machines {
		if m := &machines[i]; lifecycle.HooksOf(m).Any() || hasOurShield(m) {
			return true
		}
	}
	return anyReportedOn(machines)
}

// anyReportedOn reports whether any of some objects has a condition of drydock's. A paused one keeps them.
func anyReportedOn[T any, P interface {
	*T
	GetConditions() []metav1.Condition
}](objects []T) bool {
	for i := range objects {
		if slices.ContainsFunc(P(&objects[i]).GetConditions(), func(c metav1.Condition) bool { return kube.IsOurCondition(c.Type) }) {
			return true
		}
	}
	return false
}
