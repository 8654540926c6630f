package dryrun

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

// impact is what draining one node would do.
type impact struct {
	node *corev1.Node
	// A pod that leaves is either evicted or blocked. The other lists are parts of those two.
	evicted, blocked, losesData, onlyReplica, unschedulable []Pod
	// restarted are the pods that their controllers would start again elsewhere.
	restarted []Pod
	blockers  []v1alpha1.Blocker
}

// predictor works out impacts under one maintenance's options.
type predictor struct {
	*Snapshot
	options  v1alpha1.DrainOptions
	rules    drain.Rules
	rulesErr error
	budgets  *drain.Budgets
	byNode   map[string][]Pod
	// replicas counts the running pods of each controller.
	replicas map[types.UID]int
	orphans  sets.Set[types.UID]
}

func newPredictor(s *Snapshot, options v1alpha1.DrainOptions) *predictor {
	p := &predictor{
		Snapshot: s, options: drain.WithDefaults(s.Policies.DrainOptions(options), false), budgets: drain.NewBudgets(s.Budgets...),
		byNode: make(map[string][]Pod, len(s.Nodes)), replicas: map[types.UID]int{}, orphans: sets.New[types.UID](),
	}
	p.rules, p.rulesErr = drain.NewRules(s.DrainRules)
	for _, pod := range s.Pods {
		p.byNode[pod.Spec.NodeName] = append(p.byNode[pod.Spec.NodeName], pod)
		owner := metav1.GetControllerOfNoCopy(pod.Pod)
		if owner == nil {
			continue
		}
		if isRunning(pod) {
			p.replicas[owner.UID]++
		}
		if owner.Kind == "DaemonSet" && owner.APIVersion == appsv1.SchemeGroupVersion.String() && !s.DaemonSets.Has(owner.UID) {
			p.orphans.Insert(pod.UID)
		}
	}
	return p
}

func isRunning(pod Pod) bool { return !drain.IsFinished(pod.Pod) && pod.DeletionTimestamp == nil }

func (p *predictor) impact(node *corev1.Node) *impact {
	im := &impact{node: node}
	if p.rulesErr != nil {
		im.blockers = append(im.blockers, drain.InvalidRule(p.rulesErr).Blocker)
	}
	classifier := drain.Classifier{
		Options: p.options, Rules: p.rules.For(p.MachineLabels[node.Name], p.ClusterLabels), Orphans: p.orphans,
		Namespaces: func(name string) labels.Set { return p.Namespaces[name] }, Unreachable: drain.IsUnreachable(node),
	}
	for _, pod := range p.byNode[node.Name] {
		prediction := classifier.Predict(pod.Pod, p.budgets, p.canSurge(pod), p.Time)
		switch {
		case prediction.Blocker != nil:
			im.blocked, im.blockers = append(im.blocked, pod), append(im.blockers, *prediction.Blocker)
		case prediction.Treatment == drain.Evict && pod.DeletionTimestamp == nil:
			im.evicted = append(im.evicted, pod)
		}
		if prediction.Treatment == drain.Skip || !isRunning(pod) {
			continue
		}
		// A pod that is waited for ends by itself: nothing is lost, and nothing takes its place.
		if prediction.Cause == v1alpha1.BlockerJobRunning || prediction.Cause == v1alpha1.BlockerWaitCompleted {
			continue
		}
		if drain.LosesData(pod.Pod) {
			im.losesData = append(im.losesData, pod)
		}
		owner := metav1.GetControllerOfNoCopy(pod.Pod)
		if owner == nil || p.replicas[owner.UID] == 1 && !prediction.Surged {
			im.onlyReplica = append(im.onlyReplica, pod)
		}
		if owner != nil && !p.orphans.Has(pod.UID) {
			im.restarted = append(im.restarted, pod)
		}
	}
	return im
}

// canSurge reports whether a pod is its Deployment's only one, and may run beside a replacement.
func (p *predictor) canSurge(pod Pod) bool {
	if p.options.SingleReplicas != v1alpha1.SingleReplicasSurge || !drain.MaySurge(pod.Pod) {
		return false
	}
	name := strings.TrimSuffix(metav1.GetControllerOfNoCopy(pod.Pod).Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	d := p.Deployments[types.NamespacedName{Namespace: pod.Namespace, Name: name}]
	return d != nil && ptr.Deref(d.Spec.Replicas, 1) == 1 && drain.NotSurgeable(pod.Pod, d, p.claims(pod), p.Services[pod.Namespace]) == ""
}

// atRisk counts the pods that lose data or their only replica, each once.
func (im *impact) atRisk() int {
	n := len(im.onlyReplica)
	for _, pod := range im.losesData {
		if !slices.ContainsFunc(im.onlyReplica, func(other Pod) bool { return other.Pod == pod.Pod }) {
			n++
		}
	}
	return n
}
