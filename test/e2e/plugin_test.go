package e2e_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	coordinationv1 "k8s.io/api/coordination/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("kubectl drydock", Ordered, Label("plugin"), func() {
	var (
		scenario         *lab.Scenario
		cluster          *lab.Cluster
		recorder         *lab.Recorder
		viewer, operator pluginUser
		// web is the node of the web pods, and db that of two pods whose budgets never have room.
		web, db, spare string
	)
	maintenances := func(ctx context.Context) ([]v1alpha1.NodeMaintenance, error) {
		list := &v1alpha1.NodeMaintenanceList{}
		err := scenario.Client.List(ctx, list, client.InNamespace(scenario.Namespace))
		return list.Items, err
	}
	summary := func(ctx context.Context) (*v1alpha1.ClusterMaintenance, error) {
		return fetch(scenario.Client, &v1alpha1.ClusterMaintenance{ObjectMeta: scenario.Meta(cluster.Name)})(ctx)
	}
	why := func(ctx context.Context, target string) string { return viewer.run(ctx, 0, "why", target) }

	BeforeAll(func(ctx context.Context) {
		scenario = newBareScenario(ctx, "plugin")
		must(scenario.StartDrydock(ctx, lab.DrydockOptions{Flags: []string{"--callback-allowed-hosts=localhost"}}))
		viewer, operator = newPluginUser(ctx, scenario, "viewer", true), newPluginUser(ctx, scenario, "operator", false)
		cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 3}}}))
		nodes := must(cluster.NodeNames(ctx))
		web, db, spare = nodes[0], nodes[1], nodes[2]
		Expect(cluster.Deploy(ctx,
			lab.App{Name: "web", Replicas: 2, On: []string{web}, MaxUnavailable: "1"},
			lab.App{Name: "db", Kind: lab.StatefulSet, On: []string{db}, MinAvailable: "1"},
			lab.App{Name: "queue", Kind: lab.StatefulSet, On: []string{db}, MinAvailable: "1"},
		)).To(Succeed())
		recorder = must(cluster.Record(ctx))
	})

	It("plans a drain, and leaves nothing behind", func(ctx context.Context) {
		Expect(operator.run(ctx, 3, "plan", "-l", "pool=a")).To(And(
			MatchRegexp(spare+" +0 +0 "), MatchRegexp(web+" +2 +0 "), MatchRegexp(db+" +0 +2 "),
			pluginSays(cluster.Namespace+"/db-0", "PodDisruptionBudget", "would be blocked")))

		session := operator.start("drain", "--dry-run=server", "-l", "pool=a", "--count", "2", "-o", "json")
		pluginExit(ctx, session, 0)
		var plan v1alpha1.NodeMaintenance
		Expect(json.Unmarshal(session.Out.Contents(), &plan)).To(Succeed())
		Expect(plan.Status.Nodes).To(HaveExactElements(HaveField("Name", spare), HaveField("Name", web)))
		Expect(maintenances(ctx)).To(BeEmpty())
	})

	It("names the cause of a faulty request, and starts nothing", func(ctx context.Context) {
		receiver := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(receiver.Close)
		allowed := strings.Replace(receiver.URL, "127.0.0.1", "localhost", 1)
		for cause, args := range map[string][]string{
			"count":                    {"-l", "pool=a", "--count", "4"},
			"pool in (none)":           {"-l", "pool=none"},
			"mistyped":                 {web, "mistyped"},
			`cluster "dev" not found`:  {web, "--cluster", "dev"},
			"--callback-allowed-hosts": {web, "--callback-url", receiver.URL, "--callback-secret", "key"},
			"absent":                   {web, "--callback-url", allowed, "--callback-secret", "absent"},
			"spec.callback.url":        {web, "--callback-url", "no-url", "--callback-secret", "key"},
		} {
			Expect(operator.run(ctx, 1, append([]string{"drain"}, args...)...)).To(ContainSubstring(cause))
		}
		Expect(operator.run(ctx, 1, "hold", cluster.Name)).To(ContainSubstring("would hold nothing"))
		Expect(operator.run(ctx, 1, "done", web)).To(ContainSubstring("not found"))
		Expect(maintenances(ctx)).To(BeEmpty())
		Expect(recorder.MaxCordoned()).To(BeZero())

		By("a manifest having the wrong cluster")
		typo := &v1alpha1.NodeMaintenance{ObjectMeta: scenario.Meta("typo"), Spec: v1alpha1.NodeMaintenanceSpec{ClusterName: "dev", NodeNames: []string{web}}}
		Expect(scenario.Client.Create(ctx, typo)).To(Succeed())
		Eventually(ctx, why).WithArguments(typo.Name).Should(ContainSubstring("Cluster dev"))
		Expect(scenario.Client.Delete(ctx, typo)).To(Succeed())
	})

	It("gives a viewer no way to drain, and an operator none to uninstall", func(ctx context.Context) {
		Expect(viewer.run(ctx, 1, "drain", web)).To(ContainSubstring("forbidden"))
		Expect(operator.run(ctx, 1, "uninstall", "--dry-run", "-n", scenario.Namespace)).To(ContainSubstring("forbidden"))
	})

	It("rolls through two nodes with kubectl drain's flags, across a lost connection", func(ctx context.Context) {
		command := []string{"drain", spare, "node/" + web, "--max-unavailable", "1", "--name", "roll", "--reason", "disk\x1b[2J",
			"--ignore-daemonsets", "--delete-emptydir-data", "--force", "--grace-period=30"}
		drain := operator.start(command...)
		Eventually(ctx, drain).Should(gbytes.Say(spare + " +Drained"))
		Expect(operator.run(ctx, 0, append(command, "--wait=false")...)).To(ContainSubstring("already running"))
		Expect(operator.run(ctx, 1, "drain", db, "--name", "roll")).To(ContainSubstring("other nodes or options"))

		operator.proxy.Close()
		Eventually(ctx, drain.Err).Should(gbytes.Say("lost the management cluster"))
		Expect(viewer.run(ctx, 0, "status", cluster.Name)).To(And(pluginSays("Held (Maintenance)", `disk\x1b[2J`), Not(ContainSubstring("\x1b"))))
		Eventually(ctx, why).WithArguments(web).Should(pluginSays("waits for MaxUnavailable", "kubectl drydock done "+spare))
		Eventually(ctx, why).WithArguments(cluster.Name).Should(MatchRegexp(
			`(?s)^[^→]*→[^\n]*drydock done %s.*drydock cancel roll[^\n]*\n[^\n]*cost: .*drydock override cluster/prod[^\n]*\n[^\n]*cost: `, spare),
			"the safe way out comes first, and each other one has its cost")
		Expect(operator.proxy.Open()).To(Succeed())
		Eventually(ctx, drain.Err).Should(gbytes.Say("Connected again"))

		operator.run(ctx, 0, "done", spare)
		Expect(pluginExit(ctx, drain, 0)).To(And(MatchRegexp(web+" +Draining"), MatchRegexp(web+" +Drained"), ContainSubstring("kubectl drydock complete roll")))
		Expect(cluster.PodsOn(ctx, web)).To(BeEmpty())
		Expect(cluster.Node(ctx, spare)).NotTo(beCordoned())
		Expect(recorder.Violations()).To(BeEmpty())

		Expect(operator.run(ctx, 0, "done", spare)).To(ContainSubstring("already handed back"))
		Expect(operator.run(ctx, 0, "complete", "roll")).To(ContainSubstring("2 of 2 nodes drained"))
		Eventually(ctx, cluster.Node).WithArguments(web).ShouldNot(beCordoned())
	})

	It("holds, overrides and releases", func(ctx context.Context) {
		Expect(scenario.Client.Create(ctx, &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("all")})).To(Succeed())
		Expect(viewer.run(ctx, 1, "hold", cluster.Name)).To(ContainSubstring("forbidden"))
		operator.run(ctx, 0, "hold", cluster.Name, "--reason", "incident")
		Eventually(ctx, summary).Should(haveCondition("RolloutHeld", metav1.ConditionTrue, withReason("Manual")))
		Expect(viewer.run(ctx, 0, "status", "-A")).To(MatchRegexp(`%s +prod +Held \(Manual\)`, scenario.Namespace))
		Expect(why(ctx, cluster.Name)).To(pluginSays("incident", "kubectl drydock release prod"))

		operator.run(ctx, 0, "override", cluster.Name, "--for", "2h")
		Eventually(ctx, summary).Should(haveCondition("RolloutHeld", metav1.ConditionFalse, withReason("Overridden")))
		operator.run(ctx, 0, "override", cluster.Name, "--for", "0")
		Eventually(ctx, summary).Should(haveCondition("RolloutHeld", metav1.ConditionTrue))
		operator.run(ctx, 0, "release", cluster.Name)
		Eventually(ctx, summary).Should(haveCondition("RolloutHeld", metav1.ConditionFalse, withReason("NotHeld")))

		machine := must(cluster.MachineOf(ctx, spare))
		operator.run(ctx, 0, "override", "machine", machine.Name, "--for", "1h")
		Expect(cluster.MachineOf(ctx, spare)).To(HaveField("Annotations", HaveKey(v1alpha1.SkipHoldUntilAnnotation)))
	})

	It("leaves a blocked drain running after Ctrl-C and after its timeout", func(ctx context.Context) {
		drain := operator.start("drain", db, "--name", "rewire", "--reason", "new switches")
		Eventually(ctx, drain).Should(gbytes.Say("/db-0"))
		Expect(why(ctx, db)).To(And(ContainSubstring("/db-0"), Not(ContainSubstring("drydock force"))), "an operator may still move the pod")
		Expect(pluginExit(ctx, drain.Interrupt(), 130)).To(And(
			pluginSays("the drain goes on", "kubectl drydock drain --name rewire -n "+scenario.Namespace), Not(ContainSubstring("drydock force"))))
		Expect(operator.run(ctx, 3, "complete", "rewire")).To(pluginSays("not finished", "kubectl drydock cancel rewire"))
		Expect(operator.run(ctx, 3, "drain", "--name", "rewire", "--wait-timeout", "1s")).To(ContainSubstring("--wait-timeout"))

		Expect(operator.run(ctx, 3, "drain", db, "--name", "hasty", "--timeout", "1s")).To(ContainSubstring("it stays cordoned"))
		Expect(operator.run(ctx, 1, "done", db)).To(pluginSays("--maintenance", "hasty", "rewire"))
		operator.run(ctx, 0, "cancel", "hasty")
		Expect(operator.run(ctx, 4, "drain", "--name", "hasty")).To(ContainSubstring("Complete"))
		Expect(cluster.Node(ctx, db)).To(beCordoned())
	})

	It("traces a held upgrade down to the pod, with a command that forces that pod alone", func(ctx context.Context) {
		Expect(cluster.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(ctx, why).WithArguments(cluster.Name).Should(And(Not(ContainSubstring("hasty")), Not(ContainSubstring("timeout")), MatchRegexp(
			`(?s)^Cluster prod: the upgrade to %s waits at BeforeClusterUpgrade.*NodeMaintenance rewire.*Node %s: Draining, 2 pods.*Pod %s/db-0: PodDisruptionBudget`,
			lab.NextVersion, db, cluster.Namespace)))

		force := "drydock force " + cluster.Namespace + "/db-0"
		Eventually(ctx, why).WithArguments(cluster.Name).Should(ContainSubstring(force))
		operator.paste(ctx, why(ctx, cluster.Name), force)
		Eventually(ctx, func() []lab.Removal { return recorder.Removals("db") }).Should(HaveExactElements(HaveField("Evicted", false)))
		Eventually(ctx, func(ctx context.Context) ([]eventsv1.Event, error) {
			events := &eventsv1.EventList{}
			err := scenario.Client.List(ctx, events, client.InNamespace(scenario.Namespace))
			return events.Items, err
		}).Should(ContainElement(And(withReason("Forced"), HaveField("Regarding.Kind", "NodeDrain"), HaveField("Note", ContainSubstring("/db-0")))))
		Eventually(ctx, why).WithArguments(db).Should(And(ContainSubstring("/queue-0"), Not(ContainSubstring("/db-0"))))
		Expect(recorder.Removals("queue")).To(BeEmpty())
	})

	It("completes names, also when kubectl asks", func(ctx context.Context) {
		Expect(operator.run(ctx, 0, "__complete", "cancel", "")).To(HavePrefix("rewire\n:4"))
		Expect(operator.run(ctx, 0, "__complete", "force", "")).To(HavePrefix(cluster.Namespace + "/queue-0\n:4"))
		link := filepath.Join(scenario.Dir, "kubectl_complete-drydock")
		Expect(os.Symlink(must(pluginBinary()), link)).To(Succeed())
		Expect(pluginExit(ctx, viewer.exec(link, "why", "node/"), 0)).To(HavePrefix("node/%s\nnode/%s\nnode/%s\n:4", web, db, spare))
	})

	It("says that drydock is not running, and leaves no request in wait for it", func(ctx context.Context) {
		scenario.Drydock.Kill()
		before := must(maintenances(ctx))
		Expect(operator.run(ctx, 5, "drain", web, "--wait-timeout", "2s")).To(ContainSubstring("check that it is running"))
		plan := operator.start("plan", web)
		Eventually(ctx, plan.Err).Should(gbytes.Say("Waiting for drydock"))
		pluginExit(ctx, plan.Interrupt(), 130)
		Expect(maintenances(ctx)).To(HaveLen(len(before)))

		By("its Lease having run out, as that of an installation for all namespaces would")
		holder := strings.TrimSuffix(must(summary(ctx)).Status.ObservedBy, "_0")
		Expect(scenario.Client.Create(ctx, &coordinationv1.Lease{ObjectMeta: scenario.Meta("drydock"), Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, RenewTime: new(metav1.NewMicroTime(time.Now().Add(-time.Hour))),
		}})).To(Succeed())
		Expect(viewer.run(ctx, 0, "status")).To(And(MatchRegexp("prod +Unknown"), ContainSubstring("drydock seems to have stopped")))
	})
})
