package e2e_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/test/chaos"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("kubectl drydock uninstall", Ordered, Label("uninstall"), func() {
	const othersHook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"
	var (
		scenario *lab.Scenario
		cluster  *lab.Cluster
		admin    pluginUser
		config   *runtimev1.ExtensionConfig
		// worked is under maintenance with a surged pod on it, queued waits for its turn, and spare is left alone.
		worked, queued, spare string
		leaving               *clusterv1.Machine
		// confined is the command, and decided has the flags that get it past its refusals.
		confined, decided []string
	)
	management := func(ctx context.Context) (string, error) {
		return scenario.Kubectl(ctx, "get", "clusters,machinedeployments,machinesets,machines", "--output=yaml")
	}
	workload := func(ctx context.Context) (string, error) {
		return cluster.Kubectl(ctx, "get", "nodes,pods", "--output=yaml")
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "uninstall")
		admin = pluginUser{kubeconfig: scenario.Kubeconfig}
		config = &runtimev1.ExtensionConfig{ObjectMeta: metav1.ObjectMeta{Name: scenario.Drydock.Name}}
		confined = []string{"uninstall", "--namespace", scenario.Namespace}
		decided = []string{"uninstall", "--namespace", scenario.Namespace, "--maintenances=Cancel", "--cluster-classes=RemovePatch"}

		cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 3}}, Edit: func(o client.Object) {
			switch o := o.(type) {
			case *clusterv1.ClusterClass:
				o.Spec.Patches = append(o.Spec.Patches, clusterv1.ClusterClassPatch{Name: "drydock", External: &clusterv1.ExternalPatchDefinition{
					DiscoverVariablesExtension: "drydock-discover-variables-v1." + config.Name,
					GeneratePatchesExtension:   "drydock-generate-patches-v1." + config.Name,
				}})
			case *clusterv1.Cluster:
				o.Spec.Topology.Variables = append(o.Spec.Topology.Variables,
					clusterv1.ClusterVariable{Name: v1alpha1.VariableName, Value: apiextensionsv1.JSON{Raw: []byte(`{"policy": {"mode": "Enforce"}}`)}})
			}
		}}))
		nodes := must(cluster.NodeNames(ctx))
		worked, queued, spare = nodes[0], nodes[1], nodes[2]
		Expect(cluster.Deploy(ctx, lab.App{Name: "solo", On: []string{worked}, Edit: func(t *corev1.PodTemplateSpec) {
			// Its replacement fits nowhere else, so it stays surged.
			t.Spec.NodeSelector = map[string]string{corev1.LabelHostname: worked}
		}})).To(Succeed())
		Expect(lab.Update(ctx, scenario.Client, must(cluster.MachineOf(ctx, queued)), func(m *clusterv1.Machine) {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, othersHook, "backup")
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, clusterv1.MachineSkipRemediationAnnotation, "by hand")
		})).To(Succeed())

		admin.run(ctx, 0, "drain", worked, queued, "--name=rewire", "--wait=false", "--max-unavailable=1", "--single-replicas=Surge", "--load-balancer-delay=1s")
		Eventually(ctx, cluster.Pods).WithArguments("solo").Should(ContainElement(HaveField("Annotations", HaveKey(state.SurgeAnnotation))))
		Eventually(ctx, cluster.Node).WithArguments(queued).Should(haveTaint(v1alpha1.MaintenanceTaint))
		Eventually(ctx, cluster.MachineOf).WithArguments(worked).Should(HaveField("Annotations", HaveKey(clusterv1.MachineSkipRemediationAnnotation)))
		Eventually(ctx, cluster.MachineOf).WithArguments(spare).Should(HaveField("Annotations", HaveKey(v1alpha1.PreDrainHookAnnotation)))
	})

	It("refuses while drydock runs, a ClusterClass uses it or a maintenance is active", func(ctx context.Context) {
		Expect(admin.run(ctx, 3, confined...)).To(pluginSays("still running", "--cluster-classes=", "--maintenances=", "nothing was changed"))
		Expect(admin.run(ctx, 3, decided...)).To(ContainSubstring("still running"))
		Expect(fetch(scenario.Client, config)(ctx)).NotTo(BeNil())
		Expect(scenario.Kubectl(ctx, "get", "nodemaintenances.drydock.dev", "--output=name")).To(Equal("nodemaintenance.drydock.dev/rewire\n"))
	})

	It("lists its changes in a dry run, and makes none", func(ctx context.Context) {
		scenario.Drydock.Kill()
		must(scenario.Kubectl(ctx, "annotate", "cluster", cluster.Name, v1alpha1.CheckAnnotation+"=asked"))
		must(scenario.Kubectl(ctx, "annotate", "machine", must(cluster.MachineOf(ctx, queued)).Name, clusterv1.DeleteMachineAnnotation+"="+v1alpha1.OwnerValue))
		metered := must(proxy.New(scenario.Config))
		DeferCleanup(metered.Close)
		user := pluginUser{kubeconfig: filepath.Join(scenario.Dir, "metered.kubeconfig")}
		Expect(os.WriteFile(user.kubeconfig, must(metered.Kubeconfig(scenario.Namespace)), 0o600)).To(Succeed())

		Expect(user.run(ctx, 0, append(decided, "--dry-run")...)).To(And(
			HavePrefix("ExtensionConfig "+config.Name+": delete"),
			pluginSays("pre-drain hook", "Node "+worked, "cordon", "give back to its ReplicaSet", "remove annotation drydock.dev/managed")))
		Expect(metered.Requests(proxy.Match{Writes: true})).To(BeEmpty())
		Expect(cluster.Proxy.Requests(proxy.Match{UserAgent: "kubectl-drydock", Writes: true})).To(BeEmpty())
	})

	It("lets a Cluster API start that could not for the dead extension, and waits for its webhooks", func(ctx context.Context) {
		leaving = must(cluster.MachineOf(ctx, spare))
		Expect(scenario.Client.Delete(ctx, leaving)).To(Succeed())

		By("a webhook and the workload cluster being down too")
		webhook := uninstallDeadWebhook(scenario)
		Expect(scenario.Client.Create(ctx, webhook)).To(Succeed())
		DeferCleanup(func(ctx context.Context) {
			Expect(client.IgnoreNotFound(scenario.Client.Delete(ctx, webhook))).To(Succeed())
		})
		Eventually(ctx, func(ctx context.Context) error {
			return scenario.Client.Patch(ctx, leaving.DeepCopy(), client.MergeFrom(leaving), client.DryRunAll)
		}).Should(MatchError(ContainSubstring("failed calling webhook")))
		cluster.Proxy.Close()

		By("another shard going on, which has no cluster here")
		must(scenario.StartDrydock(ctx, lab.DrydockOptions{Unregistered: true, Flags: []string{"--watch-filter=another"}}))

		By("Cluster API starting; it exits after a minute of this")
		capi := uninstallStartCAPI(ctx, scenario, config.Name)
		Eventually(ctx, capi.Err).Should(gbytes.Say("registry warmup failed"))
		uninstall := admin.start(decided...)
		Eventually(ctx, capi.Err).Should(gbytes.Say("registry is warmed up"), func() string { return "uninstall says: " + string(uninstall.Err.Contents()) })
		capi.Kill()
		Eventually(ctx, uninstall.Err).Should(gbytes.Say("Waiting up to 6m0s for a webhook"))
		Expect(scenario.Client.Delete(ctx, webhook)).To(Succeed())
		Expect(pluginExit(ctx, uninstall, 1)).To(pluginSays("Cluster "+scenario.Namespace+"/prod: its nodes may still be cordoned", "run this again"))

		Expect(apierrors.IsNotFound(scenario.Client.Get(ctx, client.ObjectKeyFromObject(config), config))).To(BeTrue())
		Expect(cluster.Machines(ctx)).To(HaveEach(HaveField("Annotations", Not(HaveKey(v1alpha1.PreDrainHookAnnotation)))))
		Expect(cluster.Get(ctx)).To(HaveField("Annotations", HaveKey(v1alpha1.ManagedAnnotation)))
	})

	It("finishes on the second run, and undoes only what drydock did", func(ctx context.Context) {
		Expect(cluster.Proxy.Open()).To(Succeed())
		Expect(admin.run(ctx, 3, confined...)).To(And(ContainSubstring("--maintenances="), Not(ContainSubstring("--cluster-classes="))))
		admin.run(ctx, 0, decided...)

		Expect(management(ctx)).NotTo(MatchRegexp(`[^.]drydock\.dev/|/drydock\b|: drydock\b`))
		Expect(workload(ctx)).NotTo(MatchRegexp(`[^.]drydock\.dev/|Drydock|scale-down-disabled|exclude-from-external`))
		Expect(cluster.Node(ctx, worked)).NotTo(beCordoned())
		Expect(cluster.Pods(ctx, "solo")).To(HaveEach(HaveField("Labels", HaveKey(appsv1.DefaultDeploymentUniqueLabelKey))))
		Expect(cluster.MachineOf(ctx, queued)).To(HaveField("Annotations", And(HaveKey(othersHook), HaveKey(clusterv1.MachineSkipRemediationAnnotation))))
		Expect(scenario.Kubectl(ctx, "get", "drydock", "--output=name")).To(Equal("nodemaintenance.drydock.dev/rewire\n"))
		Expect(fetch(scenario.Client, &v1alpha1.NodeMaintenance{ObjectMeta: scenario.Meta("rewire")})(ctx)).To(And(
			HaveField("Spec.Stage", v1alpha1.StageComplete), HaveField("Finalizers", BeEmpty())))
		Expect(admin.run(ctx, 0, confined...)).To(HavePrefix("No hook, mark or condition"))
	})

	It("leaves a cluster whose Machines can be deleted and whose topology is reconciled", func(ctx context.Context) {
		Eventually(ctx, func(ctx context.Context) bool {
			return apierrors.IsNotFound(scenario.Client.Get(ctx, client.ObjectKeyFromObject(leaving), &clusterv1.Machine{}))
		}).Should(BeTrue())
		Eventually(ctx, cluster.Get).Should(haveCondition(clusterv1.ClusterTopologyReconciledCondition, metav1.ConditionTrue))
	})
})

