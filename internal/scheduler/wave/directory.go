// Package wave decides in which order the clusters of a fleet roll: who waits for whom, whether those have
// proven the same change, and whether there is room under maxClusters.
package wave

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// Objects are those of a whole fleet, as far as one shard sees it.
type Objects struct {
	Shard    policy.Shard
	Clusters []clusterv1.Cluster
	Policies []v1alpha1.MaintenancePolicy
	// Namespaces are the labels of each. They are needed only with a fleet namespace.
	Namespaces map[string]labels.Set
}

// Rule is the rollout.after and rollout.maxClusters of one policy, with the clusters that they mean.
type Rule struct {
	Rollout v1alpha1.RolloutRules
	// Members are the shard's clusters that the policy selects.
	Members sets.Set[types.NamespacedName]
	// Earlier are the clusters that they wait for, in order of their names.
	Earlier []types.NamespacedName
	// Wave is 2 if those wait for nobody, and so on. It is 0 without after, and in or behind a cycle.
	Wave int32
	// Problem, if set, is why they would wait for ever. It names no cluster.
	Problem string
}

// Directory is the waves of a fleet. It is never changed.
type Directory struct {
	// rules are by policy. That of a ClusterClass variable is under variableKey.
	rules map[types.NamespacedName]*Rule
	// of are the rules that each cluster is a member of.
	of map[types.NamespacedName][]*Rule
	// soaks are the longest that any later wave asks of each earlier cluster.
	soaks map[types.NamespacedName]time.Duration
}

// NewDirectory works out the waves. Policies that only observe make none.
func NewDirectory(o Objects) *Directory {
	d := &Directory{rules: map[types.NamespacedName]*Rule{}, of: map[types.NamespacedName][]*Rule{}, soaks: map[types.NamespacedName]time.Duration{}}
	for i := range o.Policies {
		if p := &o.Policies[i]; policy.Orders(p.Spec.MaintenanceRules) && p.DeletionTimestamp.IsZero() {
			d.add(client.ObjectKeyFromObject(p), o.ruleOf(p, o.Selected(p)))
		}
	}
	for i := range o.Clusters {
		cluster := &o.Clusters[i]
		if rules, ok := policy.VariableRules(cluster); ok && policy.Orders(rules) {
			p := &v1alpha1.MaintenancePolicy{Spec: v1alpha1.MaintenancePolicySpec{MaintenanceRules: rules}}
			p.Namespace = cluster.Namespace
			d.add(variableKey(cluster), o.ruleOf(p, o.Clusters[i:i+1]))
		}
	}
	d.number()
	return d
}

func variableKey(cluster *clusterv1.Cluster) types.NamespacedName {
	return types.NamespacedName{Namespace: cluster.Namespace, Name: policy.VariablePolicy + "/" + cluster.Name}
}

func (d *Directory) add(key types.NamespacedName, r *Rule) {
	d.rules[key] = r
	for member := range r.Members {
		d.of[member] = append(d.of[member], r)
	}
	for _, earlier := range r.Earlier {
		d.soaks[earlier] = max(d.soaks[earlier], r.soak())
	}
}

// Selected returns the clusters that a policy applies to, in any shard.
func (o Objects) Selected(p *v1alpha1.MaintenancePolicy) []clusterv1.Cluster {
	var selected []clusterv1.Cluster
	for i := range o.Clusters {
		if c := &o.Clusters[i]; policy.Reaches(p, c.Namespace, o.Namespaces[c.Namespace], o.Shard.FleetNamespace) && policy.Selects(p, c) {
			selected = append(selected, *c)
		}
	}
	return selected
}

