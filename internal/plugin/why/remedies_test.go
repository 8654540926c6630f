package why

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestRemediesAreCommands(t *testing.T) {
	const (
		in    = "workload prod -- "
		patch = "!" + in + "patch poddisruptionbudgets.policy db --type=merge -p "
	)
	type budget = v1alpha1.BlockingBudget
	for name, tc := range map[string]struct {
		cause  v1alpha1.BlockerCause
		budget budget
		ways   []string
	}{
		"a budget that needs more pods than there are": {v1alpha1.BlockerBudgetNeverAllows, budget{Name: "db", Pods: 2, MinAvailable: 3, Workload: "statefulset/db"}, []string{
			in + "scale statefulset/db --current-replicas=2 --replicas=4 -n shop", patch + `'{"spec":{"minAvailable":1}}' -n shop`,
		}},
		"the same, for pods that nothing scales": {v1alpha1.BlockerBudgetNeverAllows, budget{Name: "db", Pods: 1, MinAvailable: 1}, []string{
			patch + `'{"spec":{"minAvailable":0}}' -n shop`,
		}},
		"a budget that no replica satisfies": {v1alpha1.BlockerBudgetNeverAllows, budget{Name: "db", Pods: 3, Workload: "statefulset/db"}, []string{
			patch + `'{"spec":{"minAvailable":null,"maxUnavailable":1}}' -n shop`,
		}},
		"an unready pod": {v1alpha1.BlockerUnreadyPod, budget{Name: "db"}, []string{
			in + "describe pod db-0 -n shop", patch + `'{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}' -n shop`,
		}},
		"a name that a shell would act on": {v1alpha1.BlockerMultipleBudgets, budget{Name: "it's $(this); that"}, []string{
			in + `edit poddisruptionbudgets.policy 'it'\''s $(this); that' -n shop`,
		}},
		"a cause of a later release": {"Later", budget{}, []string{in + "describe pod db-0 -n shop"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			_, ways := explain(g, "node/a", blockedBy(v1alpha1.Blocker{Pod: "shop/db-0", Cause: tc.cause, Remedy: "mend it", Budget: tc.budget}))
			g.Expect(ways).To(Equal(tc.ways))
		})
	}
}
