package e2e_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/cluster-api/util/secret"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("A kubeconfig Secret that names a program or a file", Ordered, ContinueOnFailure, Label("kubeconfig"), func() {
	var (
		desk     maintenanceDesk
		nodes    []string
		original []byte
		summary  func(context.Context) (*v1alpha1.ClusterMaintenance, error)
	)
	store := func(ctx context.Context, kubeconfig []byte) {
		GinkgoHelper()
		Expect(lab.Update(ctx, desk.scenario.Client, &corev1.Secret{ObjectMeta: desk.scenario.Meta("prod-kubeconfig")}, func(s *corev1.Secret) {
			s.Data[secret.KubeconfigDataName] = kubeconfig
		})).To(Succeed())
	}
	// file holds credentials that work, so whoever reads it shows in the cluster's requests.
	file := func(name string, content []byte) string {
		path := filepath.Join(desk.scenario.Dir, name)
		Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
		return path
	}
	programRan := func() string { return filepath.Join(desk.scenario.Dir, "program-ran") }
	type change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)
	changes := []TableEntry{
		Entry("for a token", "tokenFile", change(func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.TokenFile = file("token", []byte("token"))
		})),
		Entry("for a certificate", "client-certificate", change(func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.ClientCertificate, u.ClientCertificateData = file("client.crt", u.ClientCertificateData), nil
		})),
		Entry("for a key", "client-key", change(func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.ClientKey, u.ClientKeyData = file("client.key", u.ClientKeyData), nil
		})),
		Entry("for a CA", "certificate-authority", change(func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			c.CertificateAuthority, c.CertificateAuthorityData = file("ca.crt", c.CertificateAuthorityData), nil
		})),
		Entry("as an auth provider", "auth-provider", change(func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.AuthProvider = &clientcmdapi.AuthProviderConfig{Name: "example"}
		})),
		Entry("to run", "exec", change(func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			*u = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
				APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
				Command: "touch", Args: []string{programRan()},
			}}
		})),
	}
	// storeChanged returns the cause that statuses should give.
	storeChanged := func(ctx context.Context, field string, edit change) string {
		GinkgoHelper()
		config := must(clientcmd.Load(original))
		current := config.Contexts[config.CurrentContext]
		edit(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
		store(ctx, must(clientcmd.Write(*config)))
		desk.cluster.Proxy.Reset()
		return "Secret prod-kubeconfig has " + field + ","
	}
	expectNotFollowed := func() {
		GinkgoHelper()
		Expect(programRan()).NotTo(BeAnExistingFile())
		Expect(desk.cluster.Proxy.Requests(proxy.Match{UserAgent: "drydock"})).To(BeEmpty())
		Expect(desk.cluster.Proxy.Requests(proxy.Match{UserAgent: "kubectl-drydock"})).To(BeEmpty())
	}
	dryRun := func(ctx context.Context) *v1alpha1.NodeMaintenance {
		return desk.file(ctx, "dry-run", v1alpha1.NodeMaintenanceSpec{NodeNames: nodes, Stage: v1alpha1.StageIdle})
	}
	unreachable := func(conditionType string, status metav1.ConditionStatus, cause string) types.GomegaMatcher {
		return haveCondition(conditionType, status, withReason(v1alpha1.UnreachableReason), withMessage(cause))
	}

	BeforeAll(func(ctx context.Context) {
		desk.scenario = newScenario(ctx, "kubeconfig")
		desk.cluster = must(desk.scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}}}))
		nodes, original = must(desk.cluster.NodeNames(ctx)), must(os.ReadFile(desk.cluster.Kubeconfig))
		summary = fetch(desk.scenario.Client, &v1alpha1.ClusterMaintenance{ObjectMeta: desk.scenario.Meta(desk.cluster.Name)})
	})

	DescribeTable("is not followed for a dry run, which says why", func(ctx context.Context, field string, edit change) {
		cause := storeChanged(ctx, field, edit)
		m := dryRun(ctx)
		desk.await(ctx, m, HaveField("Status.Conditions", ContainElement(And(HaveField("Type", v1alpha1.PlannedCondition), Not(withReason(v1alpha1.PlanningReason))))))
		expectNotFollowed()
		desk.await(ctx, m, unreachable(v1alpha1.PlannedCondition, metav1.ConditionFalse, cause))
	}, changes)

	DescribeTable("is not followed to manage the cluster or to uninstall, and each status says why", func(ctx context.Context, field string, edit change) {
		// A connection that is open keeps the credentials that it was made with.
		desk.scenario.Drydock.Stop()
		cause := storeChanged(ctx, field, edit)
		Expect(desk.scenario.Drydock.Start(ctx)).To(Succeed())

		drain := desk.file(ctx, "drain", v1alpha1.NodeMaintenanceSpec{NodeNames: nodes})
		Eventually(ctx, summary).Should(unreachable(v1alpha1.ObservedCondition, metav1.ConditionFalse, cause))
		desk.await(ctx, drain, unreachable(v1alpha1.BlockedCondition, metav1.ConditionTrue, cause))
		desk.await(ctx, dryRun(ctx), unreachable(v1alpha1.PlannedCondition, metav1.ConditionFalse, cause))
		admin := pluginUser{kubeconfig: desk.scenario.Kubeconfig}
		Expect(admin.run(ctx, 1, "uninstall", "--dry-run", "--maintenances=Cancel", "--namespace", desk.scenario.Namespace)).To(ContainSubstring(cause))
		expectNotFollowed()
	}, changes)

	It("is used again once it stands alone, with no restart", func(ctx context.Context) {
		Expect(desk.scenario.Client.Create(ctx, &v1alpha1.MaintenancePolicy{ObjectMeta: desk.scenario.Meta("all")})).To(Succeed())
		store(ctx, original)
		Eventually(ctx, summary).Should(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionTrue))
	})
})
