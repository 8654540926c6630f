package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capi-drydock/drydock/test/lab/provider"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// The version that a cluster starts with by default, and one to upgrade to.
const (
	Version     = "v1.33.0"
	NextVersion = "v1.34.0"
)

const (
	// GroupLabel holds the name of a Machine's or Node's Group.
	GroupLabel = provider.GroupLabel
	// ControlPlane is the name of the group of control-plane Machines.
	ControlPlane = "control-plane"
)

// ClusterSpec describes a cluster.
type ClusterSpec struct {
	// Name is "prod" by default.
	Name   string
	Labels map[string]string
	// Version is the constant Version by default.
	Version string
	// NoClusterClass makes a cluster of hand-written objects, for which no lifecycle hook is called.
	NoClusterClass bool
	// KubeadmReplicas asks for a real KubeadmControlPlane of that many Machines. With 0 the control
	// plane is a managed one without Machines, which is much quicker.
	KubeadmReplicas int32
	Groups          []Group
	// HealthCheckSeconds, if set, gives the workers a MachineHealthCheck that replaces a node which has not
	// been Ready for that many seconds.
	HealthCheckSeconds int32
	// Edit sees each object before it is created: the Cluster, the ClusterClass, the templates, and
	// without ClusterClass the MachineDeployments, the MachinePools and the control plane.
	Edit func(client.Object)
}

// Group is a set of workers.
type Group struct {
	Name     string
	Replicas int32
	Zone     string
	Kind     GroupKind
	// Kubeadm gives the workers the real kubeadm bootstrap provider. It needs KubeadmReplicas.
	Kubeadm bool
	// Autoscaled leaves the replicas out of the topology, so that Scale uses the scale subresource.
	Autoscaled bool
}

// GroupKind is what manages a group's machines.
type GroupKind int

// The kinds of group.
const (
	MachineDeployment GroupKind = iota
	// PoolWithMachines is a MachinePool whose provider removes a machine by deleting its Machine.
	PoolWithMachines
	// PoolWithoutMachines is a MachinePool whose provider removes machines without asking.
	PoolWithoutMachines
)

// Cluster is a workload cluster.
type Cluster struct {
	// API shows only this cluster's nodes, pods, workloads and budgets, and labels those it creates.
	// Client and Config go straight to the API server; Kubectl and Kubeconfig go through Proxy.
	API
	Scenario *Scenario
	Name     string
	// Namespace is a namespace in the workload cluster for apps, and kubectl's default.
	Namespace string
	// Proxy is the way that Cluster API and drydock take to this cluster.
	Proxy *proxy.Proxy
	// Discovery hides other tools' maintenance APIs from those who come through Proxy, unless told not to.
	Discovery proxy.Discovery

	spec     ClusterSpec
	site     *provider.Site
	images   sync.Map
	lifetime context.Context
	cancel   context.CancelFunc
}

// NewCluster creates a cluster and waits until all its nodes are ready for pods.
func (s *Scenario) NewCluster(ctx context.Context, spec ClusterSpec) (*Cluster, error) {
	c, err := s.CreateCluster(ctx, spec)
	if err != nil {
		return nil, err
	}
	return c, c.WaitSettled(ctx)
}

// CreateCluster is NewCluster without the wait.
func (s *Scenario) CreateCluster(ctx context.Context, spec ClusterSpec) (*Cluster, error) {
	if s.Lab.real != nil {
		return s.createRealCluster(ctx, spec)
	}
	spec.Name, spec.Version = cmp.Or(spec.Name, "prod"), cmp.Or(spec.Version, Version)
	c, err := s.NewSite(ctx, spec.Name)
	if err != nil {
		return nil, err
	}
	c.spec = spec
	secrets, err := c.secrets()
	if err != nil {
		return nil, err
	}
	if err := create(ctx, s.Client, secrets...); err != nil {
		return nil, err
	}
	cluster, objects := c.objects(clusterv1.APIEndpoint{Host: "127.0.0.1", Port: int32(c.Proxy.Port)})
	if err := c.createObjects(ctx, objects); err != nil {
		return nil, err
	}
	// The kubeconfig goes with its Cluster. KubeadmControlPlane sees to that itself.
	if spec.KubeadmReplicas > 0 {
		return c, nil
	}
	before := secrets[0].DeepCopyObject().(client.Object)
	if err := controllerutil.SetOwnerReference(cluster, secrets[0], Scheme); err != nil {
		return nil, err
	}
	return c, s.Client.Patch(ctx, secrets[0], client.MergeFrom(before))
}

func (c *Cluster) createObjects(ctx context.Context, objects []client.Object) error {
	for _, o := range objects {
		if c.spec.Edit != nil {
			c.spec.Edit(o)
		}
		if err := create(ctx, c.Scenario.Client, o); err != nil {
			return err
		}
		if class, ok := o.(*clusterv1.ClusterClass); ok {
			if err := c.Scenario.waitForClass(ctx, class); err != nil {
				return err
			}
		}
	}
	return nil
}

