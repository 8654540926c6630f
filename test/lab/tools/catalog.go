package tools

// kubernetesVersion matches hack/tools/kubernetes/go.mod.
const kubernetesVersion = "1.34.3"

const (
	cloudNativePGModule = "github.com/cloudnative-pg/cloudnative-pg"
	// CloudNativePGVersion is that of the program "cloudnative-pg".
	CloudNativePGVersion = "1.30.2"
)

// A tool says where one program comes from. The sources are tried in the order of the fields.
type tool struct {
	// kubernetes marks the programs that KUBEBUILDER_ASSETS or the PATH may supply, all or none.
	kubernetes bool
	// conda is a conda-forge package with its version, as name=version.
	conda string
	// pkg is the Go main package. With module it is a tool of the go.mod in that folder of the
	// checkout; without, it ends in @version and is installed on its own.
	pkg, module string
	// capi marks the programs whose version DRYDOCK_CAPI_VERSION replaces.
	capi bool
}

// catalog holds every program by the name of its binary.
var catalog = map[string]tool{
	"kube-apiserver":          kubernetesTool("kube-apiserver", "kubernetes-server"),
	"kube-controller-manager": kubernetesTool("kube-controller-manager", "kubernetes-server"),
	"kube-scheduler":          kubernetesTool("kube-scheduler", "kubernetes-server"),
	"kubectl":                 kubernetesTool("kubectl", "kubernetes-client"),

	"capi":                  {pkg: capiCore, module: ".", capi: true},
	"kubeadm-control-plane": {pkg: capiModule + "/controlplane/kubeadm", module: ".", capi: true},
	"kubeadm-bootstrap":     {pkg: capiModule + "/bootstrap/kubeadm", module: ".", capi: true},
	"clusterctl":            {pkg: capiModule + "/cmd/clusterctl", module: ".", capi: true},

	"etcd":           {pkg: "go.etcd.io/etcd/server/v3", module: "hack/tools/etcd"},
	"kwok":           {pkg: "sigs.k8s.io/kwok/cmd/kwok", module: "hack/tools/kwok"},
	"controller-gen": {pkg: "sigs.k8s.io/controller-tools/cmd/controller-gen", module: "hack/tools/controller-gen"},
	"ginkgo":         {pkg: "github.com/onsi/ginkgo/v2/ginkgo", module: "."},
	"golangci-lint":  {conda: "golangci-lint=2.12.2", pkg: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2"},

	"kustomize":    {conda: "kustomize=5.8.1", pkg: "sigs.k8s.io/kustomize/kustomize/v5@v5.8.1"},
	"helm":         {conda: "kubernetes-helm=4.2.0", pkg: "helm.sh/helm/v4/cmd/helm@v4.2.0"},
	"promtool":     {pkg: "github.com/prometheus/prometheus/cmd/promtool@v0.316.0"},
	"glua":         {pkg: "github.com/yuin/gopher-lua/cmd/glua@v1.1.2"},
	"crd-ref-docs": {pkg: "github.com/elastic/crd-ref-docs@v0.3.0"},

	"coredns":        {conda: "coredns=1.8.4"},
	"cloudnative-pg": {pkg: cloudNativePGModule + "/cmd/manager@v" + CloudNativePGVersion},
}

func kubernetesTool(name, condaPackage string) tool {
	return tool{
		kubernetes: true,
		conda:      condaPackage + "=" + kubernetesVersion,
		pkg:        "k8s.io/kubernetes/cmd/" + name,
		module:     "hack/tools/kubernetes",
	}
}
