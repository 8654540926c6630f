package dryrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/workload"
)

const (
	loadTimeout = 3 * time.Minute
	pageTimeout = 20 * time.Second
	// probeTimeout is for the first, small request, so that a dead cluster is reported soon.
	probeTimeout = 5 * time.Second
	// Only maxLargeLoads clusters of more than largeCluster nodes are held in memory at once. Smaller
	// ones never wait, and a dead one fails before it takes a slot.
	largeCluster  = 100
	maxLargeLoads = 2
)

// Loader reads snapshots. A dry run must not make its cluster managed, and only managed clusters have a
// connection, so the loader goes by the kubeconfig Secret.
type Loader struct {
	client, secrets client.Reader
	large           chan struct{}
	fleetNamespace  string
}

// NewLoader returns a Loader that reads kubeconfigs from secrets, and all else in the management cluster from cache.
func NewLoader(cache, secrets client.Reader, fleetNamespace string) Loader {
	return Loader{fleetNamespace: fleetNamespace, client: cache, secrets: secrets, large: make(chan struct{}, maxLargeLoads)}
}

// Load reads a cluster and gives use a snapshot that suits the given options, and is dropped afterwards.
func (l Loader) Load(ctx context.Context, cluster types.NamespacedName, options []v1alpha1.DrainOptions, use func(*Snapshot)) error {
	s := &Snapshot{}
	if err := l.loadRules(ctx, cluster, s); err != nil {
		return err
	}
	c, err := l.connect(ctx, cluster)
	if err != nil {
		return err
	}
	if err := each(ctx, c.CoreV1().Nodes().List, func(n *corev1.Node) { s.Nodes = append(s.Nodes, StripNode(n)) }); err != nil {
		return err
	}
	if len(s.Nodes) > largeCluster {
		l.large <- struct{}{}
		defer func() { <-l.large }()
	}

	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	if err := loadPods(ctx, c, s); err != nil {
		return err
	}
	if slices.ContainsFunc(options, func(o v1alpha1.DrainOptions) bool {
		return s.Policies.DrainOptions(o).SingleReplicas == v1alpha1.SingleReplicasSurge
	}) {
		if err := loadDeployments(ctx, c, s); err != nil {
			return err
		}
	}
	s.Time = time.Now()
	use(s)
	return nil
}

func (l Loader) loadRules(ctx context.Context, key types.NamespacedName, s *Snapshot) error {
	var (
		cluster  clusterv1.Cluster
		rules    clusterv1.MachineDrainRuleList
		machines clusterv1.MachineList
	)
	policies, err := policy.Reaching(ctx, l.client, key.Namespace, l.fleetNamespace)
	if err := errors.Join(err,
		l.client.Get(ctx, key, &cluster),
		l.client.List(ctx, &rules, client.InNamespace(key.Namespace)),
		l.client.List(ctx, &machines, kube.InCluster(key)...),
	); err != nil {
		return err
	}
	s.ClusterLabels, s.Policies, s.DrainRules = cluster.Labels, policy.For(&cluster, policies).Enforced(), rules.Items
	s.MachineLabels = make(map[string]labels.Set, len(machines.Items))
	for i := range machines.Items {
		if m := &machines.Items[i]; m.Status.NodeRef.IsDefined() {
			s.MachineLabels[m.Status.NodeRef.Name] = m.Labels
		}
	}
	return nil
}

// connect returns a client for a cluster that has just answered.
func (l Loader) connect(ctx context.Context, cluster types.NamespacedName) (kubernetes.Interface, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// The requests go one after another, which is limit enough.
	clients, err := workload.NewClients(ctx, l.secrets, cluster, workload.ClientOptions{UserAgent: "drydock-plan", Timeout: pageTimeout, QPS: -1})
	if err != nil {
		return nil, err
	}
	_, err = clients.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	return clients.Client, err
}

func loadPods(ctx context.Context, c kubernetes.Interface, s *Snapshot) error {
	s.Namespaces, s.DaemonSets = map[string]labels.Set{}, sets.New[types.UID]()
	s.Claims, s.Volumes = map[types.NamespacedName]*corev1.PersistentVolumeClaim{}, map[string]*corev1.PersistentVolume{}
	return errors.Join(
		each(ctx, c.CoreV1().Pods("").List, func(p *corev1.Pod) { s.Pods = append(s.Pods, NewPod(p)) }),
		each(ctx, c.CoreV1().Namespaces().List, func(n *corev1.Namespace) { s.Namespaces[n.Name] = n.Labels }),
		each(ctx, c.AppsV1().DaemonSets("").List, func(d *appsv1.DaemonSet) { s.DaemonSets.Insert(d.UID) }),
		each(ctx, c.PolicyV1().PodDisruptionBudgets("").List, func(b *policyv1.PodDisruptionBudget) {
			kept := &policyv1.PodDisruptionBudget{ObjectMeta: identity(b), Spec: b.Spec, Status: b.Status}
			kept.OwnerReferences = b.OwnerReferences
			s.Budgets = append(s.Budgets, kept)
		}),
		each(ctx, c.CoreV1().PersistentVolumeClaims("").List, func(claim *corev1.PersistentVolumeClaim) {
			s.Claims[client.ObjectKeyFromObject(claim)] = &corev1.PersistentVolumeClaim{ObjectMeta: identity(claim), Spec: claim.Spec}
		}),
		each(ctx, c.CoreV1().PersistentVolumes().List, func(v *corev1.PersistentVolume) {
			s.Volumes[v.Name] = &corev1.PersistentVolume{ObjectMeta: identity(v), Spec: corev1.PersistentVolumeSpec{NodeAffinity: v.Spec.NodeAffinity}}
		}),
	)
}

func loadDeployments(ctx context.Context, c kubernetes.Interface, s *Snapshot) error {
	s.Deployments, s.Services = map[types.NamespacedName]*appsv1.Deployment{}, map[string][]corev1.Service{}
	return errors.Join(
		each(ctx, c.AppsV1().Deployments("").List, func(d *appsv1.Deployment) {
			s.Deployments[client.ObjectKeyFromObject(d)] = &appsv1.Deployment{
				ObjectMeta: identity(d), Spec: appsv1.DeploymentSpec{Replicas: d.Spec.Replicas, Strategy: d.Spec.Strategy},
			}
		}),
		each(ctx, c.CoreV1().Services("").List, func(svc *corev1.Service) {
			s.Services[svc.Namespace] = append(s.Services[svc.Namespace],
				corev1.Service{ObjectMeta: identity(svc), Spec: corev1.ServiceSpec{Selector: svc.Spec.Selector}})
		}),
	)
}

func identity(o metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(), Generation: o.GetGeneration(), Labels: o.GetLabels()}
}

// each lists a kind page by page. keep must not hold on to its argument, which would keep the whole page.
func each[List, Item runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), keep func(Item)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageBufferSize = 1
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(o runtime.Object) error {
		item, ok := o.(Item)
		if !ok {
			return fmt.Errorf("a list holds a %T", o)
		}
		keep(item)
		return nil
	})
}
