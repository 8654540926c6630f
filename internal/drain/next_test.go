package drain_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/state"
)

// node is a drain that began at epoch.
type node struct{ drain.State }

func newNode(options v1alpha1.DrainOptions, pods ...*corev1.Pod) *node {
	terms := drain.NewTerms([]v1alpha1.DrainRequest{granted(epoch, options)})
	// Timeouts count from the end of the second that is stored.
	stored := &v1alpha1.NodeDrain{Spec: v1alpha1.NodeDrainSpec{Requests: []v1alpha1.DrainRequest{granted(epoch.Add(-time.Second), options)}}}
	return &node{drain.State{
		Now: epoch, Terms: terms, Deadlines: lifecycle.Deadlines(stored, epoch), Classifier: &drain.Classifier{Options: terms.Options},
		Pods: pods, Budgets: drain.NewBudgets(), History: &drain.History{},
	}}
}

func (n *node) under(pdbs ...*policyv1.PodDisruptionBudget) *node {
	for _, pdb := range pdbs {
		n.Budgets.Set(pdb, n.Now)
	}
	return n
}

func (n *node) after(d time.Duration) *node {
	n.Now = n.Now.Add(d)
	return n
}

func (n *node) plan() drain.Plan {
	n.History.See(n.Pods, n.Now)
	return drain.Next(&n.State)
}

// answer sends the next steps, gives each the same answer, and returns them.
func (n *node) answer(result drain.Result) []drain.Step {
	steps := n.plan().Steps
	for _, step := range steps {
		n.History.Begin(step)
		n.History.End(step, drain.Outcome{Result: result, Message: "the answer"}, n.Now)
	}
	return steps
}

func step(op drain.Op, pod string) types.GomegaMatcher {
	return And(HaveField("Op", op), HaveField("Pod.Name", pod))
}

func blocker(cause v1alpha1.BlockerCause, severity drain.Severity) types.GomegaMatcher {
	return And(HaveField("Cause", cause), HaveField("Severity", severity))
}

func version(v int) func(*policyv1.PodDisruptionBudget) {
	return func(b *policyv1.PodDisruptionBudget) { b.ResourceVersion = fmt.Sprint(v) }
}

var (
	defaults   v1alpha1.DrainOptions
	surging    = v1alpha1.DrainOptions{SingleReplicas: v1alpha1.SingleReplicasSurge}
	deployment = &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "web"}}
)

func surged(pod *corev1.Pod) *corev1.Pod {
	return state.ReleasePod(pod, &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "web-abc", UID: "web-abc"}}, deployment, epoch)
}

func TestNoAnswerCausesAHotLoop(t *testing.T) {
	for result, want := range map[drain.Result]v1alpha1.BlockerCause{
		drain.Done: v1alpha1.BlockerEvictionDenied, drain.Outdated: v1alpha1.BlockerEvictionDenied, drain.Denied: v1alpha1.BlockerEvictionDenied,
		drain.NoRoom: v1alpha1.BlockerEvictionFailed, drain.Failed: v1alpha1.BlockerEvictionFailed,
		drain.NamespaceTerminating: v1alpha1.BlockerNamespaceTerminating,
	} {
		for _, options := range []v1alpha1.DrainOptions{defaults, surging, {Timeout: "1s", OnTimeout: "Force"}} {
			g, n := NewWithT(t), newNode(options, newPod("web", "0"))
			var sent [2]int
			for period := range sent {
				for range 600 {
					sent[period] += len(n.after(100 * time.Millisecond).answer(result))
				}
			}
			g.Expect(sent[0]).To(BeNumerically("<=", 8), "result %d, %+v", result, options)
			g.Expect(sent[1]).To(BeNumerically("<=", 2), "result %d, %+v", result, options)
			if options == defaults {
				g.Expect(n.plan().Blockers).To(ConsistOf(blocker(want, drain.Persistent)))
			}
		}
	}
}

