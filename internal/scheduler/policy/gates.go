package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Orders reports whether rules put their clusters in a wave, or limit how many roll at once.
func Orders(rules v1alpha1.MaintenanceRules) bool {
	return rules.Mode != v1alpha1.ModeObserve && (rules.Rollout.After != nil || rules.Rollout.MaxClusters != nil)
}

// Ordered reports whether any policy Orders.
func (s Set) Ordered() bool {
	return slices.ContainsFunc(s, func(p Policy) bool { return Orders(p.Rules) })
}

// LimitsClusters reports whether any policy has maxClusters.
func (s Set) LimitsClusters() bool {
	return slices.ContainsFunc(s, func(p Policy) bool { return p.Rules.Rollout.MaxClusters != nil })
}

// Soak returns the longest of the policies' soaks.
func (s Set) Soak() (longest time.Duration) {
	for _, p := range s {
		soak, _ := p.Rules.Soak.Value()
		longest = max(longest, soak)
	}
	return longest
}

// Stepwise reports whether nodes go in steps, each of which is proven before the next.
func (s Set) Stepwise() bool {
	return s.Soak() > 0 || slices.ContainsFunc(s, func(p Policy) bool { return len(p.Rules.Checks) > 0 })
}

// GateHash tells the policies' checks and waves from any others. It is "" if they have none.
func (s Set) GateHash() string {
	if !s.Stepwise() && !s.Ordered() {
		return ""
	}
	hash := sha256.New()
	for _, p := range s {
		// Neither a hash nor these types can fail to be written.
		_, _ = fmt.Fprintln(hash, p.Name)
		_ = json.NewEncoder(hash).Encode(v1alpha1.MaintenanceRules{Checks: p.Rules.Checks, Soak: p.Rules.Soak, Rollout: p.Rules.Rollout})
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// gateProblems returns the selectors of checks and waves that cannot be read.
func gateProblems(rules v1alpha1.MaintenanceRules) (problems []string) {
	check := func(path string, selector *v1alpha1.LabelSelector) {
		if _, err := selector.Selector(); err != nil {
			problems = append(problems, fmt.Sprintf("%s: %v", path, err))
		}
	}
	for i, c := range rules.Checks {
		check(fmt.Sprintf("checks[%d].nodeSelector", i), c.NodeSelector)
	}
	if after := rules.Rollout.After; after != nil {
		check("rollout.after.clusterSelector", &after.ClusterSelector)
		check("rollout.after.namespaceSelector", after.NamespaceSelector)
	}
	return problems
}
