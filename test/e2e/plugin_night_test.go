package e2e_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

var _ = Describe("A night's work with kubectl drydock", Ordered, ContinueOnFailure, Label("plugin"), func() {
	var (
		scenario *lab.Scenario
		cluster  *lab.Cluster
		operator pluginUser
		policy   *v1alpha1.MaintenancePolicy
		a, b, c  string
	)
	say := func(ctx context.Context, args ...string) AsyncAssertion {
		return Eventually(ctx, func(ctx context.Context) string { return operator.run(ctx, 0, args...) })
	}
	setRules := func(ctx context.Context, rules v1alpha1.MaintenanceRules) {
		GinkgoHelper()
		Expect(lab.Update(ctx, scenario.Client, policy, func(p *v1alpha1.MaintenancePolicy) { p.Spec.MaintenanceRules = rules })).To(Succeed())
		Eventually(ctx, fetch(scenario.Client, policy)).Should(HaveField("Status.ObservedGeneration", policy.Generation))
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "night")
		operator = newPluginUser(ctx, scenario, "operator", false)
		policy = &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("all")}
		Expect(scenario.Client.Create(ctx, policy)).To(Succeed())
		cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 3}}}))
		nodes := must(cluster.NodeNames(ctx))
		a, b, c = nodes[0], nodes[1], nodes[2]
	})

	AfterEach(func(ctx context.Context) {
		must(scenario.Kubectl(ctx, "delete", v1alpha1.OwnSource, "--all"))
		setRules(ctx, v1alpha1.MaintenanceRules{})
		Eventually(ctx, scenario.Kubectl).WithArguments("get", "nodedrains", "--output=name").Should(BeEmpty())
	})

	It("is told of a freeze, of its end and of the steps, by plan and by drain", func(ctx context.Context) {
		end := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
		must(scenario.Kubectl(ctx, "patch", "maintenancepolicy", policy.Name, "--type=merge", "--patch",
			fmt.Sprintf(`{"spec":{"freezes":[{"from":"2020-01-01T00:00:00Z","until":%q,"reason":"launch"}],"budgets":[{"maxDraining":3}]}}`, end)))
		say(ctx, "plan", "-l", "pool=a").Should(pluginSays("Freeze", "launch", "starts by itself at "+end, "in 1 step"))
		Expect(operator.run(ctx, 0, "plan", "-l", "pool=a", "--max-unavailable", "1", "--no-headers")).To(MatchRegexp(`^1 .*\n2 .*\n3 .*\n$`))
		Expect(operator.run(ctx, 0, "drain", a, b, "--max-unavailable", "1", "--wait=false")).To(pluginSays("launch", "starts by itself at "+end, "in 2 steps"))

		say(ctx, "why", "node/"+a).Should(pluginSays("wait: it ends at "+end, "override maintenance/"))
		operator.paste(ctx, operator.run(ctx, 0, "why", "node/"+a), "override maintenance/")
		Eventually(ctx, cluster.Node).WithArguments(a).Should(beCordoned())
	})

	It("is asked before a node is skipped, can put it back, and keeps the result", func(ctx context.Context) {
		drain := operator.start("drain", a, b, c, "--max-unavailable", "1", "--name", "disks")
		Eventually(ctx, drain).Should(gbytes.Say(a + " +Drained"))
		Expect(operator.run(ctx, 0, "status", cluster.Name)).NotTo(ContainSubstring("Blocked"), "waiting for a hand-back is progress")

		screen, keys := operator.atTerminal("done", b)
		Eventually(ctx, screen).Should(gbytes.Say(`has not been drained.*\[y/N\]`))
		must(fmt.Fprintln(keys))
		Eventually(ctx, screen).Should(gbytes.Say("nothing was changed"))
		screen, keys = operator.atTerminal("done", b)
		Eventually(ctx, screen).Should(gbytes.Say(`\[y/N\]`))
		must(fmt.Fprintln(keys, "y"))
		Eventually(ctx, screen).Should(gbytes.Say("skipped"))
		Eventually(ctx, drain).Should(gbytes.Say(b + " +Skipped"))

		operator.paste(ctx, operator.run(ctx, 0, "why", "disks"), "--undo")
		Eventually(ctx, drain).Should(gbytes.Say(b + " +Pending"))
		Expect(operator.run(ctx, 0, "done", c)).To(pluginSays("skipped", "--undo"), "a script is not asked")
		operator.run(ctx, 0, "done", a)
		Expect(operator.paste(ctx, pluginExit(ctx, drain, 0), "drydock complete")).To(ContainSubstring("2 of 3 nodes drained, 1 skipped"))

		say(ctx, "status", cluster.Name).Should(MatchRegexp(`disks +Complete +3 +2 +2 +1 +ended`))
		Expect(operator.run(ctx, 0, "why", "disks")).To(pluginSays("2 of 3 nodes drained, 1 skipped", "Node "+c+": Skipped"))
		say(ctx, "history", "--since", "1h").Should(MatchRegexp(`prod +maintenance/disks +\S+ +\S+ +2 `))
	})

	It("is shown the node that someone else has taken out", func(ctx context.Context) {
		setRules(ctx, v1alpha1.MaintenanceRules{Budgets: []v1alpha1.Budget{{MaxUnavailable: new(intstr.FromInt32(1))}}})
		must(cluster.Kubectl(ctx, "cordon", a))
		DeferCleanup(func(ctx context.Context) { must(cluster.Kubectl(ctx, "uncordon", a)) })
		say(ctx, "plan", b).Should(ContainSubstring("has to wait"))
		operator.run(ctx, 0, "drain", b, "--wait=false")
		say(ctx, "why", "node/"+b).Should(pluginSays("waits for MaxUnavailable", "Node "+a+": holds a slot"))
	})

	It("is shown the knot of a check that misses the node which is out", func(ctx context.Context) {
		setRules(ctx, v1alpha1.MaintenanceRules{Checks: []v1alpha1.Check{{Name: "members", Objects: &v1alpha1.ObjectsCheck{
			APIVersion: "v1", Kind: "Node", Name: a, Expression: "!has(self.spec.unschedulable)",
		}}}})
		drain := operator.start("drain", a, b, "--max-draining", "1", "--name", "knot")
		say(ctx, "why", "node/"+a).Should(ContainSubstring("Drained"))
		say(ctx, "why", "node/"+b).Should(pluginSays("waits for CheckFailed", "Check members", "Node "+a+": is out for this very maintenance"))
		Expect(operator.run(ctx, 0, "why", "knot")).To(pluginSays("Check members", "is out for this very maintenance"))
		operator.paste(ctx, operator.run(ctx, 0, "why", "node/"+b), "drydock done "+a)
		pluginExit(ctx, drain, 0)
	})

	It("announces a reboot for later, and has one that is due end by itself", func(ctx context.Context) {
		Expect(operator.run(ctx, 0, "drain", a, "--at", "2099-03-03 02:00 europe/berlin", "--until", "06:00", "--name", "later", "--reason", "power", "--wait=false")).To(
			pluginSays("Tue 2099-03-03 02:00 CET (+01:00)", "Tue 2099-03-03 06:00 CET", "starts by itself at 2099-03-03T01:00:00Z"))
		say(ctx, "status", cluster.Name).Should(And(MatchRegexp(`Rollouts: +Allowed`), MatchRegexp(`later +Scheduled .*starts 2099-03-03T01:00:00Z`)))
		Expect(operator.run(ctx, 0, "status")).To(ContainSubstring("+1 scheduled"))
		Expect(operator.run(ctx, 0, "plan", a, b)).To(pluginSays("Also scheduled: maintenance/later", "it takes "+a+" too"))
		Expect(operator.run(ctx, 0, "plan", "--name", "later")).To(And(ContainSubstring("2099-03-03T01:00:00Z"), MatchRegexp(`1 +`+a)))
		Expect(operator.run(ctx, 0, "why", "node/"+a)).To(ContainSubstring("NodeMaintenance later: Scheduled"))
		Expect(operator.run(ctx, 1, "done", a)).To(ContainSubstring("only scheduled"))
		Expect(cluster.Node(ctx, a)).NotTo(beCordoned())

		Expect(operator.run(ctx, 0, "drain", b, "--at", "3s", "--until", "1h", "--done-when", "rebooted", "--name", "bios")).To(ContainSubstring("when it has rebooted"))
		Expect(kubelet.Boot(ctx, cluster.Client, b)).To(Succeed())
		say(ctx, "why", "bios").Should(pluginSays("Done; ended at", "1 of 1 node drained"))
		Eventually(ctx, cluster.Node).WithArguments(b).ShouldNot(beCordoned())
	})

	It("exits with 3 when the time runs out before every node has had its turn", func(ctx context.Context) {
		drain := operator.start("drain", a, b, "--max-unavailable", "1", "--until", "1h", "--name", "late")
		Eventually(ctx, drain).Should(gbytes.Say(" Drained"))
		must(scenario.Kubectl(ctx, "patch", v1alpha1.OwnSource, "late", "--type=merge", "--patch",
			fmt.Sprintf(`{"spec":{"schedule":{"until":%q}}}`, time.Now().UTC().Format(time.RFC3339))))
		Expect(operator.paste(ctx, pluginExit(ctx, drain, 3), "drydock why")).To(pluginSays("1 of 2 nodes drained, 1 skipped", "schedule.until"))
	})

	It("pastes each advice that why gives for a blocked drain", func(ctx context.Context) {
		Expect(cluster.Deploy(ctx,
			lab.App{Name: "solo", On: []string{c}, MinAvailable: "1"},
			lab.App{Name: "debug", Kind: lab.BarePods, On: []string{c}},
			lab.App{Name: "cache", On: []string{c}, Edit: func(t *corev1.PodTemplateSpec) {
				t.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
			}},
		)).To(Succeed())
		drain := operator.start("drain", c, "--name", "stubborn")
		Eventually(ctx, drain).Should(gbytes.Say("started"))
		options := []string{`"singleReplicas":"Surge"`, `"barePods":"Evict"`, `"emptyDirData":"Evict"`}
		say(ctx, "why", "stubborn").Should(pluginSays(options...))
		advice := operator.run(ctx, 0, "why", "stubborn")
		for _, option := range options {
			operator.paste(ctx, advice, option)
		}
		pluginExit(ctx, drain, 0)
		Expect(cluster.PodsOn(ctx, c)).To(BeEmpty())
	})

	It("has someone who may read the cluster's kubeconfig paste the advice for the workload cluster", func(ctx context.Context) {
		Expect(cluster.Deploy(ctx,
			lab.App{Name: "wiki", On: []string{c}, MinAvailable: "1"},
			lab.App{Name: "queue", Kind: lab.StatefulSet, On: []string{c}, MaxUnavailable: "0"},
			lab.App{Name: "shell", Kind: lab.BarePods, On: []string{c}},
		)).To(Succeed())
		drain := operator.start("drain", c, "--name", "at-the-source")
		Eventually(ctx, drain).Should(gbytes.Say("started"))
		commands := []string{"-- scale deployment/wiki", "-- patch poddisruptionbudgets.policy queue", "-- annotate --overwrite pod shell"}
		say(ctx, "why", "at-the-source").Should(pluginSays(commands...))
		advice := operator.run(ctx, 0, "why", "at-the-source")

		Expect(operator.run(ctx, 1, "workload", cluster.Name, "--", "get", "nodes")).To(pluginSays("forbidden", "your own kubeconfig"))
		admin := pluginUser{kubeconfig: scenario.Kubeconfig}
		Expect(admin.run(ctx, 1, "workload", cluster.Name, "--", "get", "node", "absent")).To(pluginSays("NotFound", "kubectl in cluster "+cluster.Name))
		for _, command := range commands {
			admin.paste(ctx, advice, command)
		}
		pluginExit(ctx, drain, 0)
		Expect(cluster.PodsOn(ctx, c)).To(BeEmpty())
	})

	It("replaces a node, and returns when that is done", func(ctx context.Context) {
		old := must(cluster.MachineOf(ctx, c))
		operator.run(ctx, 0, "replace", c, "--reason", "bad memory")
		Expect(cluster.Machines(ctx)).NotTo(ContainElement(And(HaveField("Name", old.Name), HaveField("DeletionTimestamp", BeNil()))))
		Eventually(ctx, cluster.NodeNames).Should(And(HaveLen(3), Not(ContainElement(c))))
	})
})
