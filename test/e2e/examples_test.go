package e2e_test

import (
	"context"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("The files in config/examples", Label("manual"), func() {
	It("are accepted by drydock: each policy is valid and selects a cluster, and each maintenance has a plan", func(ctx context.Context) {
		scenario := newScenario(ctx, "examples")
		must(scenario.CreateCluster(ctx, lab.ClusterSpec{Name: "staging", Labels: map[string]string{"env": "staging"}}))
		must(scenario.NewCluster(ctx, lab.ClusterSpec{Labels: map[string]string{"env": "prod"}, Groups: []lab.Group{{Name: "db", Zone: "zone-a", Replicas: 2}}}))
		must(scenario.Kubectl(ctx, "create", "--validate=strict", "--filename", filepath.Join(theLab.Root, "config", "examples")))

		Eventually(ctx, func(g Gomega, ctx context.Context) {
			var policies v1alpha1.MaintenancePolicyList
			g.Expect(scenario.Client.List(ctx, &policies, client.InNamespace(scenario.Namespace))).To(Succeed())
			g.Expect(policies.Items).To(HaveEach(And(haveCondition(v1alpha1.ValidCondition, metav1.ConditionTrue), HaveField("Status.Clusters", HaveLen(1)))))

			var maintenances v1alpha1.NodeMaintenanceList
			g.Expect(scenario.Client.List(ctx, &maintenances, client.InNamespace(scenario.Namespace))).To(Succeed())
			g.Expect(maintenances.Items).To(HaveEach(And(
				HaveField("Spec.Stage", v1alpha1.StageIdle), // Whoever applies the whole folder loses no node.
				haveCondition(v1alpha1.PlannedCondition, metav1.ConditionTrue), HaveField("Status.Nodes", HaveLen(2)))))
		}).Should(Succeed())
	})
})