var _ = It("kubectl drydock uninstall frees one namespace of several, and leaves a node under maintenance shielded", Label("uninstall"), func(ctx context.Context) {
	scenario := newScenario(ctx, "uninstall-one")
	admin := pluginUser{kubeconfig: scenario.Kubeconfig}
	config := &runtimev1.ExtensionConfig{ObjectMeta: metav1.ObjectMeta{Name: scenario.Drydock.Name}}
	Expect(lab.Update(ctx, scenario.Client, config, func(c *runtimev1.ExtensionConfig) {
		c.Spec.NamespaceSelector = must(theLab.ShippedSelector())
		c.Spec.NamespaceSelector.MatchExpressions = append(c.Spec.NamespaceSelector.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: []string{scenario.Namespace, metav1.NamespacePublic},
		})
	})).To(Succeed())
	c := rolloutCluster{must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}}}))}
	node := must(c.NodeNames(ctx))[0]
	admin.run(ctx, 0, "drain", node)
	Eventually(ctx, c.MachineOf).WithArguments(node).Should(beKeptFromRemediation())
	Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
	Eventually(ctx, c.Get).Should(beBlockedAt("BeforeClusterUpgrade"))
	c.PauseProvider(true) // The upgrade can then begin, and replaces no node.

	scenario.Drydock.Kill()
	Expect(admin.run(ctx, 0, "uninstall", "--namespace", scenario.Namespace, "--maintenances=KeepCordoned")).To(pluginSays(
		"label drydock.dev/enabled=false", "ExtensionConfig "+config.Name+" stays", clusterv1.MachineSkipRemediationAnnotation))
	Expect(fetch(scenario.Client, config)(ctx)).NotTo(BeNil())
	Expect(c.Node(ctx, node)).To(And(beCordoned(), HaveField("Annotations", HaveKey(state.ShieldAnnotation))))
	Expect(c.MachineOf(ctx, node)).To(And(beKeptFromRemediation(), Not(haveOurHooks())))
	Eventually(ctx, c.controlPlaneVersion).Should(Equal(lab.NextVersion), "Cluster API no longer asks the dead drydock")
})

