// Package provider is a Cluster API provider without a cloud: a machine is a Node object that kwok serves.
// It has infrastructure clusters, machines and machine pools, a bootstrap config, and a control plane
// without Machines. It runs inside the test, for one namespace.
package provider

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

// GroupLabel is on a Machine and its Node, and names their MachineDeployment, pool or control plane.
const GroupLabel = "pool"

// ImageLabel is on a Node, and names the image of its template.
const ImageLabel = "lab.drydock.dev/image"

// Site is where one Cluster's machines run.
type Site struct {
	// Client reaches the workload cluster.
	Client client.Client
	// Hardware, if set, runs real machines in place of Node objects. Client is then not used.
	Hardware Hardware

	mu        sync.Mutex
	onNewNode func(*corev1.Node) bool
	paused    bool
}

// OnNewNode has f edit every Node before it is created. If f returns false, that machine never
// gets a Node. nil ends this.
func (s *Site) OnNewNode(f func(*corev1.Node) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onNewNode = f
}

// PauseProvider keeps the provider's own steps from finishing while paused is true: the upgrade
// of a control plane without Machines, and the removal of a pool's machines.
func (s *Site) PauseProvider(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paused = paused
}

func (s *Site) isPaused() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.paused
}

func (s *Site) admit(node *corev1.Node) bool {
	s.mu.Lock()
	f := s.onNewNode
	s.mu.Unlock()
	return f == nil || f(node)
}

// Provider is the running controllers.
type Provider struct {
	management client.Client
	sites      sync.Map // By the Cluster's name.
	due        sync.Map // When the step that an object is taking ends, by UID.
	cancel     context.CancelFunc
	running    sync.WaitGroup
}

// Start runs the provider for one namespace, until Stop.
func Start(restConfig *rest.Config, management client.Client, namespace string, log logr.Logger) (*Provider, error) {
	mgr, err := ctrl.NewManager(restConfig, ctrl.Options{
		Scheme:     management.Scheme(),
		Logger:     log,
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: 16},
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(logr.NewContext(context.Background(), log))
	p := &Provider{management: management, cancel: cancel}
	poolOf := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
		ref := o.(*clusterv1.MachinePool).Spec.Template.Spec.InfrastructureRef
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: ref.Name}}}
	})
	err = errors.Join(
		ctrl.NewControllerManagedBy(mgr).For(Machine.empty()).
			Watches(&clusterv1.Machine{}, handler.EnqueueRequestsFromMapFunc(util.MachineToInfrastructureMapFunc(Machine.GroupVersionKind))).
			Complete(p.reconciler(mgr, Machine, p.reconcileMachine)),
		ctrl.NewControllerManagedBy(mgr).For(MachinePool.empty()).
			Watches(Machine.empty(), handler.EnqueueRequestForOwner(mgr.GetScheme(), mgr.GetRESTMapper(), MachinePool.empty())).
			Watches(&clusterv1.MachinePool{}, poolOf).
			Complete(p.reconciler(mgr, MachinePool, p.reconcilePool)),
		ctrl.NewControllerManagedBy(mgr).For(ControlPlane.empty()).
			Complete(p.reconciler(mgr, ControlPlane, p.reconcileControlPlane)),
	)
	if err != nil {
		cancel()
		return nil, err
	}
	p.running.Go(func() {
		if err := mgr.Start(ctx); err != nil {
			log.Error(err, "The provider stopped")
		}
	})
	p.running.Go(func() { wait.UntilWithContext(ctx, p.renewLeases, 30*time.Second) })
	return p, nil
}

// Serve makes the provider act for the named Cluster.
func (p *Provider) Serve(cluster string, site *Site) {
	p.sites.Store(cluster, site)
}

// Stop ends the controllers and waits for them.
func (p *Provider) Stop() {
	p.cancel()
	p.running.Wait()
}

func (p *Provider) reconciler(mgr ctrl.Manager, k Kind, f func(context.Context, *Site, object) (ctrl.Result, error)) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		u := k.empty()
		if err := mgr.GetCache().Get(ctx, req.NamespacedName, u); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		if _, moved := u.GetAnnotations()["clusterctl.cluster.x-k8s.io/delete-for-move"]; moved {
			return ctrl.Result{}, nil // The machine lives on under another management cluster.
		}
		site, ok := p.sites.Load(u.GetLabels()[clusterv1.ClusterNameLabel])
		if !ok {
			return ctrl.Result{}, nil // Cluster API has yet to label it.
		}
		o, err := parse(u)
		if err != nil {
			return ctrl.Result{}, err
		}
		result, err := f(ctx, site.(*Site), o)
		if apierrors.IsConflict(err) {
			return ctrl.Result{}, nil // The newer version brings its own event.
		}
		return result, err
	}
}

// stepTime is how long the provider takes for a step that Cluster API does not see into.
const stepTime = 2 * time.Second

// step returns how much longer the object's current step takes. At 0 the step is over.
func (p *Provider) step(site *Site, o object) time.Duration {
	due, _ := p.due.LoadOrStore(o.GetUID(), time.Now().Add(stepTime))
	if left := time.Until(due.(time.Time)); left > 0 {
		return left
	}
	if site.isPaused() {
		return time.Second / 2
	}
	p.due.Delete(o.GetUID())
	return 0
}

func (p *Provider) renewLeases(ctx context.Context) {
	for cluster, site := range p.sites.Range {
		if site.(*Site).Hardware != nil {
			continue
		}
		if err := kubelet.RenewLeases(ctx, site.(*Site).Client); err != nil && ctx.Err() == nil {
			ctrl.LoggerFrom(ctx).Error(err, "Renewing node leases", "cluster", cluster)
		}
	}
}
