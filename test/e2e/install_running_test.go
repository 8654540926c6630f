package e2e_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/keyutil"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("An installed drydock", Ordered, Label("install"), func() {
	var (
		scenario    *lab.Scenario
		cluster     *lab.Cluster
		policy      *v1alpha1.MaintenancePolicy
		maintenance *v1alpha1.NodeMaintenance
		config      *runtimev1.ExtensionConfig
	)
	expectRegistration := func(ctx context.Context, status metav1.ConditionStatus, reason string) {
		GinkgoHelper()
		for _, object := range []any{fetch(scenario.Client, policy), fetch(scenario.Client, maintenance)} {
			Eventually(ctx, object).Should(haveCondition(v1alpha1.HooksRegisteredCondition, status, withReason(reason)))
		}
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "installed")
		cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 2}}}))
		nodes := must(cluster.NodeNames(ctx, "a"))
		Expect(cluster.Deploy(ctx, lab.App{Name: "web", Replicas: 1, On: nodes[:1]})).To(Succeed())
		policy = &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("all")}
		maintenance = &v1alpha1.NodeMaintenance{
			ObjectMeta: scenario.Meta("rewire"),
			Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: cluster.Name, NodeNames: nodes[:1], Stage: v1alpha1.StageDrain},
		}
		Expect(errors.Join(scenario.Client.Create(ctx, policy), scenario.Client.Create(ctx, maintenance))).To(Succeed())
		config = must(fetch(scenario.Client, &runtimev1.ExtensionConfig{ObjectMeta: metav1.ObjectMeta{Name: scenario.Drydock.Name}})(ctx))
	})

	It("can be waited for with kubectl", func(ctx context.Context) {
		must(scenario.Kubectl(ctx, "wait", "--for=condition=Drained", "--timeout=2m", "nodemaintenances.drydock.dev/rewire"))
		Expect(cluster.Pods(ctx, "web")).NotTo(ContainElement(HaveField("Spec.NodeName", maintenance.Spec.NodeNames[0])))
		must(scenario.Kubectl(ctx, "wait", "--for=condition=Drained", "--timeout=0", "nodedrains", "--all"))
	})

	It("serves every metric that the alerts, the dashboard and the manual name, without names in its labels", func(ctx context.Context) {
		Expect(cluster.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(ctx, func(g Gomega, ctx context.Context) {
			served, err := installGet(ctx, scenario.Drydock.DiagnosticsURL+"/metrics", "")
			g.Expect(err).NotTo(HaveOccurred())
			ours := strings.Join(regexp.MustCompile(`(?m)^drydock_.*\n`).FindAllString(served, -1), "")
			g.Expect(ours).To(And(
				ContainSubstring(`drydock_held_clusters{reason="Maintenance"} 1`), ContainSubstring(`drydock_node_drains{phase="Drained"} 1`),
				Not(ContainSubstring(scenario.Namespace)), Not(ContainSubstring(cluster.Name)), Not(ContainSubstring(maintenance.Spec.NodeNames[0]))))
			for _, file := range []string{"config/monitoring/alerts.yaml", "config/monitoring/dashboard.json", "docs/operations.md"} {
				text := string(must(os.ReadFile(filepath.Join(theLab.Root, file))))
				named := regexp.MustCompile(`(?:by \((?:le, )?(\w+)[^)]*\) \((?:rate\()?)?\b(drydock_[a-z_]+)`).FindAllStringSubmatch(text, -1)
				g.Expect(named).NotTo(BeEmpty(), file)
				for _, match := range named {
					label, metric := match[1], match[2]
					g.Expect(ours).To(MatchRegexp(`(?m)^%s(_count)?[{ ].*%s`, metric, label), file)
				}
			}
		}).Should(Succeed())
		Expect(scenario.Client.Delete(ctx, must(cluster.Get(ctx)))).To(Succeed())
	})

	It("is called for a namespace without a label, and says when that has opted out", func(ctx context.Context) {
		expectRegistration(ctx, metav1.ConditionTrue, v1alpha1.RegisteredReason)
		must(scenario.Kubectl(ctx, "label", "namespace", scenario.Namespace, "drydock.dev/enabled=false"))
		expectRegistration(ctx, metav1.ConditionFalse, v1alpha1.NamespaceNotSelectedReason)
		_, advice, _ := strings.Cut(conditions.GetMessage(must(fetch(scenario.Client, maintenance)(ctx)), v1alpha1.HooksRegisteredCondition), ": kubectl ")
		must(scenario.Kubectl(ctx, strings.Fields(advice)...))
		expectRegistration(ctx, metav1.ConditionTrue, v1alpha1.RegisteredReason)
	})

	It("says when RuntimeSDK has been turned off since it was discovered", func(ctx context.Context) {
		Expect(scenario.Client.Delete(ctx, config)).To(Succeed())
		config = &runtimev1.ExtensionConfig{ObjectMeta: metav1.ObjectMeta{Name: "drydock", Labels: config.Labels}, Spec: config.Spec}
		Expect(scenario.Client.Create(ctx, config)).To(Succeed())
		Eventually(ctx, fetch(scenario.Client, config)).Should(haveCondition(runtimev1.ExtensionConfigDiscoveredCondition, metav1.ConditionTrue))
		expectRegistration(ctx, metav1.ConditionTrue, v1alpha1.RegisteredReason)

		installWebhookWithoutRuntimeSDK(ctx, scenario, config)
		// A new process does not wait for its next look.
		scenario.Drydock.Stop()
		Expect(scenario.Drydock.Start(ctx)).To(Succeed())
		expectRegistration(ctx, metav1.ConditionFalse, v1alpha1.RuntimeSDKDisabledReason)

		// The webhook's refusal has the same status code as the role's would.
		Expect(scenario.Drydock.Forbidden()).To(ConsistOf(ContainSubstring("extensionconfigs")))
		scenario.Drydock.Stop()
		scenario.Drydock.Proxy.Reset()
		Expect(scenario.Client.Delete(ctx, config)).To(Succeed())
	})
})

