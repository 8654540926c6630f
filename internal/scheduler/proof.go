package scheduler

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/internal/workload/checks"
)

// failureGrace is how long a check may fail before that is more than pods which are starting on their new nodes.
const failureGrace = 30 * time.Second

// check is one check of a policy, and its latest result, if it has one.
type check struct {
	checks.Check
	enforced bool
	nodes    labels.Selector
	result   *checks.Result
}

// checksOf returns the policies' checks. A drainable check counts only before an upgrade. Otherwise it is left out,
// unless someone has asked for all results.
func checksOf(policies policy.Set, report checks.Report, beforeUpgrade, asked bool) (all []*check) {
	for _, p := range policies {
		for _, spec := range p.Rules.Checks {
			counts := spec.Drainable == nil || beforeUpgrade
			if !counts && !asked {
				continue
			}
			c := &check{Check: checks.Check{Policy: p.Name, Check: spec}, enforced: counts && p.Rules.Mode != v1alpha1.ModeObserve, nodes: labels.Everything()}
			if nodes, err := spec.NodeSelector.Selector(); err == nil {
				c.nodes = nodes
			}
			if i := slices.IndexFunc(report.Results, func(r checks.Result) bool { return equality.Semantic.DeepEqual(r.Check, c.Check) }); i >= 0 {
				c.result = &report.Results[i]
			}
			all = append(all, c)
		}
	}
	return all
}

func (c *check) String() string {
	return hold.CheckName(c.Policy, c.Name)
}

// gates reports whether the check holds a node. One whose labels are not known may be meant.
func (c *check) gates(n *node) bool {
	return n == nil || !n.Exists() || c.nodes.Matches(labels.Set(n.Object.Labels))
}

// proof is how far some checks have proven the last step.
type proof struct {
	stage proofStage
	// causes are what holds the next step.
	causes []v1alpha1.Hold
	// renew is when a new result of each check would let it go, or zero.
	renew time.Time
}

type proofStage int

// The proofStages, from the best to the worst.
const (
	proven proofStage = iota
	stepRunning
	soaking
	checking
	// failing has just begun, and failed has outlasted failureGrace.
	failing
	failed
)

// prove says whether checks have passed for soak since a step ended. That is zero for the first step, which needs no soak.
func prove(all []*check, ended time.Time, soak time.Duration, c *clock) proof {
	var (
		p                proof
		bad, unevaluated []v1alpha1.Hold
	)
	passingSince := ended
	for _, one := range all {
		cause := v1alpha1.Hold{Name: one.Policy, Check: one.Name}
		switch r := one.result; {
		case r == nil || r.At.Before(ended):
			cause.Reason, cause.Message = v1alpha1.CheckingReason, one.String()+" is being evaluated"
			p.stage, p.renew, unevaluated = max(p.stage, checking), ended, append(unevaluated, cause)
		case r.Result == v1alpha1.CheckPassed:
			passingSince = instant.Later(passingSince, r.Since)
		default:
			cause = hold.ForCheck(one.Policy, one.Name, r.Result, r.Message)
			if p.stage, bad = max(p.stage, failing), append(bad, cause); c.passed(instant.Later(ended, r.Since).Add(failureGrace)) {
				p.stage = failed
			}
		}
	}
	if p.causes = slices.Concat(bad, unevaluated); p.stage != proven || ended.IsZero() {
		return p
	}
	end := passingSince.Add(soak)
	if c.passed(end) && !slices.ContainsFunc(all, func(one *check) bool { return one.result.At.Before(end) }) {
		return p
	}
	message := fmt.Sprintf("the last step soaks for %s, until %s", soak, text.Time(end))
	return proof{stage: soaking, renew: end, causes: []v1alpha1.Hold{{Reason: v1alpha1.SoakingReason, Message: message, Until: new(metav1.NewTime(end).Rfc3339Copy())}}}
}

// checkStatuses returns each check's result, or the last that it had. policies are all that apply.
func checkStatuses(policies policy.Set, all []*check, previous []v1alpha1.CheckStatus) (statuses []v1alpha1.CheckStatus) {
	for _, p := range policies {
		for _, spec := range p.Rules.Checks {
			if i := slices.IndexFunc(all, func(c *check) bool { return c.Policy == p.Name && c.Name == spec.Name && c.result != nil }); i >= 0 {
				r := all[i].result
				statuses = append(statuses, v1alpha1.CheckStatus{
					Name: spec.Name, Policy: p.Name, Result: r.Result, Since: metav1.NewTime(r.Since).Rfc3339Copy(), Message: text.Clip(r.Message, 1024),
				})
			} else if i := slices.IndexFunc(previous, func(s v1alpha1.CheckStatus) bool { return s.Policy == p.Name && s.Name == spec.Name }); i >= 0 {
				statuses = append(statuses, previous[i])
			}
		}
	}
	return first(statuses)
}
