package drain

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/text"
)

// Budget is one PodDisruptionBudget.
type Budget struct {
	name     string
	pdb      *policyv1.PodDisruptionBudget
	selector labels.Selector
	filed    labelKey
	seenAt   time.Time

	// busy is whether an eviction under the budget is on its way. They go one at a time, because the API
	// server answers two that collide on a budget by sleeping for half a second.
	busy bool
	// taken is how much of the room that pdb shows is known to be gone, as of takenAt.
	taken   int32
	takenAt time.Time
	// shrunkAt is when the budget came to need all of its pods. That passes if a pod is only between
	// its deletion and its replacement.
	shrunkAt time.Time
	// slowest is the longest that the budget has been seen to take to have room again.
	slowest time.Duration
}

func (b *Budget) observe(pdb *policyv1.PodDisruptionBudget, now time.Time) {
	if pdb.ResourceVersion == b.pdb.ResourceVersion {
		return
	}
	if b.pdb.Status.DisruptionsAllowed <= 0 && pdb.Status.DisruptionsAllowed > 0 {
		b.slowest = max(b.slowest, now.Sub(instant.Later(b.fullSince(), b.seenAt)))
	}
	neededAll := b.needsAll()
	b.pdb, b.taken = pdb, 0
	if !neededAll && b.needsAll() {
		b.shrunkAt = now
	}
}

func (b *Budget) isCurrent() bool { return b.pdb.Status.ObservedGeneration >= b.pdb.Generation }

func (b *Budget) needsAll() bool {
	s := &b.pdb.Status
	return b.isCurrent() && s.ExpectedPods > 0 && s.DesiredHealthy >= s.ExpectedPods
}

// hasRoom reports whether the budget allows a disruption, as far as is known.
func (b *Budget) hasRoom(c *clock) bool {
	room := b.pdb.Status.DisruptionsAllowed
	if b.taken > 0 && !c.reached(b.takenAt.Add(watchLag)) {
		room -= b.taken
	}
	return b.isCurrent() && room > 0
}

// waives reports whether the API server evicts a pod without taking room from the budget.
func (b *Budget) waives(pod *corev1.Pod) bool {
	policy, s := b.pdb.Spec.UnhealthyPodEvictionPolicy, &b.pdb.Status
	return !IsReady(pod) &&
		(policy != nil && *policy == policyv1.AlwaysAllow || s.DesiredHealthy > 0 && s.CurrentHealthy >= s.DesiredHealthy)
}

func (b *Budget) allowed() metav1.Condition {
	if c := meta.FindStatusCondition(b.pdb.Status.Conditions, policyv1.DisruptionAllowedCondition); c != nil {
		return *c
	}
	return metav1.Condition{}
}

func (b *Budget) fullSince() time.Time {
	if c := b.allowed(); c.Status == metav1.ConditionFalse {
		return c.LastTransitionTime.Time
	}
	return b.seenAt
}

