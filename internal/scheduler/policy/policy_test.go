package policy

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

type labelMap = map[string]v1alpha1.LabelValue

func selecting(name string, labels labelMap) v1alpha1.MaintenancePolicy {
	return v1alpha1.MaintenancePolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.MaintenancePolicySpec{ClusterSelector: v1alpha1.LabelSelector{MatchLabels: labels}},
	}
}

func withVariable(value string) *clusterv1.Cluster {
	cluster := &clusterv1.Cluster{}
	cluster.Spec.Topology.Variables = []clusterv1.ClusterVariable{{Name: v1alpha1.VariableName, Value: apiextensionsv1.JSON{Raw: []byte(value)}}}
	return cluster
}

func TestWhichPoliciesApply(t *testing.T) {
	g := NewWithT(t)
	cluster := withVariable(`{"policy":{}}`)
	cluster.Labels = map[string]string{"env": "prod"}
	elsewhere := selecting("elsewhere", nil)
	elsewhere.Namespace, elsewhere.Spec.NamespaceSelector = "fleet", &v1alpha1.LabelSelector{}
	set := For(cluster, []v1alpha1.MaintenancePolicy{
		selecting("prod", labelMap{"env": "prod"}), selecting("test", labelMap{"env": "test"}), selecting("all", nil), elsewhere,
		selecting("broken-prod", labelMap{"env": "prod", "a b": "c"}), selecting("broken-test", labelMap{"env": "test", "a b": "c"}),
	})
	g.Expect(set.Names()).To(Equal([]string{"all", "broken-prod", "fleet/elsewhere", "prod", VariablePolicy}))
	g.Expect(set.Problem()).To(HavePrefix("MaintenancePolicy broken-prod is invalid: clusterSelector"))
}

func TestPastTheLimitOfPoliciesAClusterIsHeldAndNotDrained(t *testing.T) {
	g := NewWithT(t)
	cluster := &clusterv1.Cluster{}
	policies := []v1alpha1.MaintenancePolicy{selecting("another-cluster's", labelMap{"env": "test"})}
	for i := range MaxPolicies {
		policies = append(policies, selecting(fmt.Sprintf("p%03d", i), nil))
	}
	g.Expect(For(cluster, policies).Problem()).To(BeEmpty())
	g.Expect(For(cluster, policies).Budgets()).To(BeEmpty())

	policies = append(policies, selecting("surplus", nil))
	set := For(cluster, policies).Enforced()
	g.Expect(set.Problem()).To(HavePrefix("MaintenancePolicy surplus is not read, because over 100 policies"))
	g.Expect(set.Budgets()).To(ConsistOf(HaveField("MaxDraining.IntVal", BeZero())))

	policies[len(policies)-1].Spec.Mode = v1alpha1.ModeObserve
	g.Expect(For(cluster, policies).Enforced().Problem()).To(BeEmpty())
}

func TestTheVariable(t *testing.T) {
	g := NewWithT(t)
	for _, value := range []string{`{}`, `null`, `"someone else's"`, `{"policy":null}`, `{"gracefulShutdown":{}}`} {
		g.Expect(For(withVariable(value), nil)).To(BeEmpty(), value)
	}
	g.Expect(For(withVariable(`{"policy":{"budgets":[{"maxDraining":2}]}}`), nil).Budgets()).To(HaveLen(1))
	g.Expect(For(withVariable(`{"policy":{"budgets":7}}`), nil).Problem()).To(ContainSubstring("variable drydock is invalid"))
}

func TestTheMostCautiousWins(t *testing.T) {
	g := NewWithT(t)
	lax := v1alpha1.MaintenanceRules{
		IgnoredSources: []string{"a", "b"},
		Rollout:        v1alpha1.RolloutRules{OutdatedNodes: v1alpha1.OutdatedIgnore, DuringMaintenance: v1alpha1.DuringMaintenanceProceed},
		Drain:          v1alpha1.DrainOptions{Timeout: "5m", OnTimeout: v1alpha1.TimeoutForce, GracePeriod: "10s", Jobs: v1alpha1.JobsEvict},
	}
	strict := v1alpha1.MaintenanceRules{
		IgnoredSources: []string{"a"},
		Rollout:        v1alpha1.RolloutRules{OutdatedNodes: v1alpha1.OutdatedNoSchedule},
		Drain:          v1alpha1.DrainOptions{Timeout: "1h", OnTimeout: v1alpha1.TimeoutGiveUp, Jobs: v1alpha1.JobsWait, BarePods: v1alpha1.LossBlock},
	}
	g.Expect(Set{}.OutdatedEffect()).To(Equal(corev1.TaintEffectPreferNoSchedule))
	g.Expect(Set{}.Ignores("a")).To(BeFalse())
	g.Expect(setOf(lax).OutdatedEffect()).To(BeEmpty())
	g.Expect(setOf(lax).ProceedsDuringMaintenance()).To(BeTrue())
	g.Expect(setOf(lax, v1alpha1.MaintenanceRules{}).OutdatedEffect()).To(Equal(corev1.TaintEffectPreferNoSchedule))

	for _, both := range []Set{setOf(lax, strict), setOf(strict, lax)} {
		g.Expect(both.OutdatedEffect()).To(Equal(corev1.TaintEffectNoSchedule))
		g.Expect(both.ProceedsDuringMaintenance()).To(BeFalse())
		g.Expect([]bool{both.Ignores("a"), both.Ignores("b")}).To(Equal([]bool{true, false}))
		g.Expect(both.DrainOptions(v1alpha1.DrainOptions{BarePods: v1alpha1.LossEvict})).To(Equal(v1alpha1.DrainOptions{
			Timeout: "1h", OnTimeout: v1alpha1.TimeoutGiveUp, GracePeriod: "10s", Jobs: v1alpha1.JobsWait, BarePods: v1alpha1.LossEvict,
		}))
	}
	none := v1alpha1.MaintenanceRules{Drain: v1alpha1.DrainOptions{Timeout: "0s"}}
	g.Expect(setOf(lax, none).DrainOptions(v1alpha1.DrainOptions{}).Timeout).To(BeEquivalentTo("0s"))
}

func FuzzVariable(f *testing.F) {
	f.Add(`{"policy":{"budgets":[{"maxDraining":"10%"}],"freezes":[{"from":"2027-01-01T00:00:00Z"}]}}`)
	f.Fuzz(func(t *testing.T, value string) {
		if set := For(withVariable(value), nil); len(set) > 1 || len(set) == 1 && set[0].Name != VariablePolicy {
			t.Errorf("the variable gave the policies %v", set.Names())
		}
	})
}