var _ = Describe("drydock's certificates", Ordered, Label("install"), func() {
	var (
		drydock         *lab.Drydock
		dir             string
		serving, caller = installCertificate{}, installCertificate{}
	)
	discover := func(ctx context.Context, trusted installCertificate, own ...tls.Certificate) error {
		roots := x509.NewCertPool()
		roots.AddCert(trusted.Leaf)
		drydock.HTTP = &http.Client{Transport: &http.Transport{
			DisableKeepAlives: true,
			TLSClientConfig:   &tls.Config{RootCAs: roots, Certificates: own, MinVersion: tls.VersionTLS12},
		}}
		return drydock.CallHook(ctx, "Discovery", &runtimehooksv1.DiscoveryRequest{}, &runtimehooksv1.DiscoveryResponse{})
	}
	// mount updates the folder as the kubelet updates a volume: it swaps one link, and removes the old files.
	mount := func() {
		data := filepath.Join(dir, "..data")
		old, _ := os.Readlink(data)
		next := must(os.MkdirTemp(dir, ".."))
		serving.write(next)
		Expect(errors.Join(os.WriteFile(filepath.Join(next, "client-ca.crt"), caller.pem(), 0o600),
			os.Symlink(next, data+"_tmp"), os.Rename(data+"_tmp", data), os.RemoveAll(old))).To(Succeed())
	}

	BeforeAll(func(ctx context.Context) {
		scenario := newBareScenario(ctx, "certificates")
		dir, serving, caller = GinkgoT().TempDir(), newInstallCertificate(), newInstallCertificate()
		mount()
		for _, file := range []string{"tls.crt", "tls.key", "client-ca.crt"} {
			Expect(os.Symlink(filepath.Join("..data", file), filepath.Join(dir, file))).To(Succeed())
		}
		drydock = must(scenario.StartDrydock(ctx, lab.DrydockOptions{
			Unregistered: true, Flags: []string{"--webhook-cert-dir=" + dir, "--webhook-client-ca-name=client-ca.crt"},
		}))
	})

	It("can require one of callers", func(ctx context.Context) {
		Expect(discover(ctx, serving, caller.Certificate)).To(Succeed())
		Expect(discover(ctx, serving)).NotTo(Succeed())
		Expect(discover(ctx, serving, newInstallCertificate().Certificate)).NotTo(Succeed())
		Eventually(drydock.Log).Should(And(ContainSubstring("client didn't provide a certificate"), ContainSubstring("unknown authority")))
	})

	It("are reloaded at every renewal, without a restart", func(ctx context.Context) {
		pid := drydock.PID()
		for range 2 {
			expired := serving
			serving = newInstallCertificate()
			mount()
			Eventually(ctx, discover).WithArguments(serving, caller.Certificate).Should(Succeed())
			Expect(discover(ctx, expired, caller.Certificate)).To(MatchError(ContainSubstring("unknown authority")))
		}
		Expect(drydock.PID()).To(Equal(pid))
	})
})

// installWebhookWithoutRuntimeSDK puts one ExtensionConfig before the webhook of a Cluster API that runs without
// the feature gate. The lab's Cluster API is shared, and keeps it on.
func installWebhookWithoutRuntimeSDK(ctx context.Context, scenario *lab.Scenario, config *runtimev1.ExtensionConfig) {
	certificate, dir := newInstallCertificate(), GinkgoT().TempDir()
	certificate.write(dir)
	_, url := startSecondCAPI(ctx, scenario, "--kubeconfig="+scenario.Kubeconfig, "--webhook-cert-dir="+dir, "--feature-gates=RuntimeSDK=false")
	url += "/validate-runtime-cluster-x-k8s-io-v1beta2-extensionconfig"
	webhook := &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: scenario.Namespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:           "without-runtime-sdk.lab.drydock.dev",
			ClientConfig:   admissionv1.WebhookClientConfig{URL: &url, CABundle: certificate.pem()},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: config.Labels},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{runtimev1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"extensionconfigs"}},
			}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
	Expect(scenario.Client.Create(ctx, webhook)).To(Succeed())
	DeferCleanup(func(ctx context.Context) error { return scenario.Client.Delete(ctx, webhook) })
	Eventually(ctx, func(ctx context.Context) error {
		return scenario.Client.Patch(ctx, config, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
	}).Should(MatchError(ContainSubstring("denied the request")))
}

// installCertificate is self-signed, and good for a server on loopback and for a client.
type installCertificate struct{ tls.Certificate }

func newInstallCertificate() installCertificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	template.Subject.CommonName = "drydock test"
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return installCertificate{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}}
}

func (c installCertificate) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate.Certificate[0]})
}

func (c installCertificate) write(dir string) {
	Expect(os.WriteFile(filepath.Join(dir, "tls.crt"), c.pem(), 0o600)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "tls.key"), must(keyutil.MarshalPrivateKeyToPEM(c.PrivateKey)), 0o600)).To(Succeed())
}
