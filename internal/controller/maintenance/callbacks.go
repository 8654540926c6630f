package maintenance

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/internal/state"
)

// triaged is an outbox, sorted by what is true now. A receiver may switch off a host when it hears "drained",
// however late that is. The other events tell of the past, and stay true.
type triaged struct {
	// kept is the outbox to store.
	kept state.Outbox
	// deferred is the part of kept that is not known to be true now, and may be again.
	deferred state.Outbox
	// withdrawn will never be true again.
	withdrawn state.Outbox
}

// triage adds what has happened in a step to the undelivered events, and sorts them all.
func triage(v view, s step, undelivered state.Outbox) (t triaged) {
	outbox := undelivered.Add(v.m, s.happened...)
	if len(outbox) == 0 {
		return t
	}
	// Whatever precedes an end is of an earlier activation.
	current := 0
	for i, e := range outbox {
		if e.Type == state.CallbackCompleted || e.Type == state.CallbackCancelled {
			current = i + 1
		}
	}
	var wanted []string
	if s.record != nil {
		wanted = s.record.Wanted()
	}
	isWanted := sets.New(wanted...).Has
	// An older "maintenance.drained" also speaks for the nodes that have been handed back since.
	handedBack := s.handedBack
	for i, e := range outbox {
		over, isTrue := false, true
		switch e.Type {
		case state.CallbackNodeDrained:
			over = i < current || !isWanted(e.Node)
			isTrue = !over && isOut(v, e.Node)
			handedBack = handedBack || over && i >= current
		case state.CallbackDrained:
			over = i < current || len(wanted) == 0 || handedBack && i < len(undelivered) ||
				e.Counts == nil || e.Counts.Selected != len(s.record.Nodes)
			isTrue = !over && !slices.ContainsFunc(wanted, func(node string) bool { return !isOut(v, node) })
		default:
		}
		if over {
			t.withdrawn = append(t.withdrawn, e)
			continue
		}
		if t.kept = append(t.kept, e); !isTrue {
			t.deferred = append(t.deferred, e)
		}
	}
	return t
}

// isOut reports whether a node that has been drained is still seen to be empty and cordoned, or is gone.
func isOut(v view, name string) bool {
	if v.nodes == nil {
		return false
	}
	node := v.nodes.Node(name)
	member := v.node(name)
	member.WasDrained = true
	return node == nil || node.Spec.Unschedulable && member.IsDrained()
}