func TestABudgetThatNeverAllowsIsStillAsked(t *testing.T) {
	g, n := NewWithT(t), newNode(defaults, newPod("vm", "0"), newPod("web", "0")).under(newPDB("vm", 0, 1, 1))
	g.Expect(n.answer(drain.Denied)).To(ConsistOf(step(drain.OpEvict, "vm-0"), step(drain.OpEvict, "web-0")))
	g.Expect(n.plan().Blockers[0]).To(And(blocker(v1alpha1.BlockerBudgetNeverAllows, drain.Slow), HaveField("Message", HaveSuffix("the answer"))))
	g.Expect(n.after(time.Second).plan().Steps).To(BeEmpty())

	n.under(newPDB("vm", 1, 1, 1, version(2)))
	g.Expect(n.plan().Steps).To(ConsistOf(step(drain.OpEvict, "vm-0")), "room is used at once")
}

func TestABudgetIsCalledStandingOnlyWhenItIsSlowerThanItHasBeen(t *testing.T) {
	g, n := NewWithT(t), newNode(defaults, newPod("web", "0")).under(newPDB("web", 1, 2, 3))
	g.Expect(n.plan()).To(And(HaveField("Steps", BeEmpty()), HaveField("Blockers", ConsistOf(blocker(v1alpha1.BlockerBudgetExhausted, drain.Transient)))))
	g.Expect(n.plan().Wake).To(Equal(epoch.Add(30 * time.Second)))
	g.Expect(n.after(30*time.Second).answer(drain.NoRoom)).To(HaveLen(1), "a pod that has waited this long gets its attempt")
	g.Expect(n.after(40 * time.Second).plan().Blockers).To(ConsistOf(blocker(v1alpha1.BlockerBudgetExhausted, drain.Persistent)))

	n.under(newPDB("web", 1, 3, 3, version(2)), newPDB("web", 1, 2, 3, version(3), func(b *policyv1.PodDisruptionBudget) {
		b.Status.Conditions[0].LastTransitionTime.Time = n.Now
	}))
	g.Expect(n.after(time.Minute).plan().Blockers).To(ConsistOf(blocker(v1alpha1.BlockerBudgetExhausted, drain.Slow)))
	g.Expect(n.after(2 * time.Minute).plan().Blockers).To(ConsistOf(blocker(v1alpha1.BlockerBudgetExhausted, drain.Persistent)))
}

func TestAPodBetweenDeletionAndReplacementDoesNotMakeABudgetImpossible(t *testing.T) {
	n := newNode(defaults, newPod("db", "1")).under(newPDB("db", 1, 2, 3), newPDB("db", 0, 2, 2, version(2)))
	NewWithT(t).Expect(n.plan().Blockers).To(ConsistOf(blocker(v1alpha1.BlockerBudgetExhausted, drain.Transient)))
}

func TestTerminatingPods(t *testing.T) {
	for name, tc := range map[string]struct {
		pod   *corev1.Pod
		after time.Duration
		want  types.GomegaMatcher
	}{
		"just evicted":  {newPod("web", "0", stopping(epoch, time.Minute)), time.Second, BeEmpty()},
		"slow":          {newPod("web", "0", stopping(epoch, time.Hour)), time.Minute, ConsistOf(And(blocker(v1alpha1.BlockerTerminating, drain.Slow), HaveField("Deadline.Time", epoch.Add(time.Hour))))},
		"kept":          {newPod("web", "0", finished, finalized, stopping(epoch, 0)), 10 * time.Second, ConsistOf(blocker(v1alpha1.BlockerFinalizer, drain.Persistent))},
		"never removed": {newPod("web", "0", stopping(epoch, time.Minute)), 2 * time.Minute, ConsistOf(blocker(v1alpha1.BlockerStuckTerminating, drain.Persistent))},
	} {
		t.Run(name, func(t *testing.T) {
			g, n := NewWithT(t), newNode(v1alpha1.DrainOptions{Timeout: "1ms", OnTimeout: "Force"}, tc.pod).after(tc.after)
			g.Expect(n.plan()).To(And(HaveField("Blockers", tc.want), HaveField("Steps", BeEmpty()), HaveField("Counts.Terminating", int32(1))))
			n.Classifier.Unreachable = true
			plan := n.after(3 * time.Second).plan()
			g.Expect(plan.IsDone()).To(BeTrue())
			g.Expect(plan.Abandoned).To(ConsistOf("shop/web-0"))
		})
	}
}