// explain returns why a budget without room keeps a pod.
func (b *Budget) explain(pod *corev1.Pod, c *clock) Blocker {
	s := &b.pdb.Status
	subject := "PodDisruptionBudget " + b.name
	figures := fmt.Sprintf("%d of %d healthy, %s", s.CurrentHealthy, s.ExpectedPods, b.limit())
	switch allowed := b.allowed(); {
	case allowed.Reason == policyv1.SyncFailedReason:
		return podBlocker(pod, v1alpha1.BlockerBudgetUnknown, Persistent,
			fmt.Sprintf("Kubernetes cannot work out %s: %s", subject, allowed.Message),
			"correct its selector, or give it a whole number as minAvailable, which needs no scalable controller")
	case !b.isCurrent():
		return podBlocker(pod, v1alpha1.BlockerBudgetUnknown, c.persistentFrom(b.seenAt.Add(patience)),
			subject+" has no status for its present spec", "check that the cluster's kube-controller-manager is running")
	case s.ExpectedPods == 0 && s.DisruptionsAllowed <= 0:
		return podBlocker(pod, v1alpha1.BlockerBudgetUnknown, c.persistentFrom(b.fullSince().Add(patience)),
			fmt.Sprintf("%s expects no pods, and so allows no disruption (%s)", subject, b.limit()),
			"give it a whole number as minAvailable, which needs no scalable controller, or remove it")
	case !IsReady(pod) && s.DisruptionsAllowed <= 0:
		return podBlocker(pod, v1alpha1.BlockerUnreadyPod, b.unreadySeverity(pod, c),
			fmt.Sprintf("the pod is unready, and %s keeps unready pods while too few are healthy (%s)", subject, figures),
			"repair the workload, or set unhealthyPodEvictionPolicy: AlwaysAllow on the budget")
	case b.needsAll() && s.DisruptionsAllowed <= 0 && c.reached(b.shrunkAt.Add(watchLag)):
		remedy := "add a replica or relax the budget"
		if limit := b.pdb.Spec.MinAvailable; limit == nil || limit.StrVal == "100%" {
			remedy = "relax the budget"
		}
		surgeable := s.ExpectedPods == 1 && MaySurge(pod)
		if surgeable {
			remedy += ", or drain with singleReplicas: Surge"
		}
		blocker := podBlocker(pod, v1alpha1.BlockerBudgetNeverAllows, Persistent,
			fmt.Sprintf("%s can never allow a disruption (%s)", subject, figures), remedy)
		blocker.Surgeable = surgeable
		return blocker
	}
	severity := Transient
	if s.DisruptionsAllowed <= 0 {
		// A workload that is slow to start has shown that it does, and is not called blocked at each pod.
		severity = c.severity(b.fullSince().Add(patience), b.fullSince().Add(patience+2*b.slowest))
	}
	return podBlocker(pod, v1alpha1.BlockerBudgetExhausted, severity,
		fmt.Sprintf("%s allows no disruption for now (%s)", subject, figures),
		"it clears when more of the budget's pods are Ready; if they stay Pending, add capacity")
}

// named adds to a Blocker what a command needs to change the budget, or to give it another pod.
func (b *Budget) named(pod *corev1.Pod, blocker Blocker) *Blocker {
	blocker.Budget = v1alpha1.BlockingBudget{Name: b.pdb.Name, Pods: b.pdb.Status.ExpectedPods}
	if limit := b.pdb.Spec.MinAvailable; limit != nil {
		blocker.Budget.MinAvailable = limit.IntVal
	}
	if controlledBy(pod, appsv1.GroupName, "StatefulSet") {
		blocker.Budget.Workload = "statefulset/" + metav1.GetControllerOfNoCopy(pod).Name
	} else if hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; isReplica(pod) && hash != "" {
		blocker.Budget.Workload = "deployment/" + strings.TrimSuffix(metav1.GetControllerOfNoCopy(pod).Name, "-"+hash)
	}
	return &blocker
}

// unreadySeverity gives a pod that has only just become unready a moment, unless none of its kind is healthy.
func (b *Budget) unreadySeverity(pod *corev1.Pod, c *clock) Severity {
	if b.pdb.Status.CurrentHealthy == 0 {
		return Persistent
	}
	return c.persistentFrom(condition(pod, corev1.PodReady).LastTransitionTime.Add(patience))
}

func (b *Budget) limit() string {
	switch spec := &b.pdb.Spec; {
	case spec.MaxUnavailable != nil:
		return "maxUnavailable " + spec.MaxUnavailable.String()
	case spec.MinAvailable != nil:
		return "minAvailable " + spec.MinAvailable.String()
	default:
		return "neither minAvailable nor maxUnavailable"
	}
}

// refusal returns why the API server would refuse to evict a pod under the given budgets, or nil.
func refusal(pod *corev1.Pod, budgets []*Budget, c *clock) *Blocker {
	switch {
	case len(budgets) > 1:
		names := make([]string, len(budgets))
		for i, b := range budgets {
			names[i] = b.name
		}
		return budgets[0].named(pod, podBlocker(pod, v1alpha1.BlockerMultipleBudgets, Persistent,
			fmt.Sprintf("PodDisruptionBudgets %s select the same pod, and Kubernetes evicts no pod that has more than one", text.List(names, 5)),
			"remove all but one, or narrow their selectors"))
	case len(budgets) == 0 || budgets[0].waives(pod) || budgets[0].hasRoom(c):
		return nil
	default:
		return budgets[0].named(pod, budgets[0].explain(pod, c))
	}
}
