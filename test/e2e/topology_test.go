package e2e_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("A ClusterClass with drydock's patch", Ordered, Label("topology", "long"), func() {
	var (
		scenario *lab.Scenario
		cluster  *lab.Cluster
		// before is the machines of each group as of the last step.
		before map[string]topologyGroup
		passes int32
	)
	ownPatch := bootstrapv1.File{Path: "/opt/patches/kubeletconfiguration0+merge.yaml", Content: "maxPods: 200"}

	variable := func(value string) clusterv1.ClusterVariable {
		return clusterv1.ClusterVariable{Name: v1alpha1.VariableName, Value: apiextensionsv1.JSON{Raw: must(yaml.YAMLToJSON([]byte(value)))}}
	}
	setVariable := func(ctx context.Context, value string) error {
		return cluster.Update(ctx, func(c *clusterv1.Cluster) {
			others := slices.DeleteFunc(c.Spec.Topology.Variables, func(v clusterv1.ClusterVariable) bool { return v.Name == v1alpha1.VariableName })
			c.Spec.Topology.Variables = slices.Insert(others, 0, variable(value))
		})
	}
	overrideForDB := func(ctx context.Context, value string) error {
		return cluster.Update(ctx, func(c *clusterv1.Cluster) {
			c.Spec.Topology.Workers.MachineDeployments[0].Variables.Overrides = []clusterv1.ClusterVariable{variable(value)}
		})
	}
	// poke makes an edit that rolls nothing. Once it has reached the last group, a whole pass of the
	// topology controller has seen all that came before it.
	poke := func(ctx context.Context) {
		passes++
		Expect(cluster.Update(ctx, func(c *clusterv1.Cluster) {
			c.Spec.Topology.Workers.MachinePools[0].Deletion.NodeDeletionTimeoutSeconds = new(passes)
		})).To(Succeed())
	}
	expectRolled := func(ctx context.Context, groups ...string) {
		GinkgoHelper()
		poke(ctx)
		Eventually(ctx, cluster.MachinePool).WithArguments("spot").
			Should(HaveField("Spec.Template.Spec.Deletion.NodeDeletionTimeoutSeconds", HaveValue(Equal(passes))))
		Eventually(ctx, func(g Gomega, ctx context.Context) {
			now := topologyGroups(ctx, g, cluster)
			for name := range before {
				if slices.Contains(groups, name) {
					g.Expect(now[name].Machines).NotTo(ContainElement(BeElementOf(before[name].Machines)), name)
				} else {
					g.Expect(now[name]).To(Equal(before[name]), name)
				}
			}
			g.Expect(cluster.Settled(ctx)).To(Succeed())
			before = now
		}).WithTimeout(4 * time.Minute).Should(Succeed())
	}
	bootstrapOf := func(ctx context.Context, group string) bootstrapv1.KubeadmConfigSpec {
		ref := must(cluster.MachinePool(ctx, "spot")).Spec.Template.Spec.Bootstrap.ConfigRef
		if group != "spot" {
			ref = must(cluster.Machines(ctx, group))[0].Spec.Bootstrap.ConfigRef
		}
		return must(fetch(scenario.Client, &bootstrapv1.KubeadmConfig{ObjectMeta: scenario.Meta(ref.Name)})(ctx)).Spec
	}
	shutDownIn := func(period string) OmegaMatcher {
		return HaveField("Files", ContainElement(HaveField("Content", HavePrefix("shutdownGracePeriod: "+period+"\n"))))
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "topology")
		cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{
			KubeadmReplicas: 1,
			Groups: []lab.Group{
				{Name: "db", Replicas: 1, Kubeadm: true},
				{Name: "web", Replicas: 1, Kubeadm: true},
				{Name: "spot", Replicas: 1, Kubeadm: true, Kind: lab.PoolWithoutMachines},
			},
			Edit: func(o client.Object) {
				if template, ok := o.(*bootstrapv1.KubeadmConfigTemplate); ok {
					template.Spec.Template.Spec.Files = []bootstrapv1.File{ownPatch}
					template.Spec.Template.Spec.JoinConfiguration.Patches.Directory = filepath.Dir(ownPatch.Path)
				}
			},
		}))
		before = topologyGroups(ctx, Default, cluster)
	})

	It("rolls no machine when the patch is added, as the manual has it", func(ctx context.Context) {
		var manual clusterv1.ClusterClass
		Expect(yaml.UnmarshalStrict([]byte(topologyManual("ClusterClass")), &manual)).To(Succeed())
		patch := manual.Spec.Patches[0]
		for _, handler := range []*string{&patch.External.DiscoverVariablesExtension, &patch.External.GeneratePatchesExtension, &patch.External.ValidateTopologyExtension} {
			*handler = strings.TrimSuffix(*handler, ".drydock") + "." + scenario.Drydock.Name
		}
		class := &clusterv1.ClusterClass{ObjectMeta: scenario.Meta(cluster.Name)}
		// First in the list, where ValidateTopology is not sent its variable.
		Expect(lab.Update(ctx, scenario.Client, class, func(c *clusterv1.ClusterClass) { c.Spec.Patches = slices.Insert(c.Spec.Patches, 0, patch) })).To(Succeed())
		Eventually(ctx, fetch(scenario.Client, class)).Should(HaveField("Status.Variables", ContainElement(HaveField("Name", v1alpha1.VariableName))))
		expectRolled(ctx)
	})

	It("manages the cluster by its policy, and rolls no machine when that is edited", func(ctx context.Context) {
		report := fetch(scenario.Client, &v1alpha1.ClusterMaintenance{ObjectMeta: scenario.Meta(cluster.Name)})
		Expect(setVariable(ctx, `{policy: {freezes: [{from: "2000-01-01T00:00:00Z", until: "2100-01-01T00:00:00Z"}]}}`)).To(Succeed())
		Eventually(ctx, report).Should(And(
			HaveField("Status.Policies", ConsistOf("variable:drydock")),
			haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionTrue, withReason(v1alpha1.FreezeReason))))
		Expect(setVariable(ctx, `{policy: {budgets: [{maxDraining: 50%}, {maxUnavailable: 3}]}}`)).To(Succeed())
		Eventually(ctx, report).Should(haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionFalse))
		expectRolled(ctx)
	})

	It("accepts the manual's Cluster, and writes no default into it", func(ctx context.Context) {
		var manual clusterv1.Cluster
		Expect(yaml.UnmarshalStrict([]byte(topologyManual("Cluster")), &manual)).To(Succeed())
		c := must(cluster.Get(ctx))
		c.Spec.Topology.Variables = manual.Spec.Topology.Variables
		c.Spec.Topology.Workers.MachineDeployments[0].Variables = manual.Spec.Topology.Workers.MachineDeployments[0].Variables
		want := string(manual.Spec.Topology.Variables[0].Value.Raw)
		c.ResourceVersion = ""
		Expect(scenario.Client.Patch(ctx, c, client.Merge, client.DryRunAll)).To(Succeed())
		Expect(c.Spec.Topology.Variables).To(ContainElement(HaveField("Value.Raw", MatchJSON(want))))
	})

	DescribeTable("refuses a wrong value when it is applied", func(ctx context.Context, value, problem string) {
		Expect(setVariable(ctx, value)).To(MatchError(MatchRegexp(`spec.topology.variables\[drydock\]` + problem)))
	},
		Entry(nil, `{gracefulShutdown: {period: soon}}`, `.value.gracefulShutdown.period: .*must be a duration`),
		Entry(nil, `{gracefulShutdown: {period: 0s}}`, `.value.gracefulShutdown.period: .*must be at least 1s`),
		Entry(nil, `{gracefulShutdown: {period: 5s, criticalPodsPeriod: 1m}}`, `.value.gracefulShutdown.criticalPodsPeriod: .*must not be longer than period`),
		Entry(nil, `{policy: {budgets: [{maxDraining: 150%}]}}`, `.value.policy.budgets\[0\].maxDraining`),
		Entry(nil, `{policy: {drain: {onTimeout: Panic}}}`, `.value.policy.drain.onTimeout`),
		Entry(nil, `{policy: {clusterSelector: {}}}`, `.*policy.clusterSelector`),
	)

	It("refuses on the Cluster what no schema can", func(ctx context.Context) {
		refused := func(path string) OmegaMatcher {
			return haveCondition(clusterv1.ClusterTopologyReconciledCondition, metav1.ConditionFalse, withMessage(path))
		}
		Expect(setVariable(ctx, `{policy: {windows: [{schedule: "@daily", duration: 1h, timeZone: Mars/Olympus}]}}`)).To(Succeed())
		Eventually(ctx, cluster.Get).Should(refused("spec.topology.variables[drydock].value.policy.windows[0].timeZone"))
		Expect(setVariable(ctx, `{policy: {}}`)).To(Succeed())

		Expect(overrideForDB(ctx, `{policy: {}}`)).To(Succeed())
		Eventually(ctx, cluster.Get).Should(refused("machineDeployments[db].variables.overrides[drydock].value.policy: has no effect"))
	})

	It("rolls one MachineDeployment for its override, and keeps the template's own patch", func(ctx context.Context) {
		Expect(overrideForDB(ctx, `{gracefulShutdown: {period: 5m}}`)).To(Succeed())
		expectRolled(ctx, "db")
		Expect(bootstrapOf(ctx, "db")).To(And(shutDownIn("5m0s"),
			HaveField("Files", ConsistOf(ownPatch, HaveField("Path", HavePrefix("/opt/patches/")),
				And(HaveField("Path", HavePrefix("/etc/systemd/logind.conf.d/")), HaveField("Content", ContainSubstring("InhibitDelayMaxSec=300"))))),
			HaveField("JoinConfiguration.Patches.Directory", "/opt/patches")))
		Expect(bootstrapOf(ctx, "spot").Files).To(ConsistOf(ownPatch))
	})

	It("rolls the rest for the cluster's value, and lets a MachinePool have its own", func(ctx context.Context) {
		Expect(cluster.Update(ctx, func(c *clusterv1.Cluster) {
			c.Spec.Topology.Workers.MachinePools[0].Variables.Overrides = []clusterv1.ClusterVariable{variable(`{gracefulShutdown: {period: 25s}}`)}
		})).To(Succeed())
		Expect(setVariable(ctx, `{policy: {}, gracefulShutdown: {period: 60s, criticalPodsPeriod: 10s}}`)).To(Succeed())
		expectRolled(ctx, lab.ControlPlane, "web")
		Expect(bootstrapOf(ctx, lab.ControlPlane)).To(shutDownIn("1m0s"))
		Expect(bootstrapOf(ctx, "web")).To(shutDownIn("1m0s"))
		Expect(bootstrapOf(ctx, "spot")).To(shutDownIn("25s"))
	})

	It("rolls no machine when drydock is away and comes back, or a duration is spelled anew", func(ctx context.Context) {
		scenario.Drydock.Kill()
		poke(ctx)
		Eventually(ctx, cluster.Get).Should(haveCondition(clusterv1.ClusterTopologyReconciledCondition, metav1.ConditionFalse, withMessage("drydock")))
		Expect(scenario.Drydock.Start(ctx)).To(Succeed())
		Expect(setVariable(ctx, `{gracefulShutdown: {period: 1m, criticalPodsPeriod: 10s}}`)).To(Succeed())
		expectRolled(ctx)
	})
})

