package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	policylisters "k8s.io/client-go/listers/policy/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Removal is the moment at which a pod was told to go.
type Removal struct {
	Namespace, Pod, App, Node string
	UID                       types.UID
	// Evicted is true if it went through the Eviction API, and false if it was deleted.
	Evicted bool
	Time    time.Time
}

// Recorder watches a cluster's pods and nodes. It shares no code with drydock, and judges by the
// pods themselves, in the order in which the API server changed them.
type Recorder struct {
	cluster *Cluster
	budgets policylisters.PodDisruptionBudgetLister

	mu          sync.Mutex
	pods        map[types.UID]*corev1.Pod // Those not yet told to go.
	removals    []Removal
	violations  []string
	cordoned    sets.Set[string]
	maxCordoned int
	tainted     map[string]sets.Set[string] // The nodes that ever had a taint, by its key.
}

// Record starts a recorder, which runs until the scenario ends.
func (c *Cluster) Record(ctx context.Context) (*Recorder, error) {
	clientset, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	factory := informers.NewSharedInformerFactory(clientset, 0)
	r := &Recorder{
		cluster:  c,
		budgets:  factory.Policy().V1().PodDisruptionBudgets().Lister(),
		pods:     map[types.UID]*corev1.Pod{},
		cordoned: sets.New[string](),
		tainted:  map[string]sets.Set[string]{},
	}
	pods, podsErr := factory.Core().V1().Pods().Informer().AddEventHandler(onChange(r.observePod))
	nodes, nodesErr := factory.Core().V1().Nodes().Informer().AddEventHandler(onChange(r.observeNode))
	if err := errors.Join(podsErr, nodesErr); err != nil {
		return nil, err
	}
	factory.Start(c.lifetime.Done())
	if !cache.WaitForCacheSync(ctx.Done(), pods.HasSynced, nodes.HasSynced, factory.Policy().V1().PodDisruptionBudgets().Informer().HasSynced) {
		return nil, ctx.Err()
	}
	return r, nil
}

func onChange[T any](observe func(object T, gone bool)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(o any) { observe(o.(T), false) },
		UpdateFunc: func(_, o any) { observe(o.(T), false) },
		DeleteFunc: func(o any) {
			if tombstone, ok := o.(cache.DeletedFinalStateUnknown); ok {
				o = tombstone.Obj
			}
			observe(o.(T), true)
		},
	}
}

func (r *Recorder) observeNode(node *corev1.Node, gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cordoned.Delete(node.Name)
	if node.Spec.Unschedulable && !gone {
		r.cordoned.Insert(node.Name)
	}
	r.maxCordoned = max(r.maxCordoned, r.cordoned.Len())
	for _, taint := range node.Spec.Taints {
		if r.tainted[taint.Key] == nil {
			r.tainted[taint.Key] = sets.New[string]()
		}
		r.tainted[taint.Key].Insert(node.Name)
	}
}

func (r *Recorder) observePod(pod *corev1.Pod, gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if pod.DeletionTimestamp == nil && !gone {
		r.pods[pod.UID] = pod
		return
	}
	before, known := r.pods[pod.UID]
	if !known {
		return
	}
	delete(r.pods, pod.UID)
	cause := podCondition(pod, corev1.DisruptionTarget).Reason
	removal := Removal{
		Namespace: pod.Namespace, Pod: pod.Name, App: pod.Labels[AppLabel], Node: pod.Spec.NodeName, UID: pod.UID,
		Evicted: cause == "EvictionByEvictionAPI", Time: time.Now(),
	}
	r.removals = append(r.removals, removal)
	// Any other cause is Kubernetes clearing up after a dead node.
	if podReady(before) && (removal.Evicted || cause == "") {
		r.checkBudgets(pod)
	}
}

func (r *Recorder) checkBudgets(removed *corev1.Pod) {
	budgets, err := r.budgets.PodDisruptionBudgets(removed.Namespace).List(labels.Everything())
	if err != nil {
		r.violations = append(r.violations, err.Error())
	}
	for _, budget := range budgets {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || !selector.Matches(labels.Set(removed.Labels)) {
			continue
		}
		var healthy int32
		for _, pod := range r.pods {
			if pod.Namespace == removed.Namespace && podReady(pod) && selector.Matches(labels.Set(pod.Labels)) {
				healthy++
			}
		}
		if healthy < budget.Status.DesiredHealthy && r.stillNeeds(budget, healthy) {
			r.violations = append(r.violations, fmt.Sprintf("removing pod %s left PodDisruptionBudget %s with %d healthy pods of the %d it needs",
				removed.Name, budget.Name, healthy, budget.Status.DesiredHealthy))
		}
	}
}

// stillNeeds reads the budget live, because its watch may be behind that of the pods.
func (r *Recorder) stillNeeds(budget *policyv1.PodDisruptionBudget, healthy int32) bool {
	live := &policyv1.PodDisruptionBudget{}
	if err := r.cluster.Client.Get(r.cluster.lifetime, client.ObjectKeyFromObject(budget), live); err != nil {
		return client.IgnoreNotFound(err) != nil
	}
	return live.Generation == budget.Generation || healthy < live.Status.DesiredHealthy
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func podReady(pod *corev1.Pod) bool {
	return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// Removals returns the evictions and deletions so far, in order, of those apps or of all.
func (r *Recorder) Removals(apps ...string) []Removal {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.removals), func(removal Removal) bool { return len(apps) > 0 && !slices.Contains(apps, removal.App) })
}

// Evictions returns those of the Removals that went through the Eviction API.
func (r *Recorder) Evictions(apps ...string) []Removal {
	return slices.DeleteFunc(r.Removals(apps...), func(removal Removal) bool { return !removal.Evicted })
}

// Violations describes each time that a Ready pod was evicted or deleted and its
// PodDisruptionBudget was left with too few.
func (r *Recorder) Violations() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.violations)
}

// MaxCordoned returns the most nodes that were cordoned at one time.
func (r *Recorder) MaxCordoned() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.maxCordoned
}

// EverTainted returns the nodes that had a taint with that key at any time, sorted.
func (r *Recorder) EverTainted(key string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return sets.List(r.tainted[key])
}
