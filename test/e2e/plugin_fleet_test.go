package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("A fleet with kubectl drydock", Ordered, ContinueOnFailure, Label("plugin"), func() {
	var (
		scenario         *lab.Scenario
		staging, prod    *lab.Cluster
		viewer, operator pluginUser
	)
	say := func(ctx context.Context, args ...string) AsyncAssertion {
		return Eventually(ctx, func(ctx context.Context) string { return viewer.run(ctx, 0, args...) })
	}
	env := func(name string) v1alpha1.LabelSelector {
		return v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"env": v1alpha1.LabelValue(name)}}
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "waves-plugin")
		viewer, operator = newPluginUser(ctx, scenario, "viewer", false), newPluginUser(ctx, scenario, "operator", false)
		create := func(name string) *lab.Cluster {
			return must(scenario.CreateCluster(ctx, lab.ClusterSpec{Name: name, Labels: map[string]string{"env": name}, Groups: []lab.Group{{Name: "a", Replicas: 1}}}))
		}
		staging, prod = create("staging"), create("prod")
		Expect(staging.WaitSettled(ctx)).To(Succeed())
		Expect(prod.WaitSettled(ctx)).To(Succeed())
		first := &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("first"), Spec: v1alpha1.MaintenancePolicySpec{ClusterSelector: env("staging")}}
		first.Spec.Checks = []v1alpha1.Check{{Name: "smoke", Objects: &v1alpha1.ObjectsCheck{
			APIVersion: "v1", Kind: "ConfigMap", Namespace: staging.Namespace, Name: "smoke", Expression: `self.data.result == "ok"`,
		}}}
		second := &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("second"), Spec: v1alpha1.MaintenancePolicySpec{ClusterSelector: env("prod")}}
		second.Spec.Rollout.After = &v1alpha1.Wave{ClusterSelector: env("staging")}
		Expect(scenario.Client.Create(ctx, first)).To(Succeed())
		Expect(scenario.Client.Create(ctx, second)).To(Succeed())
		must(staging.Kubectl(ctx, "create", "configmap", "smoke", "--from-literal=result=bad"))
		say(ctx, "status", "--no-headers").Should(MatchRegexp(`^staging +Allowed +1 +%[1]s .*\nprod +Allowed +2 +%[1]s `, lab.Version))
	})

	It("has kubectl's habits", func(ctx context.Context) {
		name := strings.TrimSpace(viewer.run(ctx, 0, "status", "-l", "env=prod", "-o", "name"))
		Expect(scenario.Kubectl(ctx, "get", name, "--output=name")).To(Equal(name + "\n"))
		Expect(viewer.run(ctx, 0, "status", name, "staging")).To(MatchRegexp(`(?s)Cluster: +\S+/prod.*Cluster: +\S+/staging`))
		Expect(viewer.run(ctx, 0, "status", "-o", "wide")).To(MatchRegexp(`POLICIES\n.*first\n.*second\n`))
		Expect(viewer.run(ctx, 0, "status", "-c", "prod", "-o", "jsonpath={.items[0].status.policies[0]}")).To(Equal("second"))
		Expect(viewer.run(ctx, 0, "why", "cluster", "prod", "staging", "-o", "name")).To(Equal("cluster/prod\ncluster/staging\n"))
		Expect(viewer.run(ctx, 0, "why", "-c", "prod", "-v", "6")).To(pluginSays("Cluster prod: ", "/clustermaintenances"))
		Expect(viewer.run(ctx, 0, "why", "md", "-o", "name")).To(MatchRegexp(`^machinedeployment/prod-\S+\nmachinedeployment/staging-\S+\n$`))
		Expect(viewer.run(ctx, 1, "why", "-l", "env=none")).To(ContainSubstring("not found"))
		Expect(operator.run(ctx, 1, "hold", "prod", "mistyped")).To(ContainSubstring(`"mistyped" not found`))
		Expect(prod.Get(ctx)).NotTo(HaveField("Annotations", HaveKey(v1alpha1.HoldAnnotation)))
	})

	It("shows a second person the first one's hold, and leaves Events", func(ctx context.Context) {
		operator.run(ctx, 0, "hold", "-c", "prod", "--reason", "incident")
		refusal := operator.run(ctx, 1, "hold", "prod", "--reason", "audit")
		Expect(refusal).To(pluginSays("held already (incident)", "--overwrite"))
		Expect(operator.run(ctx, 1, "hold", "-l", "env", "--reason", "audit")).To(pluginSays("cluster/staging held", "1 of 2 left unchanged: cluster/prod"))
		Expect(prod.Get(ctx)).To(HaveField("Annotations", HaveKeyWithValue(v1alpha1.HoldAnnotation, "incident")))
		operator.paste(ctx, refusal, "--overwrite")
		operator.run(ctx, 0, "override", "prod", "--for", "1h", "--reason", "hotfix")
		operator.run(ctx, 0, "override", "prod", "--for", "0")
		Expect(scenario.Kubectl(ctx, "events", "--for", "cluster/prod")).To(pluginSays(
			"Held: incident (by "+scenario.Namespace+"-operator)", "Held: incident; audit", "Holds lifted until", "hotfix", "OverrideEnded"))

		operator.run(ctx, 0, "drain", must(prod.NodeNames(ctx))[0], "--name", "disk")
		released := operator.run(ctx, 0, "release", "prod", "staging")
		Expect(released).To(MatchRegexp(`^cluster/prod released.*incident; audit.*\nIt is still held:\n +Maintenance: .*disk.*\n.*why cluster/prod.*\ncluster/staging released.*\n$`))
		operator.run(ctx, 0, "complete", "disk", "-c", "prod")
	})

	It("follows a wait into the earlier wave, watches the fleet roll, and reads the record", func(ctx context.Context) {
		log := viewer.start("status", "--watch")
		screen, _ := viewer.atTerminal("status", "--watch")
		Eventually(ctx, log).Should(gbytes.Say("CLUSTER"))
		Expect(prod.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Expect(staging.Upgrade(ctx, lab.NextVersion)).To(Succeed())

		say(ctx, "status").Should(MatchRegexp(`staging +Held \(CheckFailed\) +1 +%s→%s +Pending .*check smoke\nprod +Held \(WaitingForWave\) +2 .*staging`, lab.Version, lab.NextVersion))
		Expect(viewer.run(ctx, 0, "why", "prod")).To(MatchRegexp(`(?s)^Cluster prod: .*Cluster staging: .*Check smoke: has failed.*ConfigMap`))
		Expect(viewer.run(ctx, 0, "why", "md/"+must(prod.MachineDeployment(ctx, "a")).Name)).To(pluginSays("has not reached it", "Check smoke"))
		say(ctx, "history", "prod").Should(MatchRegexp(`(?s)rollout \S+ +Pending.*WaitingForWave from`))
		Eventually(ctx, log).Should(gbytes.Say(`prod +Held \(WaitingForWave\)`))

		staging.PauseProvider(true)
		must(staging.Kubectl(ctx, "patch", "configmap", "smoke", "--patch", `{"data":{"result":"ok"}}`))
		Eventually(ctx, screen).Should(gbytes.Say(`staging .*░ 0/1`))
		staging.PauseProvider(false)
		Eventually(ctx, log).Should(gbytes.Say(`prod +Allowed +2 +%s +- `, lab.NextVersion))
		Expect(strings.Count(pluginExit(ctx, log.Interrupt(), 0), "CLUSTER")).To(Equal(1))

		var history struct {
			Items []struct {
				Cluster string
				v1alpha1.HistoryEntry
			}
		}
		Expect(json.Unmarshal([]byte(viewer.run(ctx, 0, "history", "--since", "24h", "-o", "json")), &history)).To(Succeed())
		rollout := func(cluster string) OmegaMatcher {
			return And(HaveField("Cluster", cluster), HaveField("ToVersion", lab.NextVersion), HaveField("NodeCount", int32(1)), HaveField("EndedAt", Not(BeNil())))
		}
		Expect(history.Items).To(HaveExactElements(HaveField("Name", "disk"), rollout("staging"), rollout("prod")))
	})

	It("follows a fleet-wide policy only as far as the user's own rights go", func(ctx context.Context) {
		By("the report that a drydock for all namespaces would write, which a shared lab cannot have")
		tenant := newBareScenario(ctx, "waves-tenant")
		shop := must(tenant.CreateCluster(ctx, lab.ClusterSpec{Name: "shop"}))
		fleet := newBareScenario(ctx, "waves-fleet")
		order := &v1alpha1.MaintenancePolicy{ObjectMeta: fleet.Meta("order"), Spec: v1alpha1.MaintenancePolicySpec{NamespaceSelector: &v1alpha1.LabelSelector{}}}
		order.Spec.Rollout.After = &v1alpha1.Wave{ClusterSelector: env("staging")}
		Expect(fleet.Client.Create(ctx, order)).To(Succeed())
		order.Status = v1alpha1.MaintenancePolicyStatus{Wave: 2, EarlierClusters: []string{staging.Key().String()}}
		Expect(fleet.Client.Status().Update(ctx, order)).To(Succeed())
		report, name := &v1alpha1.ClusterMaintenance{ObjectMeta: tenant.Meta(shop.Name)}, fmt.Sprintf("%s/%s", order.Namespace, order.Name)
		Expect(tenant.Client.Create(ctx, report)).To(Succeed())
		report.Status = v1alpha1.ClusterMaintenanceStatus{
			Policies: []string{name}, Holds: []v1alpha1.Hold{{Reason: v1alpha1.WaitingForWaveReason, Name: name, Message: "a cluster of another namespace"}},
			Conditions: []metav1.Condition{{
				Type: v1alpha1.RolloutHeldCondition, Status: metav1.ConditionTrue, Reason: v1alpha1.WaitingForWaveReason,
				ObservedGeneration: report.Generation, LastTransitionTime: metav1.Now(),
			}},
		}
		Expect(tenant.Client.Status().Update(ctx, report)).To(Succeed())

		everywhere, confined := newPluginUser(ctx, tenant, "viewer", true), newPluginUser(ctx, tenant, "operator", false)
		Expect(everywhere.run(ctx, 0, "why", "shop")).To(ContainSubstring("Cluster " + staging.Key().String()))
		Expect(everywhere.run(ctx, 0, "status")).To(MatchRegexp(`shop +Held \(WaitingForWave\) +2 `))
		Expect(confined.run(ctx, 0, "why", "shop")).To(And(ContainSubstring("may not read the fleet-wide policy "+name), Not(ContainSubstring("staging"))))
		Expect(confined.run(ctx, 0, "hold", "shop")).To(ContainSubstring("cluster/shop held"), "a fleet-wide policy manages it")
	})
})