func TestGracePeriodIsOnlyEverShortened(t *testing.T) {
	for limit, want := range map[v1alpha1.Duration]*int64{"": nil, "1h": nil, "30s": nil, "1500ms": new(int64(2)), "0s": new(int64(1))} {
		n := newNode(v1alpha1.DrainOptions{GracePeriod: limit}, newPod("web", "0"))
		n.Classifier.Unreachable = true
		NewWithT(t).Expect(n.plan().Steps[0].Grace).To(Equal(want), "limit %q", limit)
		n.Terms.ForMachine = true
		NewWithT(t).Expect(n.plan().Steps[0].Grace).To(HaveValue(BeEquivalentTo(1)), "as Cluster API on a dead node")
	}
}

func TestTimeouts(t *testing.T) {
	blocked := func(onTimeout v1alpha1.TimeoutAction) *node {
		options := v1alpha1.DrainOptions{Timeout: "10s", OnTimeout: onTimeout, BarePods: "Block"}
		n := newNode(options, newPod("db", "0"), newPod("debug", "0", bare), newPod("web", "0")).under(newPDB("db", 1, 2, 3))
		NewWithT(t).Expect(n.plan()).To(And(HaveField("Steps", ConsistOf(step(drain.OpEvict, "web-0"))), HaveField("Wake", epoch.Add(10*time.Second))))
		return n.after(10 * time.Second)
	}
	g, timedOut := NewWithT(t), ContainElement(blocker(v1alpha1.BlockerTimedOut, drain.Persistent))
	g.Expect(blocked("Wait").plan()).To(And(HaveField("Steps", ConsistOf(step(drain.OpEvict, "web-0"))), HaveField("Blockers", timedOut)))
	g.Expect(blocked("GiveUp").plan()).To(And(HaveField("Steps", BeEmpty()), HaveField("Blockers", timedOut)))
	g.Expect(blocked("Force").plan()).To(And(
		HaveField("Steps", ConsistOf(step(drain.OpForce, "db-0"), step(drain.OpEvict, "web-0"))),
		HaveField("Blockers", ConsistOf(blocker(v1alpha1.BlockerBarePod, drain.Persistent))),
	))

	own := blocked("Force")
	own.IsOwn = func(pod *corev1.Pod) bool { return pod.Name == "db-0" }
	g.Expect(own.plan()).To(And(HaveField("Steps", ConsistOf(step(drain.OpEvict, "web-0"))), HaveField("Blockers", ContainElement(HaveField("Cause", v1alpha1.BlockerOwnReplica)))))
}

func TestOnlyTheNamedPodIsForced(t *testing.T) {
	n := newNode(defaults, newPod("db", "0"), newPod("db", "1")).under(newPDB("db", 1, 2, 3))
	n.Forced = sets.New(n.Pods[1].UID)
	NewWithT(t).Expect(n.plan().Steps).To(ConsistOf(step(drain.OpForce, "db-1")))
	n.Pods[1].UID = "a later db-1"
	NewWithT(t).Expect(n.plan().Steps).To(BeEmpty())
}

