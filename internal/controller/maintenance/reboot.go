package maintenance

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// awaitReboots hands back the drained nodes that have booted anew and are Ready, under doneWhen: Rebooted.
func (s *step) awaitReboots(v view) {
	if v.m.Spec.DoneWhen != v1alpha1.DoneWhenRebooted || v.nodes == nil {
		return
	}
	rec, drained := s.record, sets.New(s.record.Drained...)
	for _, name := range slices.DeleteFunc(rec.Wanted(), func(name string) bool { return !drained.Has(name) }) {
		if v.isGone(name) {
			s.letGo(name, false)
		}
		// One that is down may be in the middle of a reboot that began before its drain had ended.
		if !v.isReady(name) {
			continue
		}
		id := v.nodes.Node(name).Status.NodeInfo.BootID
		switch before, known := rec.Boots[name]; {
		case !known:
			rec.SetBoot(name, state.DigestOf(id))
			// Whoever reboots it has acted on the first callback by now, and that reboot has not counted.
			if !slices.ContainsFunc(s.happened, func(e state.CallbackEvent) bool { return e.Type == state.CallbackNodeDrained && e.Node == name }) {
				s.happen(v, rec, state.CallbackNodeDrained, name)
			}
		case id != "" && state.DigestOf(id) != before:
			s.letGo(name, false)
		}
	}
}
