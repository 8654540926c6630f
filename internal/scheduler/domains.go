package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// domainLimit keeps work in a few values of a budget's topologyKey, such as one zone, until it is finished there.
type domainLimit struct {
	policy.Budget
	// out are the values that have a node out of service now.
	out sets.Set[string]
	// unfinished are those in which work has begun and more will follow, each with its MachineDeployments that roll.
	unfinished map[string][]string
}

type domainLimits []*domainLimit

// domainsOf returns the budgets that have maxDomains. rolloutsHeld is whether rollouts stand still for a reason that a
// maintenance in another domain would have to outwait, or is itself.
func domainsOf(stored []state.Domain, inv *inventory.Inventory, nodes nodeSet, rolloutsHeld bool, s *scope) (all domainLimits) {
	for _, b := range s.rules.Budgets() {
		if b.MaxDomains == 0 {
			continue
		}
		l := &domainLimit{Budget: b, out: sets.New[string](), unfinished: map[string][]string{}}
		wanted := sets.New[string]()
		for _, n := range nodes {
			switch value, counted := l.valueOf(n.Node); {
			case !counted:
			case n.isOutForPlannedWork(), slices.ContainsFunc(n.facts.Requests, func(r v1alpha1.DrainRequest) bool { return r.ReplacingSince != nil }):
				l.out.Insert(value)
			case slices.ContainsFunc(n.requests, l.staysIn):
				wanted.Insert(value)
			}
		}
		for _, d := range stored {
			rolling := slices.DeleteFunc(slices.Clone(d.Groups), func(name string) bool { return !isRolling(inv.Group(inventory.KindDeployment, name), inv, nodes) })
			if d.Key == string(b.TopologyKey) && (!s.isObserved() || l.out.Has(d.Value) || wanted.Has(d.Value) || len(rolling) > 0 && !rolloutsHeld) {
				l.unfinished[d.Value] = rolling
			}
		}
		all = append(all, l)
	}
	return all
}

func (l *domainLimit) valueOf(n *inventory.Node) (string, bool) {
	if !n.Exists() || !l.Nodes.Matches(labels.Set(n.Object.Labels)) {
		return "", false
	}
	return n.Object.Labels[string(l.TopologyKey)], true
}

func (n *node) isOutForPlannedWork() bool {
	return (n.life.Action == v1alpha1.ActionDrain || n.life.ReturningSince != nil || len(n.foreign) > 0) &&
		(n.life.OutForMaintenance() || lifecycle.Exemption(n.facts.Requests) != v1alpha1.ExemptUnhealthy)
}

// isRolling reports whether Cluster API is going to delete or bring a Machine of a group, which may be nil.
func isRolling(g *inventory.Group, inv *inventory.Inventory, nodes nodeSet) bool {
	return g != nil && !inv.IsPreceded(g) && (lacksMachines(g, nodes, time.Time{}) ||
		slices.ContainsFunc(g.Machines, func(m *inventory.Machine) bool { return m.Owner.Superseded() }))
}

// staysIn reports whether a request is a reason to stay in its domain: it could go, and its requester has no other nodes
// that must go before it.
func (l *domainLimit) staysIn(r *request) bool {
	return r.wants == v1alpha1.ActionDrain && r.waits() && r.by.obstacle(r) == nil && !l.isPicked(r)
}

// isPicked reports whether Cluster API has picked the node from several domains. It deletes no other Machine of that
// group until this one is gone, so waiting for those in another domain would be waiting for ever.
func (l *domainLimit) isPicked(r *request) bool {
	d, deleted := r.by.(*deletion)
	return deleted && (!d.facts.Rollout || d.Owner == nil || l.spans(d.Owner.Root()))
}

func (l *domainLimit) spans(g *inventory.Group) bool {
	values := sets.New[string]()
	for _, n := range g.Nodes {
		if value, counted := l.valueOf(n); counted {
			values.Insert(value)
		}
	}
	return values.Len() > 1
}

// obstacle returns the limit that keeps a request from its drain, or nil.
func (all domainLimits) obstacle(r *request) *v1alpha1.Wait {
	for _, l := range all {
		value, counted := l.valueOf(r.node.Node)
		taken := l.out.Clone()
		// The work that is left in another domain waits for the checks, and those wait for the way back.
		if d, deleted := r.by.(*deletion); !l.isPicked(r) && (!deleted || !d.retreats) {
			taken.Insert(slices.Collect(maps.Keys(l.unfinished))...)
		}
		_, resumes := l.unfinished[value]
		if !counted || l.out.Has(value) || taken.Len() < int(l.MaxDomains) || resumes && l.out.Len() < int(l.MaxDomains) {
			continue
		}
		return kube.Wait(v1alpha1.MaxDomainsReason, fmt.Sprintf("%s has maxDomains %d; the node goes when the work in %s=%s is finished",
			l.Name, l.MaxDomains, l.TopologyKey, text.List(sets.List(taken.Delete(value)), 3)))
	}
	return nil
}

// take notes that a request has been granted its drain.
func (all domainLimits) take(r *request) {
	for _, l := range all {
		value, counted := l.valueOf(r.node.Node)
		if !counted {
			continue
		}
		if l.out.Insert(value); l.isPicked(r) {
			continue
		}
		groups := l.unfinished[value]
		if d, deleted := r.by.(*deletion); deleted && d.Owner.Root().Kind == inventory.KindDeployment {
			groups = with(groups, d.Owner.Root().Name)
		}
		l.unfinished[value] = groups
	}
}

func (all domainLimits) stored() (domains []state.Domain) {
	for _, l := range all {
		for _, value := range slices.Sorted(maps.Keys(l.unfinished)) {
			if !slices.ContainsFunc(domains, func(d state.Domain) bool { return d.Key == string(l.TopologyKey) && d.Value == value }) {
				domains = append(domains, state.Domain{Key: string(l.TopologyKey), Value: value, Groups: l.unfinished[value]})
			}
		}
	}
	return domains
}

// note says which rolling group cannot be kept to its limit, or returns "".
func (all domainLimits) note(inv *inventory.Inventory) string {
	for _, l := range all {
		for _, g := range inv.Groups {
			if g.Parent == nil && slices.ContainsFunc(g.Machines, func(m *inventory.Machine) bool { return m.Outdated }) && l.spans(g) {
				return fmt.Sprintf("%s spans several values of %s, and Cluster API picks its Machines: they go in any order, under maxDomains %d at a time",
					g, l.TopologyKey, l.MaxDomains)
			}
		}
	}
	return ""
}