func TestAPodThatLandsLateGetsAWholeTimeout(t *testing.T) {
	landed := metav1.NewTime(epoch.Add(time.Hour))
	for name, land := range map[string]podEdit{
		"created": func(p *corev1.Pod) { p.CreationTimestamp = landed },
		"scheduled": func(p *corev1.Pod) {
			p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: landed})
		},
	} {
		g, n := NewWithT(t), newNode(v1alpha1.DrainOptions{Timeout: "1m", OnTimeout: "Force"}, newPod("db", "0", land)).under(newPDB("db", 1, 2, 3))
		g.Expect(n.after(time.Hour+time.Minute).plan().Steps).To(ConsistOf(step(drain.OpEvict, "db-0")), name)
		g.Expect(n.after(time.Second).plan().Steps).To(ConsistOf(step(drain.OpForce, "db-0")), name)
	}
}

func TestTheLoadBalancerDelayHoldsEvenAnEmptyNode(t *testing.T) {
	for _, pods := range [][]*corev1.Pod{nil, {newPod("web", "0")}} {
		g, n := NewWithT(t), newNode(v1alpha1.DrainOptions{LoadBalancerDelay: "1m"}, pods...)
		n.ExcludedAt = epoch
		plan := n.after(59 * time.Second).plan()
		g.Expect(plan).To(And(HaveField("Steps", BeEmpty()), HaveField("Wake", epoch.Add(time.Minute))))
		g.Expect(plan.IsDone()).To(BeFalse())
		g.Expect(n.after(time.Second).plan()).To(And(HaveField("Steps", HaveLen(len(pods))), HaveField("Blockers", BeEmpty())))
	}
}

func TestPodsThatKeepComingBackAreLeft(t *testing.T) {
	g, n := NewWithT(t), newNode(defaults)
	evictions := 0
	for i := range 10 {
		n.Pods = []*corev1.Pod{newPod("web", fmt.Sprint(i))}
		evictions += len(n.after(time.Second).answer(drain.Done))
	}
	g.Expect(evictions).To(Equal(4))
	g.Expect(n.after(time.Hour).plan()).To(And(HaveField("Steps", BeEmpty()), HaveField("Blockers", ConsistOf(blocker(v1alpha1.BlockerPodRecreated, drain.Persistent)))))
}

func TestAFinishedPodThatCannotBeEvictedDoesNotBlock(t *testing.T) {
	n := newNode(defaults, newPod("web", "0", finished))
	NewWithT(t).Expect(n.answer(drain.Denied)).To(HaveLen(1))
	NewWithT(t).Expect(n.plan()).To(HaveField("Counts", v1alpha1.PodCounts{Skipped: 1}))
}

func TestAPodThatCannotBeSurgedIsEvicted(t *testing.T) {
	g, n := NewWithT(t), newNode(surging, newPod("web", "0"), newPod("broken", "0", unready))
	g.Expect(n.answer(drain.NotSurged)).To(ConsistOf(step(drain.OpSurge, "web-0"), step(drain.OpEvict, "broken-0")))
	g.Expect(n.plan().Steps).To(ConsistOf(step(drain.OpEvict, "web-0")))
}

