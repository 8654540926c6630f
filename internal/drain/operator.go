package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// Some operators have every eviction of their pods refused, by a budget at zero or by a webhook, and move the
// pod themselves once they see the cordon or the attempt. So no refusal makes a drain Blocked at once.
const (
	// operatorTime is for a pod that shows an operator. A switchover, Strimzi's next reconciliation or the
	// migration of a virtual machine takes minutes.
	operatorTime = 10 * time.Minute
	// unknownOperatorTime is for any other pod: an operator need not leave a sign.
	unknownOperatorTime = 40 * time.Second
)

// spiloRoleLabel is the only sign of Zalando's operator, whose pods are a StatefulSet's and whose budgets have
// no owner by default.
const spiloRoleLabel = "spilo-role"

// operator names the operator that may move a pod. It is "" if none shows.
type operator string

// operatorOf looks for a custom resource behind a pod or behind one of its budgets.
func operatorOf(pod *corev1.Pod, budgets []*Budget) operator {
	owners := slices.Clone(pod.OwnerReferences)
	for _, b := range budgets {
		owners = append(owners, b.pdb.OwnerReferences...)
	}
	for _, owner := range owners {
		// The group of a custom resource has a dot. Those of Kubernetes' own workloads have none.
		if group, _, _ := strings.Cut(owner.APIVersion, "/"); strings.Contains(group, ".") {
			return operator(fmt.Sprintf("the operator of %s %s/%s", owner.Kind, pod.Namespace, owner.Name))
		}
	}
	if pod.Labels[spiloRoleLabel] != "" {
		return "its Postgres operator"
	}
	return ""
}

// patience returns how long the operator gets, from the first attempt to evict its pod.
func (o operator) patience() time.Duration {
	if o == "" {
		return unknownOperatorTime
	}
	return operatorTime
}

// expect rewords a refusal for a pod that the operator may yet move, and reports whether it did. A budget that
// has no room for now needs no operator.
func (o operator) expect(b *Blocker) bool {
	if o == "" || b.Cause == v1alpha1.BlockerBudgetExhausted {
		return false
	}
	b.Cause, b.Remedy, b.Surgeable, b.Budget = v1alpha1.BlockerWaitingForOperator, "", false, v1alpha1.BlockingBudget{}
	b.Message = text.Clip(fmt.Sprintf("%s is expected to move it: %s", o, b.Message), 1024)
	return true
}

// isRefusal reports whether a cause is an answer to an eviction that an operator may have arranged.
func isRefusal(cause v1alpha1.BlockerCause) bool {
	return slices.Contains([]v1alpha1.BlockerCause{
		v1alpha1.BlockerBudgetNeverAllows, v1alpha1.BlockerBudgetExhausted, v1alpha1.BlockerBudgetUnknown,
		v1alpha1.BlockerMultipleBudgets, v1alpha1.BlockerUnreadyPod, v1alpha1.BlockerEvictionDenied,
	}, cause)
}

// allowTime keeps the refusal of an eviction from being Persistent until the pod's operator has had its time.
func (p *planner) allowTime(step Step, b *Blocker) *Blocker {
	if b == nil || !isRefusal(b.Cause) {
		return b
	}
	until := p.History.pods[step.Pod.UID].waitUntil
	if until.IsZero() {
		until = step.waitUntil(p.Now) // The first attempt has yet to be answered.
	}
	if !p.clock.reached(until) {
		b.Severity, b.WaitUntil = min(b.Severity, Slow), new(metav1.NewTime(until))
		step.operator.expect(b)
	} else if step.operator != "" && b.Cause != v1alpha1.BlockerBudgetExhausted {
		b.Remedy = text.Clip(fmt.Sprintf("find out why %s has not moved the pod; its log may say", step.operator), 512)
		b.Budget = v1alpha1.BlockingBudget{} // The operator would undo a change of it.
	}
	return b
}

// waitUntil returns when the operator's time ends if it begins now, as exactly as a status can say it.
func (s Step) waitUntil(now time.Time) time.Time {
	return now.Add(s.operator.patience()).Truncate(time.Second)
}

// Recall takes from the status that an earlier History led to how much time the operators have left, so that a
// restart neither gives them more nor lifts Blocked. Call it once, after the first See.
func (h *History) Recall(status *v1alpha1.NodeDrainStatus, pods []*corev1.Pod, now time.Time) {
	blocked := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.BlockedCondition)
	for _, b := range status.Blockers {
		switch i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return Name(pod) == b.Pod }); {
		case i < 0:
		case b.WaitUntil != nil:
			h.pods[pods[i].UID].waitUntil = b.WaitUntil.Time
		case blocked && isRefusal(b.Cause):
			h.pods[pods[i].UID].waitUntil = now
		}
	}
}
