package maintenance

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// start chooses the nodes of a maintenance that has become active, if they can be chosen yet.
func (s *step) start(v view) {
	nodes := s.choose(v)
	if nodes == nil {
		return
	}
	if s.problem = cmp.Or(tooMany(v.m, nodes), unreplaceable(v, nodes)); s.problem != nil {
		return
	}
	rec := state.NewRecord(v.m, nodes, metav1.NewTime(v.now))
	if v.m.Spec.NodeSelector == nil {
		rec.Unseen = slices.Clone(nodes)
	}
	if v.replaces() {
		for _, node := range nodes {
			identify(v, &rec, node)
		}
	}
	s.record, s.started = &rec, true
}

func (s *step) choose(v view) []string {
	spec := &v.m.Spec
	if _, s.problem = dryrun.Selector(spec); s.problem != nil || v.trouble != nil {
		return nil
	}
	if spec.NodeSelector == nil && spec.Count == 0 && !v.replaces() {
		return slices.Clone(spec.NodeNames)
	}
	if v.nodes == nil {
		return nil
	}
	candidates, problem := dryrun.Candidates(spec, v.nodes.Nodes())
	if s.problem = problem; problem != nil {
		return nil
	}
	if spec.Count == 0 {
		return candidates
	}

	s.needsPlan = true
	if v.plan == nil {
		return nil
	}
	if s.problem = v.plan.Problem; s.problem != nil {
		return nil
	}
	// Nodes that have this request already were chosen under a record that has been lost.
	nodes := slices.DeleteFunc(candidates, func(node string) bool { return v.node(node).Request() == nil })
	for _, node := range v.plan.Order {
		if v.node(node).Request() == nil {
			nodes = append(nodes, node)
		}
	}
	return nodes[:min(len(nodes), int(spec.Count))]
}

// include appends the nodes that have come to match, where that is asked for.
func (s *step) include(v view) {
	if v.m.Spec.NewNodes != v1alpha1.NewNodesInclude || v.nodes == nil || v.m.Spec.Schedule.IsOver(v.now) {
		return
	}
	matches, problem := dryrun.Candidates(&v.m.Spec, v.nodes.Nodes())
	if problem != nil && problem.Reason == v1alpha1.TooManyNodesReason {
		s.problem = problem
	}
	if v.replaces() {
		// Otherwise each replacement would be replaced in its turn.
		matches = slices.DeleteFunc(matches, func(node string) bool { return isNew(v, s.record, node) })
	}
	if added := slices.DeleteFunc(matches, sets.New(s.record.Nodes...).Has); len(added) > 0 {
		nodes := slices.Concat(s.record.Nodes, added)
		if s.problem = tooMany(v.m, nodes); s.problem == nil {
			s.record.Nodes = nodes
		}
	}
}

// tooMany returns why a maintenance cannot keep a record of the given nodes, or nil.
func tooMany(m *v1alpha1.NodeMaintenance, nodes []string) *dryrun.Problem {
	switch {
	case len(nodes) > v1alpha1.MaxNodes:
		return dryrun.Problemf(v1alpha1.TooManyNodesReason, "One NodeMaintenance can take %d nodes at most; create another for the rest", v1alpha1.MaxNodes)
	case state.MaxRecordSize(m, nodes)+minOutbox > annotationRoom(m):
		return dryrun.Problemf(v1alpha1.TooManyNodesReason,
			"The names of %s do not fit beside this NodeMaintenance's annotations; split it, or apply it with --server-side", text.Count(len(nodes), "node"))
	}
	return nil
}

// restore rebuilds the record that a replacement of the whole object (kubectl replace, Argo CD's Replace)
// has dropped along with the finalizer. The status survives that, and the NodeDrains know the nodes that
// it has no room for.
func restore(v view) (state.Record, bool) {
	m, old := v.m, &v.m.Status
	// Within one edit, the API server lets no active maintenance change its nodes.
	if old.StartedAt == nil || m.Generation > old.ObservedGeneration+1 || metav1.HasAnnotation(m.ObjectMeta, state.RecordAnnotation) {
		return state.Record{}, false
	}
	// To begin anew would reboot or replace nodes a second time, so these go on from whatever is known.
	unrepeatable := m.IsActive() && m.Spec.IsUnattended()
	endedByEdit := old.Phase == v1alpha1.MaintenanceComplete || old.Phase == v1alpha1.MaintenanceReturning && old.EndedAt != nil
	if endedByEdit || !unrepeatable && controllerutil.ContainsFinalizer(m, v1alpha1.NodeMaintenanceFinalizer) {
		return state.Record{}, false
	}
	rec := state.NewRecord(m, nil, *old.StartedAt)
	rec.EndedAt = old.EndedAt
	// The status lists the nodes that wait in the order in which they go.
	for _, node := range old.Nodes {
		rec.Nodes = append(rec.Nodes, node.Name)
		switch node.Phase {
		case v1alpha1.NodeDone, v1alpha1.NodeReturning:
			rec.Done, rec.Drained = append(rec.Done, node.Name), append(rec.Drained, node.Name)
		case v1alpha1.NodeSkipped:
			if m.Spec.Schedule.IsOver(v.now) {
				rec.Missed = append(rec.Missed, node.Name)
			} else {
				rec.Done, rec.Skipped = append(rec.Done, node.Name), append(rec.Skipped, node.Name)
			}
		case v1alpha1.NodeGaveUp:
			rec.GaveUp = append(rec.GaveUp, node.Name)
		case v1alpha1.NodeDrained:
			rec.Drained = append(rec.Drained, node.Name)
		case v1alpha1.NodeMissing:
			if reportedDrained(m) {
				rec.Drained = append(rec.Drained, node.Name)
			} else if m.Spec.NodeSelector == nil {
				rec.Unseen = append(rec.Unseen, node.Name)
			}
		default:
		}
	}
	listed := sets.New(rec.Nodes...)
	for _, node := range slices.Sorted(maps.Keys(v.drains)) {
		if v.node(node).Request() != nil && !listed.Has(node) {
			rec.Nodes = append(rec.Nodes, node)
		}
	}
	if reportedDrained(m) {
		rec.Reported = len(rec.Nodes)
	}
	return rec, len(rec.Nodes) > 0 && (unrepeatable || len(rec.Wanted()) >= int(old.Counts.Selected-old.Counts.Done-old.Counts.Skipped-old.Counts.GaveUp))
}

func reportedDrained(m *v1alpha1.NodeMaintenance) bool {
	return meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.DrainedCondition)
}