func TestASurgedPodWaitsForItsReplacement(t *testing.T) {
	with := func(edit func(*appsv1.Deployment)) *appsv1.Deployment {
		d := deployment.DeepCopy()
		edit(d)
		return d
	}
	justReady := func(p *corev1.Pod) { p.Status.Conditions[0].LastTransitionTime.Time = epoch }
	waits, evicts, restores := BeEmpty(), ConsistOf(step(drain.OpEvict, "web-0")), ConsistOf(step(drain.OpRestore, "web-0"))
	for name, tc := range map[string]struct {
		deployment *appsv1.Deployment
		other      *corev1.Pod
		want       types.GomegaMatcher
	}{
		"Ready":                    {deployment, newPod("web", "1", elsewhere), evicts},
		"Ready, of a new revision": {deployment, newPod("web", "1", elsewhere, labelled("pod-template-hash", "new"), ownedBy("apps/v1", "ReplicaSet", "web-new")), evicts},
		"not Ready":                {deployment, newPod("web", "1", elsewhere, unready), waits},
		"not Ready long enough":    {with(func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 5 }), newPod("web", "1", elsewhere, justReady), waits},
		"on the same node":         {deployment, newPod("web", "1"), waits},
		"terminating":              {deployment, newPod("web", "1", elsewhere, stopping(epoch, time.Minute)), waits},
		"surged itself":            {deployment, surged(newPod("web", "1", elsewhere)), waits},
		"another Deployment's":     {deployment, newPod("canary", "1", elsewhere), waits},
		"Deployment deleted":       {nil, newPod("web", "1", elsewhere), restores},
		"Deployment made anew":     {with(func(d *appsv1.Deployment) { d.UID = "other" }), newPod("web", "1", elsewhere), restores},
		"Deployment scaled to 0":   {with(func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) }), newPod("web", "1", elsewhere), restores},
	} {
		t.Run(name, func(t *testing.T) {
			g, n := NewWithT(t), newNode(surging, surged(newPod("web", "0")))
			g.Expect(n.plan()).To(And(HaveField("Steps", waits), HaveField("Blockers", ConsistOf(blocker(v1alpha1.BlockerReplacementNotReady, drain.Transient)))))
			n.Replacements = map[apitypes.UID]*drain.Replacements{"web-0": {Deployment: tc.deployment, Pods: []*corev1.Pod{tc.other}}}
			g.Expect(n.plan().Steps).To(tc.want)
		})
	}
}

func TestNotSurgeable(t *testing.T) {
	g, pod := NewWithT(t), newPod("web", "0")
	claim := func(modes ...corev1.PersistentVolumeAccessMode) []*corev1.PersistentVolumeClaim {
		return []*corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{AccessModes: modes}}}
	}
	service := func(selector map[string]string) []corev1.Service {
		return []corev1.Service{{Spec: corev1.ServiceSpec{Selector: selector}}}
	}
	recreate := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}}}
	disk := newPod("web", "0", func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{Name: "lun", VolumeSource: corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{}}}}
	})
	g.Expect(drain.NotSurgeable(pod, deployment, claim(corev1.ReadWriteMany), service(map[string]string{"app": "web"}))).To(BeEmpty())
	g.Expect(drain.NotSurgeable(pod, deployment, claim(corev1.ReadOnlyMany), service(nil))).To(BeEmpty())
	g.Expect(drain.NotSurgeable(pod, deployment, claim(corev1.ReadWriteOnce), nil)).To(ContainSubstring("data"))
	g.Expect(drain.NotSurgeable(pod, deployment, nil, service(pod.Labels))).To(ContainSubstring("pod-template-hash"))
	g.Expect(drain.NotSurgeable(pod, recreate, nil, nil)).To(ContainSubstring("Recreate"))
	for maxSurge, want := range map[string]types.GomegaMatcher{"0": ContainSubstring("maxSurge 0"), "0%": ContainSubstring("maxSurge 0%"), "1%": BeEmpty(), "1": BeEmpty()} {
		rolling := deployment.DeepCopy()
		rolling.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.Parse(maxSurge))}
		g.Expect(drain.NotSurgeable(pod, rolling, nil, nil)).To(want)
	}
	g.Expect(drain.NotSurgeable(disk, deployment, nil, nil)).To(ContainSubstring("lun"))
}

func TestOnePodOfAReplicaSetIsSurged(t *testing.T) {
	g, n := NewWithT(t), newNode(surging, newPod("web", "0"), newPod("web", "1"), newPod("web", "2"))
	g.Expect(n.plan().Steps).To(ConsistOf(step(drain.OpSurge, "web-0"), step(drain.OpEvict, "web-1"), step(drain.OpEvict, "web-2")))
	n.Pods[2] = surged(n.Pods[2])
	g.Expect(n.plan().Steps).To(ConsistOf(step(drain.OpEvict, "web-0"), step(drain.OpEvict, "web-1")))
}

