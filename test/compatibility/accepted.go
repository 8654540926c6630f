package compatibility

import (
	"slices"
	"strings"
)

// Accepted is a group of changes that Breaks reports and that have been reviewed.
type Accepted struct {
	// Reason says why they take nothing from a user, or names the upgrade step.
	Reason string `json:"reason"`
	// Changes are as they are reported, in full, so that a further edit of a rule needs a further review.
	Changes []string `json:"changes"`
}

// Review returns the breaks that are not accepted, and the entries that accept nothing or give no reason.
func Review(breaks []string, accepted []Accepted) (problems []string) {
	left := slices.Clone(breaks)
	for _, a := range accepted {
		if reason := strings.TrimSpace(a.Reason); reason == "" || len(a.Changes) == 0 {
			problems = append(problems, "an entry needs a reason and changes: "+reason+strings.Join(a.Changes, "; "))
		}
		for _, change := range a.Changes {
			if i := slices.Index(left, change); i >= 0 {
				left = slices.Delete(left, i, i+1)
			} else {
				problems = append(problems, "accepted, but not needed: "+change)
			}
		}
	}
	for _, b := range left {
		problems = append(problems, "not accepted: "+b)
	}
	return problems
}
