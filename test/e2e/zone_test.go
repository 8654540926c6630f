package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("The zone-scaler example", Ordered, Label("zone"), func() {
	var (
		scenario *lab.Scenario
		cluster  *lab.Cluster
		recorder *lab.Recorder
		scaler   *exec.Cmd
	)
	example := func(file string) string { return filepath.Join(theLab.Root, "examples", "zone-scaler", file) }
	binary := func() string { return filepath.Join(scenario.Dir, "zone-scaler") }
	startScaler := func() {
		GinkgoHelper()
		scaler = exec.Command(binary(), "--kubeconfig="+binary()+".kubeconfig", "--namespace="+scenario.Namespace)
		scaler.Stderr = GinkgoWriter
		Expect(scaler.Start()).To(Succeed())
	}
	killScaler := func() {
		if scaler != nil {
			_, _ = scaler.Process.Kill(), scaler.Wait() // Both report that it is dead.
		}
	}
	replicas := func(ctx context.Context) (counts []int32, _ error) {
		for _, zone := range []string{"a", "b", "c"} {
			md, err := cluster.MachineDeployment(ctx, zone)
			if err != nil {
				return nil, err
			}
			counts = append(counts, *md.Spec.Replicas)
		}
		return counts, nil
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "zone")
		cluster = must(scenario.CreateCluster(ctx, lab.ClusterSpec{
			Groups: []lab.Group{
				{Name: "a", Zone: "a", Replicas: 1, Autoscaled: true},
				{Name: "b", Zone: "b", Replicas: 1, Autoscaled: true},
				{Name: "c", Zone: "c", Replicas: 1, Autoscaled: true},
			},
			Edit: func(o client.Object) {
				if c, ok := o.(*clusterv1.Cluster); ok {
					for _, md := range c.Spec.Topology.Workers.MachineDeployments {
						md.Metadata.Labels["zone-scaler.example.com/enabled"] = "true"
					}
				}
			},
		}))

		By("running the example under its own role")
		out, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-w", "-o", binary(), example("")).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(out))
		DeferCleanup(os.Remove, binary())
		must(theLab.Management.Kubectl(ctx, "apply", "--filename", example("rbac.yaml"), "--filename", example("deployment.yaml")))
		kubeconfig := must(clientcmd.LoadFromFile(scenario.Kubeconfig))
		for _, user := range kubeconfig.AuthInfos {
			user.Impersonate = "system:serviceaccount:zone-scaler:zone-scaler"
		}
		Expect(clientcmd.WriteToFile(*kubeconfig, binary()+".kubeconfig")).To(Succeed())
		DeferCleanup(killScaler)
		startScaler()

		By("filling every node, so that an evicted pod needs a new one")
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
		Expect(cluster.Deploy(ctx, lab.App{Name: "web", Replicas: 3, MaxUnavailable: "1", Edit: func(t *corev1.PodTemplateSpec) {
			t.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
		}})).To(Succeed())
		recorder = must(cluster.Record(ctx))
		manageAndObserve(ctx, scenario, cluster)
	})

	It("makes up for a zone under maintenance while an upgrade is held", func(ctx context.Context) {
		must(scenario.Kubectl(ctx, "annotate", "cluster", "prod", "drydock.dev/hold=not before Monday"))
		Expect(cluster.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		expectUpgradeHeld(ctx, cluster, "not before Monday")

		must(scenario.Kubectl(ctx, "apply", "--filename", example("maintenance.yaml")))
		Eventually(ctx, replicas).Should(Equal([]int32{2, 1, 1}))
		Eventually(ctx, func(g Gomega) {
			intact, err := cluster.NodeNames(ctx, "a", "b")
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(cluster.Pods(ctx, "web")).To(And(HaveLen(3), HaveEach(And(
				HaveField("Status.Phase", corev1.PodRunning), HaveField("Spec.NodeName", BeElementOf(intact))))))
		}).Should(Succeed())
		must(scenario.Kubectl(ctx, "wait", "--for=condition=Drained", "--filename", example("maintenance.yaml")))

		expectUpgradeHeld(ctx, cluster, "not before Monday")
		Expect(cluster.Nodes(ctx)).To(And(HaveLen(4), HaveEach(HaveField("Status.NodeInfo.KubeletVersion", lab.Version))))
	})

	It("scales back, also when the maintenance ended while it was down", func(ctx context.Context) {
		killScaler()
		must(scenario.Kubectl(ctx, "delete", "--filename", example("maintenance.yaml")))
		Eventually(ctx, overviewOf(cluster)).Should(haveCondition("UnderMaintenance", metav1.ConditionFalse))
		Expect(replicas(ctx)).To(Equal([]int32{2, 1, 1}))

		startScaler()
		Eventually(ctx, replicas).Should(Equal([]int32{1, 1, 1}))
		Eventually(ctx, cluster.MachineDeployment).WithArguments("a").ShouldNot(HaveField("Annotations", HaveKey(HavePrefix("zone-scaler"))))
		Eventually(ctx, cluster.NodeNames).Should(HaveLen(3))
		Eventually(ctx, cluster.Pods).WithArguments("web").Should(And(HaveLen(3), HaveEach(HaveField("Status.Phase", corev1.PodRunning))))
		Expect(recorder.Violations()).To(BeEmpty())
		expectUpgradeHeld(ctx, cluster, "not before Monday")
	})
})
