package plugin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/plugin/why"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxFollowed is how many NodeDrains are read at each look. The status lists the blocked ones first.
const maxFollowed = 20

// follow shows an active maintenance's progress until it has an outcome, and says what can be done next.
func (s *session) follow(ctx context.Context, m *v1alpha1.NodeMaintenance, wait bool) error {
	var err error
	if wait {
		err = s.watch(ctx, m)
	}
	if s.format != "" {
		if err := s.out.Encode(s.format, printable("NodeMaintenance", m)); err != nil {
			return err
		}
	}

	resume, cancel := s.commands.Drydock("drain", "--name", m.Name), s.commands.Drydock("cancel", m.Name)
	out := s.progressOut()
	switch {
	case !wait:
		out.Suggest("To follow it", resume)
		return nil
	case err == nil:
		out.Linef(view.Good, "maintenance/%s: %s", m.Name, snapshot.Condition(m, v1alpha1.DrainedCondition).Message)
		switch {
		case snapshot.HasEnded(m):
		case m.Spec.DoneWhen == v1alpha1.DoneWhenRebooted:
			out.Linef(view.Normal, "Each node comes back when it has rebooted and is Ready, and then the maintenance ends by itself.")
		default:
			out.Suggest("When the work is done, give the nodes back and let upgrades go on", s.commands.Drydock("complete", m.Name))
		}
		return nil
	case errors.Is(err, context.Canceled) && snapshot.IsAnnounced(m):
		err = exitf(exitInterrupted, "interrupted; the maintenance stays scheduled")
	case errors.Is(err, context.Canceled):
		err = exitf(exitInterrupted, "interrupted; the drain goes on")
	case errors.Is(err, context.DeadlineExceeded):
		err = exitf(exitBlocked, "not drained within --wait-timeout %s; the drain goes on", s.waitTimeout)
	}
	exit := classify(ctx, err, true)
	if snapshot.HasEnded(m) {
		return exit.suggest("To see its result", s.commands.Drydock("why", "maintenance/"+m.Name))
	}
	if exit.code != exitCancelled {
		return exit.suggest("To see what it waits for", s.commands.Drydock("why", "maintenance/"+m.Name)).
			suggest("To follow it again", resume).suggest("To end it and give the nodes back", cancel)
	}
	return exit
}

func (s *session) watch(ctx context.Context, m *v1alpha1.NodeMaintenance) error {
	progress := s.progressOut().Progress()
	drains := map[string]*v1alpha1.NodeDrain{}
	offered := sets.New[string]()
	silence := &silenceWatch{session: s, since: time.Now()}
	return s.poll(ctx, m, func() (bool, error) {
		drains = s.readDrains(ctx, m, drains)
		progress.Update(m, drains, time.Now())
		s.offerWaysOut(m, drains, offered)
		done, exit := drainOutcome(m, drains, time.Now())
		if exit != nil {
			return true, exit
		}
		silence.check(ctx, m)
		return done, nil
	})
}

// offerWaysOut prints, once each, the commands that would clear what blocks a maintenance.
func (s *session) offerWaysOut(m *v1alpha1.NodeMaintenance, drains map[string]*v1alpha1.NodeDrain, offered sets.Set[string]) {
	if m.Status.ObservedGeneration < m.Generation {
		return
	}
	for _, fix := range why.WaysOut(m, drains, s.commands) {
		if !offered.Has(fix.Command) {
			offered.Insert(fix.Command)
			s.progressOut().Fix(fix)
		}
	}
}

// readDrains returns the NodeDrains of the nodes that are being drained, and of the first that waits. One that
// cannot be read stays as it was.
func (s *session) readDrains(ctx context.Context, m *v1alpha1.NodeMaintenance, last map[string]*v1alpha1.NodeDrain) map[string]*v1alpha1.NodeDrain {
	drains := map[string]*v1alpha1.NodeDrain{}
	next := slices.IndexFunc(m.Status.Nodes, func(n v1alpha1.MaintenanceNode) bool { return n.Phase == v1alpha1.NodePending })
	for i, n := range m.Status.Nodes {
		if n.Phase != v1alpha1.NodeDraining && i != next || len(drains) == maxFollowed {
			continue
		}
		drain := &v1alpha1.NodeDrain{}
		if s.client.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: v1alpha1.NodeDrainName(m.Spec.ClusterName, n.Name)}, drain) != nil {
			drain = last[n.Name]
		}
		drains[n.Name] = drain
	}
	return drains
}

