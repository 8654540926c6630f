package dryrun

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
	ownLimit          = "this maintenance"
)

// steps returns the step of each chosen node that the budgets would ever let go, once the drains that are running
// now have ended.
func steps(s *Snapshot, spec *v1alpha1.NodeMaintenanceSpec, chosen []*impact) map[string]int32 {
	var spreads []budget.Spread
	for _, b := range s.Policies.Budgets() {
		if b.MaxDomains == 0 {
			continue
		}
		spread := budget.Spread{Max: int(b.MaxDomains), Domains: map[string]string{}}
		for _, im := range chosen {
			if b.Nodes.Matches(labels.Set(im.node.Labels)) {
				spread.Domains[im.node.Name] = im.node.Labels[string(b.TopologyKey)]
			}
		}
		spreads = append(spreads, spread)
	}
	return budget.Steps(requests(s, spec, chosen, false), spreads)
}

// budgetHold returns the limit for which the first node would wait now, if all would wait.
func budgetHold(s *Snapshot, spec *v1alpha1.NodeMaintenanceSpec, chosen []*impact) *v1alpha1.Hold {
	all := requests(s, spec, chosen, true)
	if len(all) == 0 || slices.ContainsFunc(all, func(r budget.Request) bool { return r.Refusal() == nil }) {
		return nil
	}
	limit := all[0].Refusal()
	message := limit.Message
	if holders := limit.Holders(); len(holders) > 0 {
		message += " (taken by " + text.List(holders, 3) + ")"
	}
	return &v1alpha1.Hold{Reason: limit.Kind.Reason(), Message: text.Clip(message, 1024)}
}

// requests returns the chosen nodes with their limits. Unready nodes always hold slots; those that are cordoned or
// being drained do if busy is set.
func requests(s *Snapshot, spec *v1alpha1.NodeMaintenanceSpec, chosen []*impact, busy bool) []budget.Request {
	own := make(map[string]bool, len(chosen))
	for _, im := range chosen {
		own[im.node.Name] = true
	}
	controlPlane := budget.OneAtATime(lifecycle.OneControlPlaneNode + ", and only while the others are healthy")
	nodes := make([]budget.Node, 0, len(s.Nodes))
	for _, node := range s.Nodes {
		n := budget.Node{
			Name: node.Name, Labels: node.Labels, Draining: busy && isDraining(node),
			Unavailable: !inventory.NodeReady(node) || busy && node.Spec.Unschedulable && !own[node.Name],
		}
		if nodes = append(nodes, n); n.Unavailable && isControlPlane(node) {
			controlPlane.Take(n.Name, n.QueuedAt)
		}
	}

	var shared []*budget.Limit
	if spec.DoneWhen == v1alpha1.DoneWhenReplaced {
		shared = append(shared, budget.MaxUnavailable(ownLimit, spec.MaxReplacing(), len(chosen)))
	} else if spec.MaxUnavailable != nil {
		shared = append(shared, budget.MaxUnavailable(ownLimit, *spec.MaxUnavailable, len(chosen)))
	}
	if spec.MaxDraining != nil {
		shared = append(shared, budget.MaxDraining(ownLimit, *spec.MaxDraining, len(chosen)))
	}
	policies := budget.Limits(s.Policies.Budgets(), nodes, nil)
	all := make([]budget.Request, len(chosen))
	for i, im := range chosen {
		if all[i] = (budget.Request{Node: im.node.Name, Limits: slices.Concat(shared, policies[im.node.Name])}); isControlPlane(im.node) {
			all[i].Limits = append(all[i].Limits, controlPlane)
		}
	}
	return all
}

func isControlPlane(node *corev1.Node) bool {
	_, is := node.Labels[controlPlaneLabel]
	return is
}

func isDraining(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == state.DrainInProgress && c.Status == corev1.ConditionTrue && state.IsOurCondition(c)
	})
}