// NewSite makes the workload side of a cluster alone: its view, its proxy and its namespace.
// The caller writes the Cluster of that name, and stores KubeconfigSecret.
func (s *Scenario) NewSite(ctx context.Context, name string) (*Cluster, error) {
	c := &Cluster{Scenario: s, Name: name, Namespace: s.Namespace + "-" + name}
	c.Config = rest.CopyConfig(s.Lab.Workload.Config)
	c.Config.Wrap(proxy.View{scenarioLabel: s.Namespace, clusterLabel: c.Namespace}.Wrap)
	var err error
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: Scheme, Mapper: s.Lab.Workload.Client.RESTMapper()}); err != nil {
		return nil, err
	}
	upstream := rest.CopyConfig(c.Config)
	upstream.Wrap(c.Discovery.Wrap)
	if c.Proxy, err = proxy.New(upstream); err != nil {
		return nil, err
	}
	c.lifetime, c.cancel = context.WithCancel(context.Background())
	c.Kubeconfig = filepath.Join(s.Dir, name+".kubeconfig")
	c.site = &provider.Site{Client: c.Client}
	s.provider.Serve(name, c.site)
	s.mu.Lock()
	s.clusters = append(s.clusters, c)
	s.mu.Unlock()
	if _, err := c.KubeconfigSecret(); err != nil {
		return nil, err
	}
	return c, create(ctx, c.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}})
}

func (s *Scenario) waitForClass(ctx context.Context, class *clusterv1.ClusterClass) error {
	return Until(ctx, "the ClusterClass "+class.Name, func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(class), class); err != nil {
			return err
		}
		if !conditions.IsTrue(class, clusterv1.ClusterClassVariablesReadyCondition) {
			return fmt.Errorf("its conditions are %v", class.Status.Conditions)
		}
		return nil
	})
}

// KubeconfigSecret returns the cluster's kubeconfig Secret with new credentials, and writes them to Kubeconfig.
func (c *Cluster) KubeconfigSecret() (*corev1.Secret, error) {
	kubeconfig, err := c.Proxy.Kubeconfig(c.Namespace)
	if err != nil {
		return nil, err
	}
	return c.secret(secret.Kubeconfig, map[string][]byte{secret.KubeconfigDataName: kubeconfig}), os.WriteFile(c.Kubeconfig, kubeconfig, 0o600)
}

// RotateCredentials puts new credentials into the kubeconfig Secret. The old ones get 401.
func (c *Cluster) RotateCredentials(ctx context.Context) error {
	c.Proxy.Revoke()
	rotated, err := c.KubeconfigSecret()
	if err != nil {
		return err
	}
	return c.Scenario.Client.Patch(ctx, rotated, client.Merge)
}

// secrets returns the kubeconfig, followed by what kubeadm needs.
func (c *Cluster) secrets() ([]client.Object, error) {
	kubeconfig, err := c.KubeconfigSecret()
	if err != nil || c.spec.KubeadmReplicas == 0 {
		return []client.Object{kubeconfig}, err
	}
	// Nothing talks to the external etcd, so any certificate will do for it.
	ca := c.Proxy.CA
	return []client.Object{
		kubeconfig,
		c.secret(secret.ClusterCA, map[string][]byte{secret.TLSCrtDataName: ca.Cert, secret.TLSKeyDataName: ca.Key}),
		c.secret(secret.EtcdCA, map[string][]byte{secret.TLSCrtDataName: ca.Cert}),
		c.secret(secret.APIServerEtcdClient, map[string][]byte{secret.TLSCrtDataName: ca.Cert, secret.TLSKeyDataName: ca.Key}),
	}, nil
}

func (c *Cluster) secret(purpose secret.Purpose, data map[string][]byte) *corev1.Secret {
	s := &corev1.Secret{ObjectMeta: c.Scenario.Meta(secret.Name(c.Name, purpose)), Type: clusterv1.ClusterSecretType, Data: data}
	s.Labels = map[string]string{clusterv1.ClusterNameLabel: c.Name}
	return s
}

// Key names the Cluster, and its ClusterMaintenance.
func (c *Cluster) Key() client.ObjectKey {
	return client.ObjectKey{Namespace: c.Scenario.Namespace, Name: c.Name}
}

// Meta names an object in the cluster's namespace for apps.
func (c *Cluster) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.Namespace, Name: name}
}

// Get reads the Cluster.
func (c *Cluster) Get(ctx context.Context) (*clusterv1.Cluster, error) {
	cluster := &clusterv1.Cluster{}
	return cluster, c.Scenario.Client.Get(ctx, c.Key(), cluster)
}

func (c *Cluster) group(name string) (Group, error) {
	i := slices.IndexFunc(c.spec.Groups, func(g Group) bool { return g.Name == name })
	if i < 0 {
		return Group{}, errors.New("cluster " + c.Name + " has no group " + name)
	}
	return c.spec.Groups[i], nil
}

func (c *Cluster) close() {
	c.cancel()
	c.Proxy.Close()
}