var _ = Describe("kubectl drydock uninstall, where replicas elect a leader", Label("uninstall", "long"), func() {
	It("refuses until the last replica has stopped, and asks only the Lease", func(ctx context.Context) {
		scenario := newBareScenario(ctx, "uninstall-lease")
		drydock := must(scenario.StartDrydock(ctx, lab.DrydockOptions{Replicas: 2}))
		cluster := must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}}}))
		Expect(scenario.Client.Create(ctx, &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("all")})).To(Succeed())
		Eventually(ctx, fetch(scenario.Client, &v1alpha1.ClusterMaintenance{ObjectMeta: scenario.Meta(cluster.Name)})).
			Should(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionTrue))
		metered := must(proxy.New(scenario.Config))
		DeferCleanup(metered.Close)
		admin := pluginUser{kubeconfig: filepath.Join(scenario.Dir, "metered.kubeconfig")}
		Expect(os.WriteFile(admin.kubeconfig, must(metered.Kubeconfig(scenario.Namespace)), 0o600)).To(Succeed())
		uninstall := []string{"uninstall", "--namespace", scenario.Namespace}
		Expect(admin.run(ctx, 3, uninstall...)).To(pluginSays("still running", "Lease "+scenario.Namespace+"/"))

		By("the leader dying, and the other replica not having taken over yet")
		must(chaos.Leader(ctx, drydock.Replicas...)).Kill()
		Expect(admin.run(ctx, 3, uninstall...)).To(ContainSubstring("still running"))
		Expect(metered.Requests(proxy.Match{Writes: true})).To(BeEmpty())

		for _, replica := range drydock.Replicas {
			replica.Stop()
		}
		admin.run(ctx, 0, uninstall...)
		Expect(cluster.Get(ctx)).To(HaveField("Annotations", Not(HaveKey(v1alpha1.ManagedAnnotation))))
	})
})