func TestASurgedPodDoesNotWaitForAReplacementThatItKeepsOut(t *testing.T) {
	apart := func(key, app string) podEdit {
		return func(p *corev1.Pod) {
			p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: selecting("app", app)}},
			}}
		}
	}
	spread := func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selecting("app", "web")}}
	}
	refused := func(message string, edit podEdit) []*corev1.Pod {
		return []*corev1.Pod{newPod("web", "1", pending, edit, func(p *corev1.Pod) {
			p.Spec.NodeName, p.Status.Conditions = "", []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: message}}
		})}
	}
	overQuota := deployment.DeepCopy()
	overQuota.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: `pods "web-1" is forbidden: exceeded quota: pods`}}
	const repelled = "1 node(s) didn't match pod anti-affinity rules"
	for name, tc := range map[string]struct {
		view   drain.Replacements
		evicts bool
	}{
		"from its zone":      {drain.Replacements{Deployment: deployment, Pods: refused(repelled, apart("zone", "web"))}, true},
		"by its spread":      {drain.Replacements{Deployment: deployment, Pods: refused("1 node(s) didn't match pod topology spread constraints", spread)}, true},
		"by a quota":         {drain.Replacements{Deployment: overQuota}, true},
		"only from its node": {drain.Replacements{Deployment: deployment, Pods: refused(repelled, apart(corev1.LabelHostname, "web"))}, false},
		"by other pods":      {drain.Replacements{Deployment: deployment, Pods: refused(repelled, apart("zone", "db"))}, false},
		"for lack of room":   {drain.Replacements{Deployment: deployment, Pods: refused("1 Insufficient cpu", apart("zone", "web"))}, false},
	} {
		g, n := NewWithT(t), newNode(surging, surged(newPod("web", "0"))).after(5*time.Second)
		n.Replacements = map[apitypes.UID]*drain.Replacements{"web-0": &tc.view}
		g.Expect(len(n.plan().Steps) == 1).To(Equal(tc.evicts), name)
	}
}

func TestAMachineIsNotDrainedWhileClusterAPIWouldWait(t *testing.T) {
	forMachine := func(pod *corev1.Pod) *node {
		n := newNode(defaults, pod)
		n.Terms.ForMachine, n.Classifier.ForMachine = true, true
		return n
	}
	g, n := NewWithT(t), forMachine(newPod("db", "0", stopping(epoch.Add(-time.Minute), time.Hour)))
	g.Expect(n.plan().Steps).To(BeEmpty(), "a live kubelet gives the pod its grace period")
	n.Classifier.Unreachable = true
	g.Expect(n.answer(drain.Done)).To(ConsistOf(And(step(drain.OpShorten, "db-0"), HaveField("Grace", HaveValue(BeEquivalentTo(1))))))
	g.Expect(n.plan()).To(And(HaveField("Steps", BeEmpty()), HaveField("Counts.Remaining", int32(1))))
	stopping(epoch.Add(-time.Second), time.Second)(n.Pods[0])
	g.Expect(n.after(time.Second).plan()).To(And(HaveField("Counts.Remaining", int32(1)), HaveField("Wake", epoch.Add(2*time.Second))))
	g.Expect(n.after(time.Second).plan()).To(And(HaveField("Counts.Remaining", int32(0)), HaveField("Abandoned", HaveLen(1))))

	for _, pod := range []*corev1.Pod{newPod("old", "0", finished, finalized), newPod("agent", "0", ownedBy("apps.kruise.io/v1alpha1", "DaemonSet", "x"))} {
		n = forMachine(pod)
		g.Expect(n.answer(drain.Denied)).To(HaveLen(1), pod.Name)
		g.Expect(n.plan().Counts.Remaining).To(BeEquivalentTo(1), pod.Name)
	}
}
