package real_test

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/traffic"
	"github.com/capi-drydock/drydock/test/specs"
)

// The specs share one cluster, and each leaves all its nodes in service. Any of them can run alone.
var _ = Describe("A small cluster", Ordered, func() {
	const healthCheck = 10 * time.Second
	var (
		scenario *lab.Scenario
		cluster  *lab.Cluster
		workers  []string
	)

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "small")
		By("creating the cluster")
		cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{
			Groups:             []lab.Group{{Name: "worker", Replicas: 2}},
			HealthCheckSeconds: int32(healthCheck.Seconds()),
			Edit:               useVariable(`{"policy": {"drain": {"singleReplicas": "Surge"}}, "gracefulShutdown": {"period": "1m", "criticalPodsPeriod": "15s"}}`),
		}))
	})

	BeforeEach(func(ctx context.Context) {
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
		workers = must(cluster.NodeNames(ctx, "worker"))
	})

	JustAfterEach(func(ctx context.Context) {
		expectHealthyDrydock(ctx, scenario)
	})

	It("has the kubelet settings of drydock's patch in force", Label("smoke"), func(ctx context.Context) {
		nodes := must(cluster.NodeNames(ctx))
		Expect(nodes).To(HaveLen(3))
		for _, node := range nodes {
			var configz struct {
				KubeletConfig struct{ ShutdownGracePeriod, ShutdownGracePeriodCriticalPods string }
			}
			Expect(json.Unmarshal([]byte(must(cluster.Kubectl(ctx, "get", "--raw", "/api/v1/nodes/"+node+"/proxy/configz"))), &configz)).To(Succeed())
			Expect(configz.KubeletConfig).To(And(HaveField("ShutdownGracePeriod", "1m0s"), HaveField("ShutdownGracePeriodCriticalPods", "15s")), node)
		}
	})

	It("drains a node within a budget, shields its Machine, and gives it back", Label("smoke"), func(ctx context.Context) {
		specs.MaintainOneNode(ctx, cluster, "worker")
	})

	It("drains a node, and a service with one replica fails no request", Label("smoke"), func(ctx context.Context) {
		wiki := must(traffic.Web(ctx, cluster, lab.App{Name: "wiki", On: workers[:1], Edit: traffic.StartSlowly}))

		maintenance := specs.StartMaintenance(ctx, cluster, "first", workers[0])
		specs.WaitUntilDrained(ctx, cluster, maintenance)

		Expect(cluster.Pods(ctx, "wiki")).To(ConsistOf(HaveField("Spec.NodeName", workers[1])))
		specs.GiveBack(ctx, cluster, maintenance)
		tally := must(wiki.Stop(ctx))
		AddReportEntry("the client", tally)
		Expect(tally).To(And(HaveField("Sent", BeNumerically(">", 0)), HaveField("Errors", BeEmpty())))
	})

	It("is drained by kubectl instead, and a service with one replica fails requests", func(ctx context.Context) {
		blog := must(traffic.Web(ctx, cluster, lab.App{Name: "blog", On: workers[:1], Edit: traffic.StartSlowly}))

		must(cluster.Kubectl(ctx, "drain", workers[0], "--ignore-daemonsets", "--timeout=3m"))
		must(cluster.Kubectl(ctx, "rollout", "status", "deployment/blog", "--timeout=3m"))
		must(cluster.Kubectl(ctx, "uncordon", workers[0]))

		tally := must(blog.Stop(ctx))
		AddReportEntry("the client", tally)
		Expect(tally.Failed).To(BeNumerically(">", 0))
		must(cluster.Kubectl(ctx, "delete", "deployment/blog"))
	})

	It("keeps the Machine of a drained node that is off for longer than its health check allows", func(ctx context.Context) {
		node := workers[0]
		machine, firstBoot := must(cluster.MachineOf(ctx, node)), must(cluster.Node(ctx, node)).Status.NodeInfo.BootID
		beTheSame := And(HaveField("UID", machine.UID), HaveField("DeletionTimestamp", BeNil()))
		maintenance := specs.StartMaintenance(ctx, cluster, "disk-swap", node)
		specs.WaitUntilDrained(ctx, cluster, maintenance)

		By("switching it off, while its neighbor fails and is replaced")
		Expect(cluster.PowerOff(node)).To(Succeed())
		Expect(cluster.PowerOff(workers[1])).To(Succeed())
		Eventually(ctx, cluster.Node).WithArguments(node).Should(specs.HaveReady(corev1.ConditionUnknown))
		Eventually(ctx, cluster.NodeNames).WithArguments("worker").Should(And(HaveLen(2), Not(ContainElement(workers[1]))))
		Consistently(ctx, cluster.MachineOf).WithArguments(node).WithTimeout(healthCheck).Should(beTheSame)

		By("switching it on, and giving it back before it has booted")
		Expect(cluster.PowerOn(node)).To(Succeed())
		specs.GiveBack(ctx, cluster, maintenance)
		Expect(cluster.Node(ctx, node)).NotTo(HaveField("Status.NodeInfo.BootID", firstBoot))
		Expect(cluster.Deploy(ctx, lab.App{Name: "newcomer", Edit: func(template *corev1.PodTemplateSpec) {
			template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
		}})).To(Succeed())
		must(cluster.Kubectl(ctx, "delete", "deployment/newcomer"))
		Consistently(ctx, cluster.MachineOf).WithArguments(node).WithTimeout(healthCheck).Should(beTheSame)
	})

	It("ends a drain whose node loses its power, and no pod of a StatefulSet runs twice", func(ctx context.Context) {
		node, volume := workers[0], must(cluster.Volume("ledger"))
		// The pod takes all of its long grace period, and a second copy would fail on the lock.
		Expect(cluster.Deploy(ctx, lab.App{Name: "ledger", Kind: lab.StatefulSet, On: []string{node}, Edit: func(template *corev1.PodTemplateSpec) {
			template.Spec.Volumes, template.Spec.TerminationGracePeriodSeconds = []corev1.Volume{volume}, new(int64(600))
			container := &template.Spec.Containers[0]
			container.Args, container.VolumeMounts = []string{"-linger=1h", "-lock=/data/lock"}, []corev1.VolumeMount{{Name: volume.Name, MountPath: "/data"}}
		}})).To(Succeed())
		first := must(cluster.Pods(ctx, "ledger"))[0]
		beTerminating := ConsistOf(And(HaveField("UID", first.UID), HaveField("DeletionTimestamp", Not(BeNil()))))
		maintenance := specs.StartMaintenance(ctx, cluster, "power-cut", node)
		Eventually(ctx, cluster.Pods).WithArguments("ledger").Should(beTerminating)

		By("cutting the power")
		Expect(cluster.PowerOff(node)).To(Succeed())
		specs.WaitUntilDrained(ctx, cluster, maintenance)
		Expect(cluster.Node(ctx, node)).To(specs.HaveReady(corev1.ConditionUnknown))
		drain := &v1alpha1.NodeDrain{}
		Expect(scenario.Client.Get(ctx, client.ObjectKey{Namespace: scenario.Namespace, Name: cluster.Name + "." + node}, drain)).To(Succeed())
		Expect(drain.Status.Conditions).To(ContainElement(And(HaveField("Type", v1alpha1.DrainedCondition), HaveField("Message", ContainSubstring(first.Name)))))
		Consistently(ctx, cluster.Pods).WithArguments("ledger").WithTimeout(healthCheck).Should(beTerminating)

		By("bringing the power back, so that the kubelet can confirm that the pod has stopped")
		Expect(cluster.PowerOn(node)).To(Succeed())
		Eventually(ctx, cluster.Pods).WithArguments("ledger").Should(ConsistOf(And(
			HaveField("Spec.NodeName", workers[1]),
			HaveField("Status.ContainerStatuses", ConsistOf(And(HaveField("Ready", true), HaveField("RestartCount", BeZero())))),
		)))
		specs.GiveBack(ctx, cluster, maintenance)
		must(cluster.Kubectl(ctx, "delete", "statefulset/ledger", "--cascade=orphan"))
		must(cluster.Kubectl(ctx, "delete", "pod/"+first.Name, "--grace-period=1"))
	})

	It("manages itself, and drydock drains the nodes of its own two pods one after the other", func(ctx context.Context) {
		Expect(cluster.SelfHost(ctx)).To(Succeed())
		machines, before := must(cluster.Machines(ctx)), must(scenario.Drydock.Pods(ctx))
		nodes := []string{before[0].Spec.NodeName, before[1].Spec.NodeName}
		Expect(nodes[0]).NotTo(Equal(nodes[1]))
		shop := must(traffic.Web(ctx, cluster, lab.App{Name: "shop", Replicas: 2, MaxUnavailable: "1"}))
		recorder := must(cluster.Record(ctx))

		for i, node := range nodes {
			By("draining " + node)
			maintenance := specs.StartMaintenance(ctx, cluster, fmt.Sprint("own-", i), node)
			specs.WaitUntilDrained(ctx, cluster, maintenance)
			Expect(scenario.Drydock.Pods(ctx)).NotTo(ContainElement(HaveField("Spec.NodeName", node)))
			specs.GiveBack(ctx, cluster, maintenance)
		}

		for _, pod := range before {
			Expect(recorder.Evictions()).To(ContainElement(HaveField("UID", pod.UID)))
		}
		Expect(recorder.Violations()).To(BeEmpty())
		Expect(shop.Stop(ctx)).To(And(HaveField("Sent", BeNumerically(">", 0)), HaveField("Errors", BeEmpty())))
		for _, machine := range machines {
			Expect(cluster.MachineOf(ctx, machine.Status.NodeRef.Name)).To(And(
				HaveField("UID", machine.UID), HaveField("Annotations", Not(HaveKey(clusterv1.MachineSkipRemediationAnnotation))),
			))
		}
		must(scenario.Kubectl(ctx, "rollout", "status", "deployment/drydock", "--namespace="+lab.DrydockNamespace, "--timeout=3m"))
	})
})

// useVariable adds drydock's patch to the ClusterClass, and sets its variable.
func useVariable(value string) func(client.Object) {
	return func(o client.Object) {
		switch o := o.(type) {
		case *clusterv1.ClusterClass:
			o.Spec.Patches = append(o.Spec.Patches, clusterv1.ClusterClassPatch{Name: "drydock", External: &clusterv1.ExternalPatchDefinition{
				DiscoverVariablesExtension: "drydock-discover-variables-v1.drydock",
				GeneratePatchesExtension:   "drydock-generate-patches-v1.drydock",
				ValidateTopologyExtension:  "drydock-validate-topology-v1.drydock",
			}})
		case *clusterv1.Cluster:
			o.Spec.Topology.Variables = []clusterv1.ClusterVariable{{Name: v1alpha1.VariableName, Value: apiextensionsv1.JSON{Raw: []byte(value)}}}
		}
	}
}
