package maintenance

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// takeAgain wants again the nodes that have been put back, or were missed before until was raised, and so may
// reopen a maintenance that has ended.
func (s *step) takeAgain(v view) {
	rec, over := s.record, v.m.Spec.Schedule.IsOver(v.now)
	named := sets.New(text.Split(v.m.Annotations[v1alpha1.PutBackAnnotation])...)
	passedOver := sets.New(slices.Concat(rec.Skipped, rec.GaveUp, rec.Missed)...)
	for _, node := range sets.List(named.Delete(rec.Wanted()...)) {
		switch d := v.drains[node]; {
		case !passedOver.Has(node):
			s.refused = append(s.refused, node)
		case over, v.node(node).Request() != nil, d != nil && slices.Contains(text.Split(d.Annotations[v1alpha1.DoneAnnotation]), v.m.Name):
			// What is left of its last turn would end the next one at once.
			s.putBack = append(s.putBack, node)
		default:
			rec.Done, rec.Skipped, rec.GaveUp, rec.Reported = remove(rec.Done, node), remove(rec.Skipped, node), remove(rec.GaveUp, node), 0
			forgetDrain(rec, node)
		}
	}
	if !over && len(rec.Missed) > 0 {
		rec.Missed, rec.Reported = nil, 0
	}
	if rec.EndedAt != nil && (len(rec.Wanted()) > 0 || !v.m.Spec.IsUnattended()) {
		rec.EndedAt = nil
	}
}

// expire lets go of the nodes once until has come, but for those that are down or past their Machine's deletion.
func (s *step) expire(v view) {
	if !v.m.Spec.Schedule.IsOver(v.now) {
		return
	}
	rec, spec, destroyed := s.record, &v.m.Spec, destroyedNodes(v, s.record)
	for _, node := range rec.Wanted() {
		_, isDestroyed := destroyed[node]
		switch granted := v.isGranted(node); {
		case isDestroyed:
			s.letGo(node, false)
		case v.isReplacing(node), granted && !v.isReady(node) && !v.isGone(node):
		case v.replaces() && !v.knowsMachines():
			// Its Machine may have been deleted.
		case cmp.Or(spec.DoneWhen, v1alpha1.DoneWhenHandedBack) == v1alpha1.DoneWhenHandedBack &&
			(slices.Contains(rec.Drained, node) || granted && spec.Stage == v1alpha1.StageCordon):
			s.letGo(node, false)
		default:
			s.handedBack = s.handedBack || slices.Contains(rec.Drained, node)
			rec.Missed = append(rec.Missed, node)
			forgetDrain(rec, node)
		}
	}
}

// suspendOrEnd has an unattended maintenance hold nothing while it can do nothing, and end when its last node is back.
func (s *step) suspendOrEnd(v view) {
	rec := s.record
	switch wanted := rec.Wanted(); {
	case !v.m.Spec.IsUnattended():
	case len(wanted) == 0 && len(returning(v)) == 0:
		rec.EndedAt = new(metav1.NewTime(v.now).Rfc3339Copy())
		s.end(v, rec)
	case len(wanted) > 0 && !slices.ContainsFunc(wanted, func(node string) bool { return v.isGranted(node) || v.isReplacing(node) }):
		// A maintenance holds rollouts, so it must step aside for one that it waits for.
		s.suspension = cmp.Or(v.policies.Unscheduled(v.m, v.now), awaitedRollout(v, rec))
	}
	rec.Suspended = s.suspension != nil
}
