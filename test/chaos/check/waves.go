package check

import (
	"slices"
	"time"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// minQuiet is the least that a change of templates waits, for Cluster API to bring it to the earlier clusters.
const minQuiet = time.Minute

// rollout is one cluster's, from when it first passes a hook or drains a healthy node.
type rollout struct {
	history
	// start is the world of that moment, and version the one that it brings, or "" if only templates change.
	start   *world
	version string
	// pending is since when it has been asked for. ended is zero if it never ends.
	pending, ended time.Time
}

func (r rollout) String() string { return "Cluster " + r.start.cluster().Name }

// JudgeFleet applies rule 9 to the recordings of a namespace's clusters, and counts the rollouts that it applied to.
func JudgeFleet(end time.Time, recordings ...[]Event) (violations []Violation, judged int, err error) {
	f := &fleet{}
	for _, events := range recordings {
		h, err := replay(events, end)
		if err != nil {
			return nil, 0, err
		}
		f.clusters, f.rollouts = append(f.clusters, h), append(f.rollouts, h.rollouts()...)
	}
	slices.SortFunc(f.rollouts, func(a, b rollout) int { return a.start.at.Compare(b.start.at) })
	for i, r := range f.rollouts {
		for _, p := range r.start.enforced() {
			rules := p.Spec.Rollout
			if rules.After != nil {
				f.after(r, rules.After)
			}
			if rules.MaxClusters != nil {
				f.maxClusters(r, p, f.rollouts[:i])
			}
			if rules.After != nil || rules.MaxClusters != nil {
				judged++
			}
		}
	}
	return f.Violations, judged, nil
}

type fleet struct {
	Verdict
	clusters []history
	rollouts []rollout
}

// rollouts leaves out those that began on an override, which goes past both rules.
func (h history) rollouts() (all []rollout) {
	var r rollout
	note := func(ended time.Time) {
		if r.ended = ended; r.start != nil && !h.between(r.start.at.Add(-Reaction), r.start.at).ever((*world).clusterOverridden) {
			all = append(all, r)
		}
		r = rollout{}
	}
	for i := 1; i < len(h); i++ {
		w := h[i]
		if r.pending.IsZero() && w.rolling() {
			r = rollout{history: h, pending: w.at}
		}
		if !r.pending.IsZero() && r.start == nil {
			if moves, version := h.moves(i); moves {
				r.start, r.version = w, version
			}
		}
		if !w.rolling() {
			note(w.at)
		}
	}
	note(time.Time{})
	return all
}

// rolling reports whether a rollout is pending or running.
func (w *world) rolling() bool {
	c := w.cluster()
	if c == nil {
		return false
	}
	for _, d := range w.deployments {
		if c.Spec.Topology.IsDefined() && d.Spec.Template.Spec.Version != c.Spec.Topology.Version {
			return true
		}
	}
	for _, m := range w.machines {
		if w.outdated(m) {
			return true
		}
	}
	return w.upgradePending(c) || w.controlPlaneUpgrading()
}

// moves reports whether a hook has let the control plane pass, or a rollout takes a healthy worker, and for which new version.
func (h history) moves(i int) (moves bool, version string) {
	before, w := h[i-1], h[i]
	for name, cp := range w.controlPlanes {
		if old := before.controlPlanes[name]; old != nil && old.Spec.Version != cp.Spec.Version && w.cluster().Spec.Topology.IsDefined() {
			return true, cp.Spec.Version
		}
	}
	for name, m := range w.machines {
		if w.leaving(m) && !before.leaving(before.machines[name]) && h.rollsOut(i, m) {
			if wanted := w.deployments[w.groups[name]].Spec.Template.Spec.Version; wanted != w.sets[m.Labels[clusterv1.MachineSetNameLabel]].Spec.Template.Spec.Version {
				return true, wanted
			}
			return true, ""
		}
	}
	return false, ""
}

// after judges a rollout's start by each cluster of the wave before it.
func (f *fleet) after(r rollout, before *wave) {
	now, soak := r.start.at, before.Soak.Duration
	// Stored times are cut to the second.
	if quiet := max(soak, minQuiet); r.version == "" && now.Sub(r.pending) < quiet-time.Second-Skew {
		f.report(Waves, now, "%s began to roll %s after its templates changed, and not %s", r, now.Sub(r.pending).Round(time.Second), quiet)
	}
	earlier := slices.DeleteFunc(slices.Clone(f.clusters), func(h history) bool { return !h.at(now).selectedBy(&before.ClusterSelector) })
	if len(earlier) == 0 {
		f.report(Waves, now, "%s began to roll, and the wave before it has no cluster", r)
	}
	for _, h := range earlier {
		name := h.at(now).cluster().Name
		changed := func(w *world) bool { return !w.rolling() && w.runs(r.version) }
		if !h.between(now.Add(-Reaction), now.Add(Skew)).ever(changed) {
			f.report(Waves, now, "%s began to roll before Cluster %s had had the change", r, name)
			continue
		}
		p := proof{after: h.lastRolled(now), soak: soak, fit: func(w *world) bool {
			return changed(w) && meta.IsStatusConditionTrue(w.cluster().Status.Conditions, clusterv1.ClusterAvailableCondition)
		}}
		if !h.proves(p, now) {
			f.report(Waves, now, "%s began to roll before Cluster %s was Available and had passed its checks for %s", r, name, soak)
		}
	}
}

func (h history) at(t time.Time) *world { return h.between(t, t)[0] }

// lastRolled returns when the last rollout ended that was over at a time, or zero.
func (h history) lastRolled(by time.Time) (ended time.Time) {
	for i := 1; i < len(h) && !h[i].at.After(by.Add(Skew)); i++ {
		if h[i-1].rolling() && !h[i].rolling() {
			ended = h[i].at
		}
	}
	return ended
}

// runs reports whether the control plane is at a version or a later one. Every cluster runs "".
func (w *world) runs(version string) bool {
	wanted, _ := semver.ParseTolerant(version) // What cannot be read is 0.0.0.
	for _, cp := range w.controlPlanes {
		if has, _ := semver.ParseTolerant(cp.Spec.Version); has.LT(wanted) {
			return false
		}
	}
	return w.cluster() != nil
}

// maxClusters judges a rollout's start by those of the policy's clusters that began before it.
func (f *fleet) maxClusters(r rollout, p *policy, earlier []rollout) {
	now, members := r.start.at, 0
	for _, h := range f.clusters {
		if h.at(now).selectedBy(&p.Spec.ClusterSelector) {
			members++
		}
	}
	var others []string
	for _, other := range earlier {
		goesOn := other.ended.IsZero() || other.ended.After(now.Add(Skew))
		if goesOn && other.start.selectedBy(&p.Spec.ClusterSelector) && !other.forgets(other.start.at, now) {
			others = append(others, other.start.cluster().Name)
		}
	}
	if limit, err := intstr.GetScaledValueFromIntOrPercent(p.Spec.Rollout.MaxClusters, members, true); err == nil && len(others) >= limit {
		f.report(Waves, now, "%s began to roll beside %v, past maxClusters %s", r, others, p.Spec.Rollout.MaxClusters)
	}
}