// topologyGroup is a group's Machines, and what a change of which makes Cluster API replace them.
type topologyGroup struct {
	Machines  []string
	Bootstrap string
}

func topologyGroups(ctx context.Context, g Gomega, cluster *lab.Cluster) map[string]topologyGroup {
	c, err := cluster.Get(ctx)
	g.Expect(err).NotTo(HaveOccurred())
	controlPlane, err := fetch(cluster.Scenario.Client, &controlplanev1.KubeadmControlPlane{ObjectMeta: cluster.Scenario.Meta(c.Spec.ControlPlaneRef.Name)})(ctx)
	g.Expect(err).NotTo(HaveOccurred())
	spec, err := yaml.Marshal(controlPlane.Spec.KubeadmConfigSpec)
	g.Expect(err).NotTo(HaveOccurred())
	groups := map[string]topologyGroup{lab.ControlPlane: {Bootstrap: string(spec)}}
	for _, name := range []string{"db", "web"} {
		deployment, err := cluster.MachineDeployment(ctx, name)
		g.Expect(err).NotTo(HaveOccurred())
		groups[name] = topologyGroup{Bootstrap: deployment.Spec.Template.Spec.Bootstrap.ConfigRef.Name}
	}
	for name, group := range groups {
		machines, err := cluster.Machines(ctx, name)
		g.Expect(err).NotTo(HaveOccurred())
		for _, machine := range machines {
			group.Machines = append(group.Machines, machine.Name)
		}
		groups[name] = group
	}
	return groups
}

// topologyManual returns the manifest of a kind in docs/clusterclass.md.
func topologyManual(kind string) string {
	for _, block := range manifestBlocks(string(must(os.ReadFile(filepath.Join(theLab.Root, "docs", "clusterclass.md"))))) {
		if strings.Contains(block, "\nkind: "+kind+"\n") {
			return block
		}
	}
	Fail("docs/clusterclass.md has no " + kind)
	return ""
}