// drainOutcome reports whether a maintenance is drained, or why it is not worth waiting for.
func drainOutcome(m *v1alpha1.NodeMaintenance, drains map[string]*v1alpha1.NodeDrain, now time.Time) (bool, *exitError) {
	drained, blocked, counts := snapshot.Condition(m, v1alpha1.DrainedCondition), snapshot.Condition(m, v1alpha1.BlockedCondition), m.Status.Counts
	switch {
	case !m.DeletionTimestamp.IsZero():
		return false, exitf(exitCancelled, "NodeMaintenance %s was deleted", m.Name)
	case m.Spec.Stage != v1alpha1.StageDrain:
		return false, exitf(exitCancelled, "NodeMaintenance %s is not draining: its stage is %s", m.Name, m.Spec.Stage)
	case m.Status.ObservedGeneration < m.Generation:
		return false, nil
	case snapshot.BadSelection(m).Type != "":
		return false, exitf(exitFailed, "%s", snapshot.BadSelection(m).Message)
	case drained.Reason == string(v1alpha1.MaintenanceGaveUp):
		return false, exitf(exitBlocked, "gave up on %s: %s", text.Count(m.Status.Counts.GaveUp, "node"), drained.Message)
	case blocked.Reason == v1alpha1.NodeGoneReason && counts.Pending+counts.Cordoned+counts.Draining == 0:
		return false, exitf(exitFailed, "%s", blocked.Message)
	case blocked.Reason == v1alpha1.MissedReason && snapshot.HasEnded(m):
		return false, exitf(exitBlocked, "%s", blocked.Message)
	case m.Spec.DoneWhen == v1alpha1.DoneWhenReplaced && !snapshot.HasEnded(m):
		// A drained node is not replaced yet.
	case drained.Status == metav1.ConditionTrue:
		return true, nil
	case drained.Reason == string(v1alpha1.MaintenanceDone):
		return false, exitf(exitCancelled, "every node of NodeMaintenance %s was handed back before it was drained", m.Name)
	}
	for _, n := range m.Status.Nodes {
		if drain := drains[n.Name]; drain != nil && waitsPastTimeout(drain, m.Name, now) {
			return false, exitf(exitBlocked, "node %s was not drained within its timeout; it stays cordoned, and the drain goes on", n.Name)
		}
	}
	return false, nil
}

// waitsPastTimeout reports whether a maintenance's timeout has passed and will bring no end by itself. The
// blocker alone could be about another request, and this machine's clock alone could be wrong.
func waitsPastTimeout(d *v1alpha1.NodeDrain, maintenance string, now time.Time) bool {
	r := d.Spec.Request(v1alpha1.RequestNodeMaintenance, maintenance)
	if r == nil || r.StartedAt == nil || d.Status.ObservedGeneration < d.Generation || r.Drain.OnTimeout == v1alpha1.TimeoutGiveUp {
		return false
	}
	timeout, _ := r.Drain.Timeout.Value()
	return timeout > 0 && now.After(r.StartedAt.Add(timeout)) &&
		slices.ContainsFunc(d.Status.Blockers, func(b v1alpha1.Blocker) bool { return b.Cause == v1alpha1.BlockerTimedOut })
}

// silenceWatch says when drydock stops in the middle of a drain. That ends nothing: it carries on when it is back.
type silenceWatch struct {
	*session
	since time.Time
	told  string
}

func (w *silenceWatch) check(ctx context.Context, m *v1alpha1.NodeMaintenance) {
	if time.Since(w.since) < answerTimeout/2 {
		return
	}
	w.since = time.Now()
	silent := snapshot.Silence(ctx, w.client, client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.ClusterName})
	if m.Status.ObservedGeneration < m.Generation {
		silent = cmp.Or(silent, "drydock has not acted on the latest change of the maintenance; check that it is running")
	}
	if silent != w.told && silent != "" {
		w.warnf("%s", silent)
	}
	w.told = silent
}
