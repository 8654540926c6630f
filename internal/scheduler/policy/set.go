package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Set is the policies of one cluster. An empty Set has the default settings.
type Set []Policy

// Enforced returns the policies that act, without those that only observe.
func (s Set) Enforced() Set {
	return slices.DeleteFunc(slices.Clone(s), func(p Policy) bool { return p.Rules.Mode == v1alpha1.ModeObserve })
}

// Names returns the policies' names.
func (s Set) Names() []string {
	var names []string
	for _, p := range s {
		names = append(names, p.Name)
	}
	return names
}

// Budgets returns all the policies' budgets. A policy that was not read might allow no drain, so none is.
func (s Set) Budgets() []Budget {
	var budgets []Budget
	for _, p := range s {
		if p.unread {
			none := v1alpha1.Budget{MaxDraining: new(intstr.FromInt32(0))}
			return []Budget{{Budget: none, Name: fmt.Sprintf("a cluster with over %d policies", MaxPolicies), Nodes: labels.Everything()}}
		}
		budgets = append(budgets, p.Budgets...)
	}
	return budgets
}

// Calendars returns all the policies' calendars.
func (s Set) Calendars() Calendars {
	var calendars Calendars
	for _, p := range s {
		calendars = append(calendars, p.Calendar)
	}
	return calendars
}

// Problem returns the first rule that cannot be read, with its policy, or "".
func (s Set) Problem() string {
	for _, p := range s {
		if p.unread {
			return fmt.Sprintf("%s is not read, because over %d policies select the cluster; merge or narrow some", Describe(p.Name), MaxPolicies)
		}
		if len(p.Problems) > 0 {
			return Describe(p.Name) + " is invalid: " + p.Problems[0]
		}
	}
	return ""
}

// Ignores reports whether another tool's maintenance API holds nothing. That lifts a hold, so every
// policy must agree.
func (s Set) Ignores(source string) bool {
	return s.all(func(r v1alpha1.MaintenanceRules) bool { return slices.Contains(r.IgnoredSources, source) })
}

// ProceedsDuringMaintenance reports whether maintenance holds nothing. Every policy must agree.
func (s Set) ProceedsDuringMaintenance() bool {
	return s.all(func(r v1alpha1.MaintenanceRules) bool {
		return r.Rollout.DuringMaintenance == v1alpha1.DuringMaintenanceProceed
	})
}

// OutdatedEffect returns the strongest effect that any policy wants on outdated nodes, or "" for none.
func (s Set) OutdatedEffect() corev1.TaintEffect {
	switch {
	case slices.ContainsFunc(s, func(p Policy) bool { return p.Rules.Rollout.OutdatedNodes == v1alpha1.OutdatedNoSchedule }):
		return corev1.TaintEffectNoSchedule
	case s.all(func(r v1alpha1.MaintenanceRules) bool { return r.Rollout.OutdatedNodes == v1alpha1.OutdatedIgnore }):
		return ""
	default:
		return corev1.TaintEffectPreferNoSchedule
	}
}

func (s Set) all(agrees func(v1alpha1.MaintenanceRules) bool) bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(p Policy) bool { return !agrees(p.Rules) })
}
