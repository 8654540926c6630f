package drain_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

func TestAnOperatorHasItsTimeBeforeADrainIsBlocked(t *testing.T) {
	const (
		never, waiting = v1alpha1.BlockerBudgetNeverAllows, v1alpha1.BlockerWaitingForOperator
		short, long    = 40 * time.Second, 10 * time.Minute
	)
	type pdbs = []*policyv1.PodDisruptionBudget
	zero, postgres := pdbs{newPDB("db", 0, 1, 1)}, ownedBy("postgresql.cnpg.io/v1", "Cluster", "db")
	owned := newPDB("db", 0, 1, 1, func(b *policyv1.PodDisruptionBudget) {
		b.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Database", Name: "db"}}
	})
	second := newPDB("db", 1, 1, 1, func(b *policyv1.PodDisruptionBudget) { b.Name = "second" })
	for name, tc := range map[string]struct {
		pod         *corev1.Pod
		pdbs        pdbs
		answer      drain.Result
		first, then v1alpha1.BlockerCause
		time        time.Duration
	}{
		"no sign of an operator":  {newPod("db", "0"), zero, drain.NoRoom, never, never, short},
		"a custom controller":     {newPod("db", "0", postgres), zero, drain.NoRoom, waiting, never, long},
		"a budget with an owner":  {newPod("db", "0"), pdbs{owned}, drain.NoRoom, waiting, never, long},
		"Zalando's label":         {newPod("db", "0", labelled("spilo-role", "master")), zero, drain.NoRoom, waiting, never, long},
		"unready":                 {newPod("db", "0", unready), pdbs{newPDB("db", 0, 0, 1)}, drain.Denied, v1alpha1.BlockerUnreadyPod, v1alpha1.BlockerUnreadyPod, short},
		"a budget without pods":   {newPod("db", "0", postgres), pdbs{newPDB("db", 0, 0, 0)}, drain.NoRoom, waiting, v1alpha1.BlockerBudgetUnknown, long},
		"two budgets":             {newPod("db", "0"), pdbs{zero[0], second}, drain.Failed, v1alpha1.BlockerMultipleBudgets, v1alpha1.BlockerMultipleBudgets, short},
		"a webhook and no budget": {newPod("db", "0", ownedBy("core.strimzi.io/v1beta2", "StrimziPodSet", "db")), nil, drain.Denied, waiting, v1alpha1.BlockerEvictionDenied, long},
	} {
		t.Run(name, func(t *testing.T) {
			g, n := NewWithT(t), newNode(defaults, tc.pod).under(tc.pdbs...)
			g.Expect(n.answer(tc.answer)).To(ConsistOf(step(drain.OpEvict, "db-0")))
			g.Expect(n.after(tc.time - time.Second).plan().Blockers).To(ConsistOf(And(blocker(tc.first, drain.Slow), HaveField("WaitUntil.Time", epoch.Add(tc.time)))))
			g.Expect(n.after(time.Second).plan().Blockers).To(ConsistOf(And(blocker(tc.then, drain.Persistent), HaveField("WaitUntil", BeNil()))))

			if tc.pdbs != nil {
				predicted := n.Classifier.Predict(tc.pod, n.Budgets, false, epoch)
				g.Expect(predicted).To(And(HaveField("Blocker.Cause", tc.first), HaveField("Permanent", tc.first != waiting)))
			}
		})
	}
}

func TestARestartGivesAnOperatorNoMoreTime(t *testing.T) {
	g, n := NewWithT(t), newNode(defaults, newPod("db", "0")).under(newPDB("db", 0, 1, 1))
	restart := func() {
		b := n.plan().Blockers[0]
		status := &v1alpha1.NodeDrainStatus{Blockers: []v1alpha1.Blocker{b.Blocker}}
		if b.Severity == drain.Persistent {
			status.Conditions = []metav1.Condition{{Type: v1alpha1.BlockedCondition, Status: metav1.ConditionTrue}}
		}
		n.History = &drain.History{}
		n.History.See(n.Pods, n.Now)
		n.History.Recall(status, n.Pods, n.Now)
		n.answer(drain.NoRoom)
	}
	n.answer(drain.NoRoom)
	n.after(30 * time.Second)
	restart()
	g.Expect(n.plan().Blockers).To(ConsistOf(HaveField("WaitUntil.Time", epoch.Add(40*time.Second))))
	n.after(10 * time.Second)
	restart()
	g.Expect(n.plan().Blockers).To(ConsistOf(HaveField("Severity", drain.Persistent)))
}
