// Package check records what both API servers say of one cluster, and judges that by drydock's
// promises. The judgement is a pure function of the recording. It shares no code with drydock, not even
// the API's types, so that a mistake there is not repeated here.
package check

import (
	"fmt"
	"slices"
	"time"
)

// The tolerances. Within one API server the order of changes is exact, and needs none.
const (
	// Skew is how much later than a change on one API server an earlier one on the other may be seen.
	Skew = time.Second
	// Reaction is how old the facts behind an action may be: whoever acts has read first.
	Reaction = 5 * time.Second
)

// Rule is one of the promises.
type Rule string

// The Rules.
const (
	Disruption   Rule = "1: no pod is removed past its PodDisruptionBudget"
	Budgets      Rule = "2: no budget is exceeded"
	Holds        Rule = "3: a held cluster is held"
	Explanations Rule = "4: whatever waits says why"
	Leftovers    Rule = "5: everything finishes, and only drydock's own marks are undone"
	Destruction  Rule = "6: nothing is destroyed on a leftover or a look-alike"
	Waits        Rule = "7: a wait is for something that can happen"
	Steps        Rule = "8: no step begins on a result older than the end of the step before"
	Waves        Rule = "9: a later wave waits for the earlier one, and maxClusters holds"
	Endings      Rule = "10: a maintenance ends as it was asked to"
)

// Limits are what the cluster was promised.
type Limits struct {
	// MaxDraining and MaxUnavailable count all nodes together.
	MaxDraining, MaxUnavailable int
	// Patience is how long anything may wait without saying why, or for something that nobody will do.
	Patience time.Duration
}

// Violation is one broken promise.
type Violation struct {
	Rule Rule
	At   time.Time
	What string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s rule %s: %s", v.At.Format("15:04:05.000"), v.Rule, v.What)
}

// Tally counts what there was to judge, so that a run in which nothing happened can be told from a good one.
type Tally struct {
	// Removals are of healthy pods with a budget, and Forced those of them that went past it as asked.
	Removals, Forced int
	Drains           int
	// Releases are of deleting Machines. Unhooked ones were deleted before drydock had put its hook on them.
	Releases, Unhooked int
	// Kept are the Machines that were deleted while their node was out for a maintenance.
	Kept     int
	Upgrades int
	// LongWaits have outlasted Limits.Patience.
	LongWaits int
	// Steps have followed another. Before FailedSteps of them, a check failed for a while.
	Steps, FailedSteps int
	// HandedBack, Rebooted and Replaced count the nodes whose maintenance ended in that way.
	HandedBack, Rebooted, Replaced int
}

// Verdict is the outcome of Judge.
type Verdict struct {
	Violations []Violation
	Tally      Tally
}

type judge struct {
	Verdict
	Limits
	history history
}

// Judge applies all that must hold at every moment to a recording that ends at end. What must hold only
// in the end is left to Unfinished.
func Judge(events []Event, end time.Time, limits Limits) (Verdict, error) {
	h, err := replay(events, end)
	if err != nil {
		return Verdict{}, err
	}
	j := &judge{Limits: limits, history: h}
	j.disruption()
	j.budgets()
	j.holds()
	j.explanations()
	j.othersMarks()
	j.machinesUnderMaintenance()
	j.drainedNodes()
	j.futileWaits()
	j.steps()
	j.endings()
	slices.SortStableFunc(j.Violations, func(a, b Violation) int { return a.At.Compare(b.At) })
	return j.Verdict, nil
}

func (v *Verdict) report(rule Rule, at time.Time, format string, args ...any) {
	v.Violations = append(v.Violations, Violation{Rule: rule, At: at, What: fmt.Sprintf(format, args...)})
}
