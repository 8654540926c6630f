package maintenance

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// step is what follows from a view.
type step struct {
	// record is the record to store, or nil for none. started is whether it is new.
	record  *state.Record
	started bool
	// happened is what the receiver of callbacks is to hear of.
	happened []state.CallbackEvent
	// handedBack is whether the step has let go of a node that was drained.
	handedBack bool
	// problem is why the maintenance does not have all the nodes that it asks for.
	problem *dryrun.Problem
	// needsPlan asks for the step to be taken again with the planner's answer.
	needsPlan bool
	// announced is whether its schedule has not let it begin yet.
	announced bool
	// suspension is why a record is Suspended.
	suspension *v1alpha1.Wait
	// putBack are the names to leave in the annotation, and refused those that cannot be put back.
	putBack, refused []string
}

// advance decides a maintenance's next record.
func advance(v view) step {
	var s step
	rec, fits := state.ReadRecord(v.m)
	if !fits {
		// The status tells an edited maintenance, which has ended, from a copy, which never began.
		if last, ok := state.LastRecord(v.m); ok && last.EndedAt == nil && last.StartedAt.Equal(v.m.Status.StartedAt) {
			s.end(v, &last)
		}
		rec, fits = restore(v)
	}

	switch {
	case !v.m.IsActive():
		if fits && rec.EndedAt == nil {
			s.end(v, &rec)
		}
		s.needsPlan = v.m.IsDryRun() && v.trouble == nil && len(returning(v)) == 0
	case fits:
		s.record = &rec
	case v.m.Spec.Schedule.IsOver(v.now):
		// It has been missed.
	case v.policies.Unscheduled(v.m, v.now) != nil:
		s.announced, s.needsPlan = true, v.trouble == nil
	default:
		s.start(v)
	}
	if s.record == nil {
		return s
	}
	if s.takeAgain(v); s.record.EndedAt == nil {
		s.include(v)
		s.track(v)
		s.awaitReboots(v)
		s.awaitReplacements(v)
		s.expire(v)
		s.reportDrained(v)
		s.suspendOrEnd(v)
	}
	return s
}

// track notes which nodes have been seen, drained, handed back and given up on.
func (s *step) track(v view) {
	rec := s.record
	if v.nodes != nil {
		rec.Unseen = slices.DeleteFunc(rec.Unseen, func(node string) bool { return v.nodes.Node(node) != nil })
	}
	wasDrained, unseen := sets.New(rec.Drained...), sets.New(rec.Unseen...)
	for _, node := range rec.Wanted() {
		d := v.drains[node]
		if d == nil {
			continue
		}
		exists := v.nodes != nil && v.nodes.Node(node) != nil
		// A node that does not exist has no pods either, but a misspelt name must not pass for a drained node.
		// One that was emptied counts, even if it has been removed before that is noted here.
		if v.nodes != nil && !unseen.Has(node) && !wasDrained.Has(node) && v.node(node).IsDrained() {
			rec.Drained = append(rec.Drained, node)
			s.happen(v, rec, state.CallbackNodeDrained, node)
		}
		if slices.Contains(text.Split(d.Annotations[v1alpha1.DoneAnnotation]), v.m.Name) {
			s.letGo(node, !slices.Contains(rec.Drained, node) && !v.isDeleted(node) && (v.m.Spec.Stage == v1alpha1.StageDrain || !v.isGranted(node)))
		} else if at := giveUpAt(v, rec, node); exists && !at.IsZero() && !v.now.Before(at) {
			rec.GaveUp = append(rec.GaveUp, node)
			s.happen(v, rec, state.CallbackNodeGaveUp, node)
		}
	}
}

// letGo notes that the maintenance is done with a node.
func (s *step) letGo(node string, skipped bool) {
	rec := s.record
	if rec.Done = append(rec.Done, node); skipped {
		rec.Skipped = append(rec.Skipped, node)
	}
	s.handedBack = s.handedBack || slices.Contains(rec.Drained, node)
	if skipped {
		forgetDrain(rec, node)
	}
}

// forgetDrain has a node's next drain count as its first.
func forgetDrain(rec *state.Record, node string) {
	rec.Drained = remove(rec.Drained, node)
	delete(rec.Boots, node)
}

func remove(nodes []string, node string) []string {
	return slices.DeleteFunc(nodes, func(n string) bool { return n == node })
}

func (s *step) reportDrained(v view) {
	if rec := s.record; rec.Reported != len(rec.Nodes) && s.problem == nil && assess(v, rec).drained {
		rec.Reported = len(rec.Nodes)
		s.happen(v, rec, state.CallbackDrained, "")
	}
}

// giveUpAt returns when a node's drain is given up, or the zero time.
func giveUpAt(v view, rec *state.Record, node string) time.Time {
	// A node whose Machine is deleted cannot be given back.
	if v.drains[node] == nil || v.isDeleted(node) {
		return time.Time{}
	}
	n := v.node(node)
	n.WasDrained = slices.Contains(rec.Drained, node)
	n.Unreachable = v.nodes != nil && v.nodes.Node(node) != nil && drain.IsUnreachable(v.nodes.Node(node))
	return n.GiveUpAt(rec.StartedAt.Time, v.now)
}

func (s *step) end(v view, rec *state.Record) {
	if rec.Reported == len(rec.Nodes) && len(rec.Drained) > 0 && len(rec.Missed) == 0 {
		s.happen(v, rec, state.CallbackCompleted, "")
	} else {
		s.happen(v, rec, state.CallbackCancelled, "")
	}
}

func (s *step) happen(v view, rec *state.Record, what state.CallbackType, node string) {
	e := state.CallbackEvent{Type: what, At: metav1.NewTime(v.now), Cluster: rec.Cluster, Node: node}
	if node == "" {
		e.Counts = &state.CallbackCounts{Selected: len(rec.Nodes), Drained: len(rec.Drained), GaveUp: len(rec.GaveUp)}
	}
	s.happened = append(s.happened, e)
}
