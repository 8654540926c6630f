package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// maxBlockers is how many a NodeDrain's status holds, and namedBlockers how many a message does.
	maxBlockers   = 20
	namedBlockers = 3
)

// progress is what a pass found.
type progress struct {
	finding lifecycle.Finding
	// plan has only its counts unless the node has been granted Drain. It is nil while the pods are not watched.
	plan *drain.Plan
	// doNotDisrupt are the pods that have the node passed over.
	doNotDisrupt v1alpha1.PodSample
	// trouble is why the pass could not do its work.
	trouble *drain.Blocker
	// unchanged means that the pass has nothing to say, and another will follow.
	unchanged bool
}

func planProgress(plan *drain.Plan) progress {
	switch {
	case plan.IsDone():
		return progress{finding: lifecycle.Empty, plan: plan}
	case plan.Detaching:
		return progress{finding: lifecycle.VolumesLeft, plan: plan}
	default:
		return progress{finding: lifecycle.PodsLeft, plan: plan}
	}
}

func troubled(finding lifecycle.Finding, cause v1alpha1.BlockerCause, message, remedy string) progress {
	return progress{finding: finding, trouble: new(drain.NodeBlocker(cause, drain.Persistent, message, remedy))}
}

func notObserved(err error) progress {
	return troubled(lifecycle.Inconclusive, v1alpha1.BlockerNotObserved, err.Error(), "check the cluster's API server and its kubeconfig Secret")
}

func (f progress) blockers() []drain.Blocker {
	switch {
	case f.trouble != nil:
		return []drain.Blocker{*f.trouble}
	case f.plan != nil:
		return f.plan.Blockers
	default:
		return nil
	}
}

func withStatus(d *v1alpha1.NodeDrain, status v1alpha1.NodeDrainStatus) *v1alpha1.NodeDrain {
	return &v1alpha1.NodeDrain{ObjectMeta: d.ObjectMeta, Spec: d.Spec, Status: status}
}

// nextStatus returns the status of a node's NodeDrain.
func nextStatus(current v1alpha1.NodeDrainStatus, v desired.Node, found progress, now time.Time) v1alpha1.NodeDrainStatus {
	d := v.Drain
	life := lifecycle.Advance(lifecycle.Node{Drain: withStatus(d, current), Requests: d.Spec.Requests, Found: found.finding}, now)
	if life.Step == lifecycle.Out && !life.Drained {
		// The node was found empty and is still cordoned. Its observedGeneration says as of when.
		return current
	}
	next := v1alpha1.NodeDrainStatus{
		ObservedGeneration: d.Generation, Phase: cmp.Or(life.Step.Phase(), v1alpha1.NodeReturning), WaitingFor: v.WaitingFor,
		DoNotDisrupt: found.doNotDisrupt, Evictions: current.Evictions, ForcedPods: current.ForcedPods,
	}
	blockers := found.blockers()
	if v.Suspended != nil {
		next.WaitingFor = v.Suspended
		if d.Spec.Action == v1alpha1.ActionWait || next.Phase == v1alpha1.NodeCordoned {
			blockers = nil
		}
	}
	if found.plan != nil {
		next.Pods = new(found.plan.Counts)
	} else if found.finding == lifecycle.Missing {
		next.Pods = &v1alpha1.PodCounts{}
	}
	for _, b := range blockers[:min(len(blockers), maxBlockers)] {
		next.Blockers = append(next.Blockers, b.Blocker)
	}

	reason := string(next.Phase)
	if found.finding == lifecycle.Missing && next.Phase == v1alpha1.NodeDrained {
		reason = v1alpha1.NodeGoneReason
	}
	drained := kube.Condition(v1alpha1.DrainedCondition, next.Phase == v1alpha1.NodeDrained, reason, summary(d.Spec.NodeName, &next, found, blockers))
	drained.LastTransitionTime = metav1.NewTime(now) // An attempt at the drain begins when it turns false.
	blocked := kube.Condition(v1alpha1.BlockedCondition, false, v1alpha1.NotBlockedReason, "")
	if persistent := atLeast(blockers, drain.Persistent); len(persistent) > 0 {
		blocked = kube.Condition(v1alpha1.BlockedCondition, true, string(persistent[0].Cause), describe(persistent))
	}
	next.Conditions = kube.ReplaceConditions(current.Conditions, d.Generation, drained, blocked)
	return next
}

// summary has no counts, and no blocker that is about to pass: other objects copy it.
func summary(node string, s *v1alpha1.NodeDrainStatus, found progress, blockers []drain.Blocker) string {
	var state, detail string
	switch s.Phase {
	case v1alpha1.NodeDrained:
		if found.finding == lifecycle.Missing {
			return fmt.Sprintf("Node %s is gone", node)
		}
		if abandoned := found.plan.Abandoned; len(abandoned) > 0 {
			return fmt.Sprintf("Node %s is unreachable, so its kubelet cannot confirm that these pods have stopped, and they are no longer waited for: %s",
				node, text.List(abandoned, 5))
		}
		return fmt.Sprintf("Node %s is empty", node)
	case v1alpha1.NodeDraining:
		state = "is being drained"
	case v1alpha1.NodeCordoned:
		state = "is cordoned"
	case v1alpha1.NodeReturning:
		state = "is being given back"
	default:
		state = "waits for its turn"
	}
	if slow := atLeast(blockers, drain.Slow); len(slow) > 0 {
		detail = ": " + describe(slow)
	} else if s.WaitingFor != nil && s.WaitingFor.Message != "" && s.Phase != v1alpha1.NodeDraining {
		detail = ": " + s.WaitingFor.Message
	}
	return fmt.Sprintf("Node %s %s%s", node, state, detail)
}

func atLeast(blockers []drain.Blocker, severity drain.Severity) []drain.Blocker {
	return slices.DeleteFunc(slices.Clone(blockers), func(b drain.Blocker) bool { return b.Severity < severity })
}

func describe(blockers []drain.Blocker) string {
	var lines []string
	for _, b := range blockers[:min(len(blockers), namedBlockers)] {
		lines = append(lines, drain.Describe(b.Blocker))
	}
	if rest := len(blockers) - len(lines); rest > 0 {
		lines = append(lines, "and "+text.Count(rest, "more blocker"))
	}
	return strings.Join(lines, " | ")
}

// canWait reports whether two statuses differ only in what changes with every eviction, and decides nothing.
func canWait(a, b v1alpha1.NodeDrainStatus) bool {
	if (a.Pods == nil) != (b.Pods == nil) || a.Pods != nil && (a.Pods.Remaining == 0) != (b.Pods.Remaining == 0) {
		return false
	}
	a.Pods, a.Blockers, b.Pods, b.Blockers = nil, nil, nil, nil
	return equality.Semantic.DeepEqual(a, b)
}
