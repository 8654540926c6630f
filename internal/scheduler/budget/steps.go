package budget

import (
	"maps"
	"slices"
	"time"
)

// Spread is a budget's maxDomains.
type Spread struct {
	Max int
	// Domains has the domain of each node that the budget covers.
	Domains map[string]string
}

// Refusal returns the first of a request's limits that has no room for it, or nil.
func (r Request) Refusal() *Limit {
	if i := slices.IndexFunc(r.Limits, func(l *Limit) bool { return !l.admits(r.Node) }); i >= 0 {
		return r.Limits[i]
	}
	return nil
}

// Steps predicts in which step, from 1, each request would go, if the nodes of each step are back before the next.
// Those that would never go are left out. It uses the limits up.
func Steps(order []Request, spreads []Spread) map[string]int32 {
	steps := make(map[string]int32, len(order))
	// For each spread, left counts the nodes that each domain still has, and open has those in which work has begun.
	left, open := make([]map[string]int, len(spreads)), make([]map[string]bool, len(spreads))
	for i, spread := range spreads {
		left[i], open[i] = map[string]int{}, map[string]bool{}
		for _, r := range order {
			if domain, covered := spread.Domains[r.Node]; covered {
				left[i][domain]++
			}
		}
	}
	mayGo := func(r Request) bool {
		for i, spread := range spreads {
			if domain, covered := spread.Domains[r.Node]; covered && !open[i][domain] && len(open[i]) >= spread.Max {
				return false
			}
		}
		return r.Refusal() == nil
	}

	waiting := slices.Clone(order)
	for step := int32(1); ; step++ {
		var gone []Request
		waiting = slices.DeleteFunc(waiting, func(r Request) bool {
			if !mayGo(r) {
				return false
			}
			for _, l := range r.Limits {
				l.Take(r.Node, time.Time{})
			}
			for i, spread := range spreads {
				if domain, covered := spread.Domains[r.Node]; covered {
					open[i][domain] = true
					left[i][domain]--
				}
			}
			steps[r.Node], gone = step, append(gone, r)
			return true
		})
		if len(gone) == 0 {
			return steps
		}
		for _, r := range gone {
			for _, l := range r.Limits {
				delete(l.holders, r.Node)
			}
		}
		for i := range spreads {
			maps.DeleteFunc(open[i], func(domain string, _ bool) bool { return left[i][domain] == 0 })
		}
	}
}