func (o Objects) ruleOf(p *v1alpha1.MaintenancePolicy, selected []clusterv1.Cluster) *Rule {
	r := &Rule{Rollout: p.Spec.Rollout, Members: sets.New[types.NamespacedName]()}
	for i := range selected {
		if o.Shard.Has(&selected[i]) {
			r.Members.Insert(client.ObjectKeyFromObject(&selected[i]))
		}
	}
	after := r.Rollout.After
	if after == nil {
		return r
	}
	fleetWide := policy.IsFleetWide(p, o.Shard.FleetNamespace)
	if after.NamespaceSelector != nil && !fleetWide {
		r.Problem = "has a namespaceSelector, which needs one on the policy too, and the policy in the namespace that drydock's --fleet-namespace names"
		return r
	}
	wave := &v1alpha1.MaintenancePolicy{Spec: v1alpha1.MaintenancePolicySpec{ClusterSelector: after.ClusterSelector, NamespaceSelector: p.Spec.NamespaceSelector}}
	if wave.Namespace = p.Namespace; after.NamespaceSelector != nil {
		wave.Spec.NamespaceSelector = after.NamespaceSelector
	}
	earlier := o.Selected(wave)
	for i := range earlier {
		r.Earlier = append(r.Earlier, client.ObjectKeyFromObject(&earlier[i]))
		if !o.Shard.Has(&earlier[i]) {
			r.Problem = "selects clusters of another shard, which cannot be seen from here; give the waves of a fleet to one shard"
		}
	}
	slices.SortFunc(r.Earlier, func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) })
	for namespace, has := range o.Namespaces {
		if !o.Shard.HasNamespace(namespace) && policy.Reaches(wave, namespace, has, o.Shard.FleetNamespace) {
			r.Problem = fmt.Sprintf("selects namespaces that a drydock with --namespace %s cannot see; give the waves of a fleet to one shard", o.Shard.Namespace)
		}
	}
	if len(earlier) == 0 && r.Problem == "" {
		r.Problem = "selects no cluster; label the clusters that go first, or remove it"
	}
	return r
}

// number gives each rule its wave, and those in a cycle their problem.
func (d *Directory) number() {
	before := map[*Rule]sets.Set[*Rule]{}
	for _, r := range d.rules {
		before[r] = sets.New[*Rule]()
		for _, earlier := range r.Earlier {
			before[r].Insert(d.of[earlier]...)
		}
	}
	for _, r := range d.rules {
		if slices.ContainsFunc(r.Earlier, r.Members.Has) {
			r.Problem = "selects clusters of its own policy, which would wait for themselves; make the two selectors differ"
		} else if reaches(r, r, before, sets.New[*Rule]()) {
			r.Problem = "is part of a cycle: the clusters that it selects wait for this policy's in turn"
		}
	}
	// A rule gets its number when all those before it have theirs. Those in or behind a cycle never do.
	for numbered := true; numbered; {
		numbered = false
		for _, r := range d.rules {
			wave, ready := int32(2), r.Wave == 0 && r.Rollout.After != nil
			for earlier := range before[r] {
				wave, ready = max(wave, earlier.Wave+1), ready && (earlier.Wave > 0 || earlier.Rollout.After == nil)
			}
			if ready {
				r.Wave, numbered = wave, true
			}
		}
	}
}

func reaches(from, to *Rule, before map[*Rule]sets.Set[*Rule], seen sets.Set[*Rule]) bool {
	for next := range before[from] {
		if next == to || !seen.Has(next) && reaches(next, to, before, seen.Insert(next)) {
			return true
		}
	}
	return false
}

// Rule returns that of a MaintenancePolicy, or nil.
func (d *Directory) Rule(p *v1alpha1.MaintenancePolicy) *Rule {
	return d.rules[client.ObjectKeyFromObject(p)]
}

// Soak returns the longest soak that a later wave asks of a cluster, and whether any wave follows it.
func (d *Directory) Soak(cluster types.NamespacedName) (time.Duration, bool) {
	if d == nil {
		return 0, false
	}
	soak, followed := d.soaks[cluster]
	return soak, followed
}

// HasRoom reports whether one more cluster may take a slot under every maxClusters that it counts in.
func (d *Directory) HasRoom(cluster types.NamespacedName, slots sets.Set[types.NamespacedName]) bool {
	return !slices.ContainsFunc(d.of[cluster], func(r *Rule) bool { return r.isFull(slots) })
}

// ShareLimit reports whether two clusters count under one maxClusters.
func (d *Directory) ShareLimit(a, b types.NamespacedName) bool {
	return slices.ContainsFunc(d.of[a], func(r *Rule) bool { return r.Rollout.MaxClusters != nil && r.Members.Has(b) })
}

// isFull takes a value that cannot be read for 0.
func (r *Rule) isFull(slots sets.Set[types.NamespacedName]) bool {
	if r.Rollout.MaxClusters == nil {
		return false
	}
	limit, err := intstr.GetScaledValueFromIntOrPercent(r.Rollout.MaxClusters, r.Members.Len(), true)
	return err != nil || r.Members.Intersection(slots).Len() >= limit
}

func (r *Rule) soak() time.Duration {
	soak, _ := r.Rollout.After.Soak.Value()
	return soak
}
