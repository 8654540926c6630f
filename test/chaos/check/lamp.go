package check

import (
	"slices"
	"time"
)

// A lamp is a ConfigMap that the run switches. A check that reads it is the one kind whose truth the checker knows.
const (
	// Lamp is the ConfigMap's name.
	Lamp = "lamp"
	// LampKey is the key of its data that is "true" or "false".
	LampKey = "lit"
	// LampExpression is that of an objects check on it.
	LampExpression = `self.data.lit == "true"`
)

// resultLifetime is how old a result may be when something begins on it. drydock trusts one for 15 s after the
// next was due, and Cluster API asks a hook again only after a while.
const resultLifetime = 30 * time.Second

func (c policyCheck) readsLamp() bool {
	return c.Objects.Name == Lamp && c.Objects.Expression == LampExpression
}

func (w *world) checks() (all []policyCheck) {
	for _, p := range w.enforced() {
		all = append(all, p.Spec.Checks...)
	}
	return all
}

func (w *world) soak() (soak time.Duration) {
	for _, p := range w.enforced() {
		soak = max(soak, p.Spec.Soak.Duration)
	}
	return soak
}

func (w *world) knowsChecks() bool {
	return !slices.ContainsFunc(w.checks(), func(c policyCheck) bool { return !c.readsLamp() })
}

// passes reports whether no check is known to be false.
func (w *world) passes() bool {
	lamp := w.configMaps[Lamp]
	return lamp != nil && lamp.Data[LampKey] == "true" || !slices.ContainsFunc(w.checks(), policyCheck.readsLamp)
}

// shows reports whether the ClusterMaintenance has a check with that result.
func (w *world) shows(result string) bool {
	for _, r := range w.reports {
		if slices.Contains(r.Status.Checks, checkResult{Result: result}) {
			return true
		}
	}
	return false
}

// proof is what something needs before it may begin.
type proof struct {
	// after is when what is to be proven ended, or zero.
	after time.Time
	soak  time.Duration
	// fit is what else must be true of the cluster when the soak is over. It may be nil.
	fit func(*world) bool
}

// proves reports whether the checks were true at a moment shortly before begin, and a whole soak after p.after.
// drydock only samples them, so a failure starts the soak again if the ClusterMaintenance has shown it.
func (h history) proves(p proof, begin time.Time) bool {
	since, proven, shown := p.after, false, false
	for i := 1; i < len(h) && !h[i].at.After(begin.Add(Skew)); i++ {
		w, until := h[i], begin
		if i+1 < len(h) && h[i+1].at.Before(begin) {
			until = h[i+1].at
		}
		if !w.passes() {
			if w.shows("Failed") && !h[i-1].shows("Failed") {
				shown, proven = true, proven && begin.Sub(w.at) < Reaction
			}
			continue
		}
		if shown && w.at.After(since) {
			since = w.at
		}
		shown = false
		soaked := !until.Add(Skew).Before(since.Add(p.soak))
		proven = proven || soaked && begin.Sub(until) <= resultLifetime && (p.fit == nil || p.fit(w))
	}
	return proven
}

// forgets reports whether drydock has lost what it stored of the cluster, in a time: its ClusterMaintenance was
// deleted, and another leader made the next.
func (h history) forgets(from, to time.Time) bool {
	var last *report
	for _, w := range h {
		for _, r := range w.reports {
			if r.Status.ObservedBy == "" {
				continue
			}
			if last != nil && r.UID != last.UID && r.Status.ObservedBy != last.Status.ObservedBy && !w.at.Before(from) && !w.at.After(to.Add(Reaction)) {
				return true
			}
			last = r
		}
	}
	return false
}
