package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("200 NodeMaintenances for the same three nodes", Label("maintenance", "long"), func() {
	It("are each served or say what they wait behind, and can all be deleted", func(ctx context.Context) {
		const all, served = 200, v1alpha1.MaxMaintenancesPerNode
		scenario := newScenario(ctx, "crowd")
		cluster := must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 3}}}))
		nodes, namespace := must(cluster.NodeNames(ctx, "a")), client.InNamespace(scenario.Namespace)
		for i := range all {
			Expect(scenario.Client.Create(ctx, &v1alpha1.NodeMaintenance{
				ObjectMeta: scenario.Meta(fmt.Sprintf("m%03d", i)),
				Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: cluster.Name, NodeNames: nodes, Stage: v1alpha1.StageDrain},
			})).To(Succeed())
		}
		var list v1alpha1.NodeMaintenanceList
		states := func(ctx context.Context) (map[string]int, error) {
			counts, err := map[string]int{}, scenario.Client.List(ctx, &list, namespace)
			for _, m := range list.Items {
				if c := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.BlockedCondition); c != nil {
					counts[string(m.Status.Phase)+" "+c.Reason]++
				}
			}
			return counts, err
		}
		Eventually(ctx, states).WithPolling(time.Second).Should(Equal(map[string]int{"Drained NotBlocked": served, "Pending TooManyRequests": all - served}))
		Eventually(ctx, fetch(scenario.Client, &v1alpha1.ClusterMaintenance{ObjectMeta: scenario.Meta(cluster.Name)})).
			Should(haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionTrue, withMessage("and 197 more")))

		By("giving the room of one that ends to one that waits")
		drained := slices.IndexFunc(list.Items, func(m v1alpha1.NodeMaintenance) bool { return m.Status.Phase == v1alpha1.MaintenanceDrained })
		Expect(scenario.Client.Delete(ctx, &list.Items[drained])).To(Succeed())
		Eventually(ctx, states).WithPolling(time.Second).Should(Equal(map[string]int{"Drained NotBlocked": served, "Pending TooManyRequests": all - served - 1}))

		// One by one, as kubectl delete --all does: the API server gives a whole collection only a minute.
		for i := range list.Items {
			Expect(scenario.Client.Delete(ctx, &list.Items[i])).To(Succeed())
		}
		Eventually(ctx, states).WithPolling(time.Second).Should(BeEmpty())
		Eventually(ctx, cluster.Nodes).ShouldNot(ContainElement(beCordoned()))
	})
})
