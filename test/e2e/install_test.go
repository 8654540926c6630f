package e2e_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/tools"
	"github.com/capi-drydock/drydock/test/release"
)

// These run on an API server of their own. It has cert-manager's CRDs but no controller and no kubelet, so
// some specs start the Deployment's container themselves.
var _ = Describe("Installing a release", Ordered, Label("install"), func() {
	const version = "v0.1.7"
	var (
		api              lab.API
		dir, dist, chart string
	)
	deploymentIn := func(ctx context.Context, namespace string) *appsv1.Deployment {
		GinkgoHelper()
		return must(fetch(api.Client, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "drydock"}})(ctx))
	}
	extensionConfig := func(ctx context.Context) (*runtimev1.ExtensionConfig, error) {
		return fetch(api.Client, &runtimev1.ExtensionConfig{ObjectMeta: metav1.ObjectMeta{Name: "drydock"}})(ctx)
	}
	// expectWiredUp checks the names by which the objects find each other.
	expectWiredUp := func(ctx context.Context, namespace string) {
		GinkgoHelper()
		get := func(object, path string) string {
			return must(api.Kubectl(ctx, "get", "--namespace", namespace, object, "--output=jsonpath={"+path+"}"))
		}
		config, pod := must(extensionConfig(ctx)), deploymentIn(ctx, namespace).Spec.Template
		service, secret := config.Spec.ClientConfig.Service, get("certificate/drydock-serving-cert", ".spec.secretName")
		Expect(service.Namespace).To(Equal(namespace))
		Expect(get("certificate/drydock-serving-cert", ".spec.dnsNames[0]")).To(Equal(service.Name + "." + namespace + ".svc"))
		Expect(config.Annotations).To(HaveKeyWithValue(runtimev1.InjectCAFromSecretAnnotation, namespace+"/"+secret))
		Expect(pod.Spec.Volumes[0].Projected.Sources[0].Secret.Name).To(Equal(secret))
		Expect(pod.Spec.Containers[0].Ports).To(ContainElement(And(HaveField("ContainerPort", int32(9443)),
			HaveField("Name", get("service/"+service.Name, fmt.Sprintf(".spec.ports[?(@.port==%d)].targetPort", *service.Port))))))
		labels := must(json.Marshal(pod.Labels))
		Expect(get("service/"+service.Name, ".spec.selector")).To(MatchJSON(labels))
		Expect(get("poddisruptionbudget/drydock", ".spec.selector.matchLabels")).To(MatchJSON(labels))
		Expect(get("clusterrolebinding/drydock", ".subjects[0].namespace")).To(Equal(namespace))
	}
	helm := func(ctx context.Context, args ...string) error {
		_, err := release.Run(ctx, "helm", append(args, "--namespace=platform", "--kubeconfig="+api.Kubeconfig)...)
		return err
	}
	token := func(ctx context.Context, namespace, account string) string {
		return strings.TrimSpace(must(api.Kubectl(ctx, "create", "token", "--namespace", namespace, account)))
	}
	// runContainer does what a kubelet would for the Deployment, until the spec ends. It returns where the metrics are.
	runContainer := func(ctx context.Context, namespace string) (*gexec.Session, *net.TCPAddr) {
		GinkgoHelper()
		pod := deploymentIn(ctx, namespace).Spec.Template.Spec
		kubeconfig := must(clientcmd.LoadFromFile(api.Kubeconfig))
		for user := range kubeconfig.AuthInfos {
			kubeconfig.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: token(ctx, namespace, pod.ServiceAccountName)}
		}
		Expect(clientcmd.WriteToFile(*kubeconfig, filepath.Join(dir, "pod.kubeconfig"))).To(Succeed())
		newInstallCertificate().write(dir)
		hooks, health, metrics := installFreeAddress(), installFreeAddress(), installFreeAddress()
		container := exec.CommandContext(context.WithoutCancel(ctx), must(theLab.DrydockBinary()), append(pod.Containers[0].Args,
			"--kubeconfig="+filepath.Join(dir, "pod.kubeconfig"), "--webhook-cert-dir="+dir,
			fmt.Sprint("--webhook-port=", hooks.Port), "--health-addr="+health.String(), "--diagnostics-address="+metrics.String())...)
		container.Env = []string{"POD_NAMESPACE=" + namespace, "POD_NAME=drydock-0", "TMPDIR=" + dir}
		process := must(gexec.Start(container, GinkgoWriter, GinkgoWriter))
		DeferCleanup(func() { Eventually(process.Kill()).Should(gexec.Exit()) })
		for _, probe := range []*corev1.Probe{pod.Containers[0].ReadinessProbe, pod.Containers[0].LivenessProbe} {
			Eventually(ctx, installGet).WithArguments("http://"+health.String()+probe.HTTPGet.Path, "").Should(Equal("ok"))
		}
		return process, metrics
	}

	BeforeAll(func(ctx context.Context) {
		api, dir = spareManagementAPI(ctx, v1alpha1.GroupVersion.Group), GinkgoT().TempDir()
		dist = filepath.Join(dir, "runtime-extension-drydock", version)
		chart = filepath.Join(dist, "drydock-"+version[1:]+".tgz")
		Expect(release.Pack(ctx, version, dist)).To(Succeed())
		installCertManagerCRDs(ctx, api)
	})

	It("works with Helm, in any namespace, and uninstalling keeps the CRDs", func(ctx context.Context) {
		Expect(helm(ctx, "install", "drydock", chart, "--create-namespace")).To(Succeed())
		expectWiredUp(ctx, "platform")
		Expect(helm(ctx, "uninstall", "drydock")).To(Succeed())
		Expect(api.Kubectl(ctx, "get", "extensionconfigs", "--output=name")).To(BeEmpty())
		Expect(api.Kubectl(ctx, "get", "crd", "nodemaintenances.drydock.dev")).Error().NotTo(HaveOccurred())
	})

	It("refuses helm uninstall while a Cluster is managed, until the commands that it prints have run", func(ctx context.Context) {
		Expect(helm(ctx, "install", "drydock", chart)).To(Succeed())
		process, _ := runContainer(ctx, "platform")
		must(api.Apply(ctx, `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {namespace: default, name: prod}, spec: {paused: false}}`))
		must(api.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {namespace: default, name: prod}, spec: {clusterSelector: {}}}`))
		DeferCleanup(func(ctx context.Context) {
			must(api.Kubectl(ctx, "delete", "--namespace=default", "cluster/prod", "maintenancepolicy/prod"))
		})
		Eventually(ctx, process.Err).Should(gbytes.Say(`inUse\W+true`))

		By("drydock being down, which makes no difference")
		Eventually(process.Kill()).Should(gexec.Exit())
		installed := func() string {
			return must(api.Kubectl(ctx, "get", "--namespace=platform", "--output=name", "deployments,services,serviceaccounts,clusterroles,extensionconfigs"))
		}
		before := installed()
		refusal := helm(ctx, "uninstall", "drydock")
		Expect(refusal).To(MatchError(ContainSubstring("drydock still manages Clusters")))
		Expect(installed()).To(Equal(before))
		Expect(helm(ctx, "upgrade", "drydock", chart)).To(Succeed(), "the release is still sound")

		_, commands, _ := strings.Cut(refusal.Error(), "Run this first: ")
		commands, _, _ = strings.Cut(commands, "\n")
		admin := pluginUser{kubeconfig: api.Kubeconfig}
		pluginExit(ctx, admin.exec("sh", "-c", `PATH="$0:$PATH"; `+commands, filepath.Dir(must(tools.Path(ctx, "kubectl")))), 0)
		Expect(helm(ctx, "uninstall", "drydock")).To(Succeed())
		Expect(api.Kubectl(ctx, "get", "--namespace=platform", "--output=name", "deployments,configmaps,validatingadmissionpolicies")).To(BeEmpty())
		Expect(api.Kubectl(ctx, "get", "--namespace=default", "cluster/prod", "--output=yaml")).NotTo(ContainSubstring("drydock.dev"))
	})

	It("works with clusterctl", func(ctx context.Context) {
		core := filepath.Join(dir, "cluster-api", "v1.14.2")
		Expect(os.MkdirAll(core, 0o700)).To(Succeed())
		config := filepath.Join(dir, "clusterctl.yaml")
		for path, content := range map[string]string{
			filepath.Join(core, "components.yaml"): "{apiVersion: v1, kind: Namespace, metadata: {name: capi-system}}",
			filepath.Join(core, "metadata.yaml"):   "{apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3, kind: Metadata, releaseSeries: [{major: 1, minor: 14, contract: v1beta2}]}",
			config: fmt.Sprintf(`{DRYDOCK_CALLBACK_ALLOWED_HOSTS: "ops.example,*.corp.example", cert-manager: {url: %[1]s/none.yaml}, providers: [
				{name: cluster-api, type: CoreProvider, url: %[1]s/components.yaml},
				{name: drydock, type: RuntimeExtensionProvider, url: %[2]s/runtime-extension-components.yaml}]}`, core, dist),
		} {
			Expect(os.WriteFile(path, must(yaml.YAMLToJSON([]byte(content))), 0o600)).To(Succeed())
		}
		must(release.Run(ctx, "clusterctl", "init", "--config", config, "--kubeconfig", api.Kubeconfig,
			"--core=cluster-api:v1.14.2", "--bootstrap=-", "--control-plane=-", "--runtime-extension=drydock:"+version))
		must(api.Kubectl(ctx, "apply", "--validate=strict", "--filename", filepath.Join(dist, "extension-config.yaml")))

		expectWiredUp(ctx, "drydock-system")
		Expect(deploymentIn(ctx, "drydock-system").Spec.Template.Spec.Containers).To(ConsistOf(And(
			HaveField("Image", release.Image+":"+version),
			HaveField("Args", ContainElements("--callback-allowed-hosts=ops.example,*.corp.example", "--webhook-client-ca-name=")))))
	})

	It("works with kustomize", func(ctx context.Context) {
		Expect(api.Kubectl(ctx, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "--warnings-as-errors",
			"--kustomize", filepath.Join(theLab.Root, "config", "default"))).To(ContainSubstring("extensionconfig.runtime.cluster.x-k8s.io/drydock"))
	})

	It("keeps no namespace from being deleted", func(ctx context.Context) {
		must(api.Kubectl(ctx, "create", "namespace", "doomed"))
		must(api.Kubectl(ctx, "create", "configmap", "--namespace=doomed", v1alpha1.InUseConfigMap, "--from-literal=drydock=managed"))
		remove := func() error {
			_, err := api.Kubectl(ctx, "delete", "configmap", "--namespace=doomed", v1alpha1.InUseConfigMap, "--dry-run=server")
			return err
		}
		Eventually(ctx, remove).Should(MatchError(ContainSubstring("drydock still manages Clusters")))
		must(api.Kubectl(ctx, "delete", "namespace", "doomed", "--wait=false"))
		Eventually(ctx, remove).Should(Succeed())
	})

	It("has pods that meet the restricted Pod Security Standard", func(ctx context.Context) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "drydock-system", Name: "drydock"}, Spec: deploymentIn(ctx, "drydock-system").Spec.Template.Spec}
		Expect(api.Client.Create(ctx, pod.DeepCopy(), client.DryRunAll)).To(Succeed())
		pod.Spec.SecurityContext = nil
		Expect(api.Client.Create(ctx, pod, client.DryRunAll)).To(MatchError(ContainSubstring(`violates PodSecurity "restricted`)))
	})

	It("runs with the Deployment's flags and account, even before Cluster API can register it", func(ctx context.Context) {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "extensionconfigs.runtime.cluster.x-k8s.io"}}
		crd.Spec = must(fetch(api.Client, crd)(ctx)).Spec
		must(api.Kubectl(ctx, "delete", "crd", crd.Name))
		process, metrics := runContainer(ctx, "drydock-system")

		By("saying that upgrades are not held")
		policy := &v1alpha1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "all"}}
		Expect(api.Client.Create(ctx, policy)).To(Succeed())
		notHeld := func(reason string) OmegaMatcher {
			return haveCondition(v1alpha1.HooksRegisteredCondition, metav1.ConditionFalse, withReason(reason), withMessage("upgrades are not being held"))
		}
		Eventually(ctx, fetch(api.Client, policy)).Should(notHeld(v1alpha1.NotRegisteredReason))
		Expect(api.ApplyCRDs(ctx, crd)).To(Succeed())
		Eventually(ctx, api.Kubectl).WithArguments("apply", "--filename", filepath.Join(dist, "extension-config.yaml")).Should(ContainSubstring("created"))
		Eventually(ctx, fetch(api.Client, policy)).Should(notHeld(v1alpha1.NotDiscoveredReason))

		By("serving metrics to those who may read them")
		url := "https://" + metrics.String() + "/metrics"
		must(api.Kubectl(ctx, "create", "serviceaccount", "prometheus", "--namespace=drydock-system"))
		must(api.Kubectl(ctx, "create", "clusterrolebinding", "prometheus", "--clusterrole=drydock-metrics-reader", "--serviceaccount=drydock-system:prometheus"))
		Eventually(ctx, installGet).WithArguments(url, token(ctx, "drydock-system", "prometheus")).Should(ContainSubstring("\ndrydock_managed_clusters 0\n"))
		Expect(installGet(ctx, url, "")).Error().To(MatchError(ContainSubstring("401")))
		Expect(string(process.Err.Contents())).NotTo(ContainSubstring("is forbidden"))
	})
})

func installCertManagerCRDs(ctx context.Context, api lab.API) {
	GinkgoHelper()
	crds := filepath.Join(installModuleDir(ctx, "github.com/cert-manager/cert-manager@v1.19.6"), "deploy", "crds")
	files := "--filename=" + filepath.Join(crds, "cert-manager.io_issuers.yaml") + "," + filepath.Join(crds, "cert-manager.io_certificates.yaml")
	must(api.Kubectl(ctx, "create", files))
	must(api.Kubectl(ctx, "wait", "--for=condition=Established", files))
}

func installModuleDir(ctx context.Context, module string) string {
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	download.Dir = GinkgoT().TempDir()
	var info struct{ Dir string }
	Expect(json.Unmarshal([]byte(must(release.Output(download))), &info)).To(Succeed())
	return info.Dir
}

func installFreeAddress() *net.TCPAddr {
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	Expect(listener.Close()).To(Succeed())
	return listener.Addr().(*net.TCPAddr)
}

func installGet(ctx context.Context, url, token string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// The diagnostics server makes up its own certificate.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		body, err = nil, errors.New(response.Status)
	}
	return string(body), errors.Join(err, response.Body.Close())
}
