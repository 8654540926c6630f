package scheduler

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
)

const (
	// rebaseTime is how long a new class counts as a pending rollout at least, until its templates show.
	rebaseTime = 15 * time.Second
	// slotGrace is how long a cluster that has not begun keeps its slot under another hold. A hook may have let it
	// pass just before that.
	slotGrace = 15 * time.Second
)

// place is a cluster's place among the waves.
type place struct {
	// rollout is a copy. It is nil if there is none, or if the cluster neither waits for others nor is waited for.
	rollout *state.Rollout
	// causes keep the rollout from beginning, and awaits are the earlier clusters that it depends on until then.
	causes []v1alpha1.Hold
	awaits []types.NamespacedName
	// waitsForWave is whether an earlier wave is among the causes.
	waitsForWave bool
	// wantsSlot is whether only a slot under maxClusters is missing.
	wantsSlot bool
}

// placeOf says what the cluster is rolling to, and whether the earlier waves have proven that.
func placeOf(in Input, inv *inventory.Inventory, r rollout, s *scope, c *clock) *place {
	p := &place{}
	if !s.followed && !s.rules.Ordered() {
		return p
	}
	if p.rollout = track(in.Progress, inv, r, s, c); p.rollout != nil && !p.rollout.Begun && !c.overridden(s.cluster) {
		p.causes, p.awaits = in.Fleet.Wait(s.cluster, s.rules, p.rollout, c.now)
		p.waitsForWave = len(p.causes) > 0
		for _, cause := range p.causes {
			if cause.Until != nil {
				c.wakeAt(cause.Until.Time)
			}
		}
	}
	return p
}

// track returns the rollout that is pending or running, or nil. Each new target has to be proven anew.
func track(progress state.Progress, inv *inventory.Inventory, r rollout, s *scope, c *clock) *state.Rollout {
	next := &state.Rollout{PendingSince: c.stamp(), Version: r.Target, Class: classOf(s.cluster), Templates: templatesOf(inv)}
	last := progress.Rollout
	if last == nil {
		next.NewVersion, next.NewClass = r.Changes, progress.Settled != nil && progress.Settled.Class != next.Class
		if !r.pending && !next.NewClass {
			return nil
		}
		return next
	}
	edited := slices.ContainsFunc(next.Templates, func(t state.Template) bool {
		return slices.ContainsFunc(last.Templates, func(old state.Template) bool { return old.Group == t.Group && old.Refs != t.Refs })
	})
	// The templates of a new class arrive a moment after its name.
	rebasing := last.NewClass && !last.Begun && (!c.passed(last.PendingSince.Add(rebaseTime)) || !isReconciled(s.cluster))
	if last.Version != next.Version || last.Class != next.Class || edited && !rebasing {
		next.NewVersion = last.Version != next.Version || last.NewVersion && !last.Begun
		next.NewClass = last.Class != next.Class || last.NewClass && !last.Begun
		next.Slot, next.HeldSince = last.Slot, last.HeldSince
		return next
	}
	if !r.pending && !rebasing && s.isObserved() {
		return nil
	}
	same := *last
	// Without a ClusterClass, each group is given its version at a time of its own.
	same.Templates, same.NewVersion = next.Templates, last.NewVersion || r.Changes
	return &same
}

func classOf(cluster *clusterv1.Cluster) string { return cluster.Spec.Topology.ClassRef.Name }

func isReconciled(cluster *clusterv1.Cluster) bool {
	c := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ClusterTopologyReconciledCondition)
	return c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == cluster.Generation
}

// templatesOf keys each by its version too, because the templates that come with an upgrade are part of that.
func templatesOf(inv *inventory.Inventory) (all []state.Template) {
	hash := func(parts ...string) string {
		sum := sha256.Sum256(fmt.Append(nil, parts))
		return fmt.Sprintf("%x", sum[:6])
	}
	for i := range inv.Objects.Deployments {
		d := &inv.Objects.Deployments[i]
		spec := &d.Spec.Template.Spec
		all = append(all, state.Template{Group: hash(d.Name, spec.Version), Refs: hash(spec.InfrastructureRef.Name, spec.Bootstrap.ConfigRef.Name, spec.FailureDomain)})
	}
	slices.SortFunc(all, func(a, b state.Template) int { return strings.Compare(a.Group, b.Group) })
	return all
}

// takeSlot holds a rollout that has no slot under maxClusters. held is whether anything else holds it; it asks for none then.
func (p *place) takeSlot(in Input, held, draining bool, s *scope, c *clock) {
	r := p.rollout
	if r == nil {
		return
	}
	held = held || len(p.causes) > 0
	r.Slot = s.rules.LimitsClusters() && (r.Slot || in.Fleet.Slots.Has(client.ObjectKeyFromObject(s.cluster)) || c.overridden(s.cluster))
	switch {
	case !s.rules.LimitsClusters() || r.Slot && (!held || r.Begun || draining):
		r.HeldSince = nil
	case r.Slot:
		if r.HeldSince == nil {
			r.HeldSince = new(c.stamp())
		}
		if c.passed(r.HeldSince.Add(slotGrace)) {
			r.Slot, r.HeldSince = false, nil
		}
	default:
		p.wantsSlot = !held
		if !p.waitsForWave {
			p.causes = in.Fleet.Full(s.cluster, s.rules)
		}
		if len(p.causes) == 0 {
			p.causes = []v1alpha1.Hold{{Reason: v1alpha1.MaxClustersReason, Message: "the cluster takes a slot under maxClusters when nothing else holds it"}}
		}
	}
}

// begin notes that a rollout moves. What has begun without the waves' leave, because it cannot be held, stays held where it can be.
func (p *place) begin(moves bool) {
	if p.rollout != nil && moves && len(p.causes) == 0 {
		p.rollout.Begun = true
	}
}
