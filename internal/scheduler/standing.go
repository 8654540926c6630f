package scheduler

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
	"github.com/capi-drydock/drydock/internal/state"
)

// standing is what a cluster has proven to the waves after it.
type standing struct {
	wave.Standing
	// settled is what to store, or nil outside the waves.
	settled *state.Settled
	// needsChecks is whether those waves need the cluster's checks evaluated now.
	needsChecks bool
}

// standingOf keeps the start of the cluster's soak. Only a rollout and a check that does not pass end a soak: an
// outage, a pause and a restart do not.
func standingOf(in Input, inv *inventory.Inventory, r rollout, p *place, st *steps, s *scope, c *clock) standing {
	if !s.followed && !s.rules.Ordered() {
		return standing{}
	}
	gating := slices.DeleteFunc(slices.Clone(st.checks), func(one *check) bool { return !one.enforced || one.Drainable != nil })
	settled := &state.Settled{Version: r.Lowest, Class: classOf(s.cluster)}
	switch last := in.Progress.Settled; {
	case last != nil && p.rollout != nil:
		settled.Version, settled.Class = last.Version, last.Class
	case last != nil && last.Version == settled.Version:
		settled.SoakStart = last.SoakStart
	case last == nil && p.rollout == nil && len(gating) == 0 && len(inv.Machines) > 0:
		// drydock has seen no rollout here. The last one cannot have ended long after its last Machine came.
		settled.SoakStart = new(slices.MaxFunc(inv.Machines, byAge).CreationTimestamp)
	}

	out := standing{Standing: wave.Standing{Version: settled.Version, Class: settled.Class}, settled: settled}
	var ended time.Time
	if st.last != nil && st.last.EndedAt != nil {
		ended = st.last.EndedAt.Time
	}
	switch stage := prove(gating, ended, 0, c).stage; {
	case !s.cluster.DeletionTimestamp.IsZero():
		out.Obstacle = wave.Deleting
	case !s.isObserved():
		out.Obstacle = wave.Unobserved
	case p.rollout != nil, st.waitsFor != "" && settled.SoakStart == nil:
		out.Obstacle = wave.Rolling
	case stage >= failing:
		out.Obstacle, settled.SoakStart = wave.Failing, nil
	case stage != proven:
		out.Obstacle = wave.Unchecked
	case !meta.IsStatusConditionTrue(s.cluster.Status.Conditions, clusterv1.ClusterAvailableCondition):
		out.Obstacle = wave.NotAvailable
	case settled.SoakStart == nil:
		// Stored times are cut to the second, and no soak may be short of that.
		settled.SoakStart = new(metav1.NewTime(c.now.Add(time.Second - 1)).Rfc3339Copy())
	}
	if settled.SoakStart != nil {
		out.SoakStart = settled.SoakStart.Time
	}
	out.needsChecks = s.followed && p.rollout == nil && (in.Fleet.Awaited || settled.SoakStart == nil || !c.passed(out.SoakStart.Add(s.longestSoak)))
	return out
}
