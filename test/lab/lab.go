// Package lab runs a real Cluster API on one machine, for the specs, the benchmarks and the demo.
// Only the kubelets and the cloud are simulated. Many processes can share one Lab; each Scenario in it
// has its own namespace, provider, drydock and clusters. StartReal makes a Lab with real kubelets.
package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab/internal/pki"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

// Scheme knows the kinds of Kubernetes, Cluster API and drydock.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, clusterv1.AddToScheme,
		runtimev1.AddToScheme, bootstrapv1.AddToScheme, controlplanev1.AddToScheme, v1alpha1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}()

// Lab is a management and a workload API server with their controllers.
type Lab struct {
	// Dir holds the kubeconfigs, the logs and the data.
	Dir string
	// Root is the checkout.
	Root string
	// Management and Workload reach the API servers as an administrator. Workload shows the
	// objects of all clusters at once; a Cluster's own client is usually the better choice.
	Management, Workload API

	ca      pki.Pair
	host    *host // Set only in the process that started the lab.
	drydock func() (string, error)
	real    *realLab // Set only by StartReal.
}

// state is what another process needs to attach.
type state struct {
	CA pki.Pair
}

// Open attaches to the lab whose state file DRYDOCK_LAB names. Without that it starts one.
func Open(ctx context.Context) (*Lab, error) {
	if path := os.Getenv("DRYDOCK_LAB"); path != "" {
		return Attach(ctx, path)
	}
	return Start(ctx, "")
}

// Attach joins a running lab. It brings drydock's CRDs up to date, and removes what the scenarios
// of dead processes have left.
func Attach(ctx context.Context, stateFile string) (*Lab, error) {
	data, err := os.ReadFile(stateFile)
	if err != nil {
		return nil, fmt.Errorf("no lab is running there: %w", err)
	}
	var s state
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, fmt.Errorf("reading %s: %w", stateFile, err)
	}
	l, err := connect(ctx, filepath.Dir(stateFile), s.CA)
	if err != nil {
		return nil, err
	}
	if err := l.applyOwnAPIs(ctx); err != nil {
		return nil, err
	}
	return l, l.removeAbandoned(ctx)
}

func connect(ctx context.Context, dir string, ca pki.Pair) (*Lab, error) {
	// Left without a logger, controller-runtime prints a stack trace. One that was set before stays.
	ctrllog.SetLogger(logr.Discard())
	l := &Lab{ca: ca}
	l.drydock = sync.OnceValues(func() (string, error) {
		if path := os.Getenv("DRYDOCK_BIN"); path != "" {
			return path, nil
		}
		return tools.Build(context.WithoutCancel(ctx), "drydock")
	})
	var errs [4]error
	l.Dir, errs[0] = filepath.Abs(dir)
	l.Root, errs[1] = tools.Root()
	l.Management, errs[2] = loadAPI(filepath.Join(l.Dir, "management.kubeconfig"))
	l.Workload, errs[3] = loadAPI(filepath.Join(l.Dir, "workload.kubeconfig"))
	return l, errors.Join(errs[:]...)
}

// StateFile is what Attach takes.
func (l *Lab) StateFile() string {
	return filepath.Join(l.Dir, "state.json")
}

// DrydockBinary returns DRYDOCK_BIN, or else builds cmd/drydock, once.
func (l *Lab) DrydockBinary() (string, error) {
	return l.drydock()
}

// keepFile is how any attached process asks for Dir to stay.
const keepFile = "keep"

// Keep makes Dir outlast the lab, with the logs and recordings in it.
func (l *Lab) Keep() error {
	return os.WriteFile(filepath.Join(l.Dir, keepFile), nil, 0o600)
}

// Close stops the lab if this process started it.
func (l *Lab) Close() error {
	if l.host == nil {
		return nil
	}
	if l.real != nil {
		return errors.Join(l.host.stop(), l.real.close())
	}
	return l.host.stop()
}

// API is one way to an API server.
type API struct {
	// Client reads live, and has no rate limit.
	Client client.WithWatch
	// Config is the client's.
	Config *rest.Config
	// Kubeconfig is the path of a file for other programs.
	Kubeconfig string
}

func loadAPI(kubeconfig string) (API, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return API{}, err
	}
	config.QPS, config.UserAgent, config.WarningHandler = -1, "lab", rest.NoWarnings{}
	c, err := client.NewWithWatch(config, client.Options{Scheme: Scheme})
	return API{Client: c, Config: config, Kubeconfig: kubeconfig}, err
}