// uninstallStartCAPI starts Cluster API's controller as a restart would. It sees only one ExtensionConfig.
func uninstallStartCAPI(ctx context.Context, scenario *lab.Scenario, extensionConfig string) *gexec.Session {
	GinkgoHelper()
	config := rest.CopyConfig(scenario.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return uninstallOneConfig{next, extensionConfig} })
	view := must(proxy.New(config))
	DeferCleanup(view.Close)
	kubeconfig := filepath.Join(scenario.Dir, "capi.kubeconfig")
	Expect(os.WriteFile(kubeconfig, must(view.Kubeconfig(scenario.Namespace)), 0o600)).To(Succeed())

	session, _ := startSecondCAPI(ctx, scenario, "--kubeconfig="+kubeconfig, "--webhook-cert-dir="+scenario.Drydock.CertDir,
		"--feature-gates=ClusterTopology=true,RuntimeSDK=true")
	return session
}

// uninstallOneConfig hides all ExtensionConfigs but one from lists and watches.
type uninstallOneConfig struct {
	next http.RoundTripper
	name string
}

func (o uninstallOneConfig) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "/extensionconfigs") {
		request = request.Clone(request.Context())
		query := request.URL.Query()
		query.Set("fieldSelector", "metadata.name="+o.name)
		request.URL.RawQuery = query.Encode()
	}
	return o.next.RoundTrip(request)
}

// uninstallDeadWebhook fails edits of the scenario's Machines, as Cluster API's own does while it is down.
func uninstallDeadWebhook(scenario *lab.Scenario) *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: scenario.Namespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:              "down.example.com",
			ClientConfig:      admissionv1.WebhookClientConfig{URL: &scenario.Drydock.ServiceURL},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: scenario.Namespace}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{clusterv1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"machines"}},
			}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
}
