package drain_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

func TestPredictExplainsBudgets(t *testing.T) {
	type pdbs = []*policyv1.PodDisruptionBudget
	withSelector := func(s *metav1.LabelSelector) func(*policyv1.PodDisruptionBudget) {
		return func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector = s }
	}
	for name, tc := range map[string]struct {
		pod   *corev1.Pod
		pdbs  pdbs
		cause v1alpha1.BlockerCause
		says  string
	}{
		"room":       {pod: newPod("web", "0"), pdbs: pdbs{newPDB("web", 1, 3, 3)}},
		"not now":    {newPod("web", "0"), pdbs{newPDB("web", 1, 2, 3)}, v1alpha1.BlockerBudgetExhausted, "shop/web allows no disruption for now (2 of 3 healthy, maxUnavailable 1)"},
		"never":      {newPod("web", "0"), pdbs{newPDB("web", 0, 3, 3)}, v1alpha1.BlockerBudgetNeverAllows, "shop/web can never allow"},
		"never, one": {newPod("web", "0"), pdbs{newPDB("web", 0, 1, 1)}, v1alpha1.BlockerBudgetNeverAllows, "singleReplicas: Surge"},
		"two, one of them for the whole namespace": {
			newPod("web", "0"), pdbs{newPDB("web", 1, 3, 3), newPDB("all", 1, 3, 3, withSelector(&metav1.LabelSelector{}))}, v1alpha1.BlockerMultipleBudgets, "shop/all, shop/web",
		},
		"no selector selects nothing": {pod: newPod("web", "0"), pdbs: pdbs{newPDB("web", 0, 3, 3, withSelector(nil))}},
		"another namespace":           {pod: newPod("web", "0"), pdbs: pdbs{newPDB("web", 0, 3, 3, func(b *policyv1.PodDisruptionBudget) { b.Namespace = "other" })}},
		"all unready":                 {newPod("web", "0", unready), pdbs{newPDB("web", 1, 0, 2)}, v1alpha1.BlockerUnreadyPod, "unhealthyPodEvictionPolicy"},
		"unready, and enough healthy": {pod: newPod("web", "0", unready), pdbs: pdbs{newPDB("web", 1, 2, 3)}},
		"unready under AlwaysAllow": {pod: newPod("web", "0", unready), pdbs: pdbs{newPDB("web", 1, 0, 2, func(b *policyv1.PodDisruptionBudget) {
			b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		})}},
		"pending":       {pod: newPod("web", "0", pending), pdbs: pdbs{newPDB("web", 0, 0, 2)}},
		"stale status":  {newPod("web", "0"), pdbs{newPDB("web", 1, 3, 3, func(b *policyv1.PodDisruptionBudget) { b.Generation++ })}, v1alpha1.BlockerBudgetUnknown, "kube-controller-manager"},
		"no controller": {newPod("web", "0", bare), pdbs{newPDB("web", 1, 0, 0)}, v1alpha1.BlockerBudgetUnknown, "expects no pods"},
		"sync failed": {newPod("web", "0"), pdbs{newPDB("web", 0, 3, 3, func(b *policyv1.PodDisruptionBudget) {
			b.Status.Conditions[0].Reason, b.Status.Conditions[0].Message = policyv1.SyncFailedReason, "no scale\x1b[2J"
		})}, v1alpha1.BlockerBudgetUnknown, `no scale\x1b[2J`},
		"a finalizer": {newPod("web", "0", finalized, stopping(epoch.Add(-time.Hour), time.Minute)), nil, v1alpha1.BlockerFinalizer, "example.com/keep"},
		"stopping":    {pod: newPod("web", "0", finalized, stopping(epoch.Add(-time.Minute), time.Hour))},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			blocker := (&drain.Classifier{Options: v1alpha1.DrainOptions{BarePods: v1alpha1.LossEvict}}).Predict(tc.pod, drain.NewBudgets(tc.pdbs...), false, epoch).Blocker
			if tc.cause == "" {
				g.Expect(blocker).To(BeNil())
				return
			}
			g.Expect(blocker).To(HaveField("Cause", tc.cause))
			g.Expect(drain.Describe(*blocker)).To(And(HavePrefix("pod shop/web-0: "), ContainSubstring(tc.says)))
		})
	}
}

func TestPredictLetsASurgedPodPastItsBudget(t *testing.T) {
	g := NewWithT(t)
	c := drain.Classifier{Options: v1alpha1.DrainOptions{SingleReplicas: v1alpha1.SingleReplicasSurge}}
	budgets := drain.NewBudgets(newPDB("web", 0, 1, 1))
	g.Expect(c.Predict(newPod("web", "0"), budgets, true, epoch)).To(Equal(drain.Prediction{Fate: drain.Fate{Treatment: drain.Evict}, Surged: true}))
	g.Expect(c.Predict(newPod("web", "0"), budgets, false, epoch).Blocker).NotTo(BeNil())
}

func TestTheCommandThatLetsAPodGoIsNeverCutOff(t *testing.T) {
	pod := newPod("cache", "0", emptyDir("socket", "Memory"), emptyDir("data", ""))
	pod.Namespace, pod.Name = strings.Repeat("n", 63), strings.Repeat("p", 253)
	NewWithT(t).Expect(new(drain.Classifier).Predict(pod, drain.NewBudgets(), false, epoch).Blocker).To(And(
		HaveField("Message", ContainSubstring("volumes (data)")),
		HaveField("Remedy", HaveSuffix("-n %s pod %s %s=true", pod.Namespace, pod.Name, drain.SafeToEvictAnnotation)),
	))
}
