package dryrun

import (
	"iter"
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
	// A pod that leaves is evicted, blocked or left to its operator. The other lists are parts of those three.
	evicted, blocked, leftToOperator                    []Pod
	losesData, onlyReplica, unschedulable, doNotDisrupt []Pod
	// restarted are the pods that their controllers would start again elsewhere.
	restarted []Pod
	blockers  []v1alpha1.Blocker
}

// predictor works out impacts under one maintenance's options.
type predictor struct {
	*Snapshot
	options v1alpha1.DrainOptions
	// forMachine is whether the nodes' Machines would be deleted.
	forMachine bool
	rules      drain.Rules
	rulesErr   error
	budgets    *drain.Budgets
	byNode     map[string][]Pod
	// replicas has the running pods of each controller.
	replicas map[types.UID]replicas
	orphans  sets.Set[types.UID]
}

type replicas struct {
	count int
	// node has one of them, and spread is whether another node has one too.
	node   string
	spread bool
}

func newPredictor(s *Snapshot, options v1alpha1.DrainOptions) *predictor {
	p := &predictor{
		Snapshot: s, options: drain.WithDefaults(s.Policies.DrainOptions(options), false), budgets: drain.NewBudgets(s.Budgets...),
		byNode: make(map[string][]Pod, len(s.Nodes)), replicas: map[types.UID]replicas{}, orphans: sets.New[types.UID](),
	}
	p.rules, p.rulesErr = drain.NewRules(s.DrainRules)
	for _, pod := range s.Pods {
		p.byNode[pod.Spec.NodeName] = append(p.byNode[pod.Spec.NodeName], pod)
		owner := metav1.GetControllerOfNoCopy(pod.Pod)
		if owner == nil {
			continue
		}
		// One that has no node serves nobody.
		if r, node := p.replicas[owner.UID], pod.Spec.NodeName; isRunning(pod) && node != "" {
			p.replicas[owner.UID] = replicas{count: r.count + 1, node: node, spread: r.spread || r.count > 0 && r.node != node}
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
	for pod, prediction := range p.predict(node) {
		switch {
		case prediction.Blocker != nil && prediction.Blocker.Cause == v1alpha1.BlockerWaitingForOperator:
			im.leftToOperator = append(im.leftToOperator, pod)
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
		if prediction.AsksToWait {
			im.doNotDisrupt = append(im.doNotDisrupt, pod)
		}
		if drain.LosesData(pod.Pod) {
			im.losesData = append(im.losesData, pod)
		}
		owner := metav1.GetControllerOfNoCopy(pod.Pod)
		if owner == nil || p.isLast(pod) && !prediction.Surged {
			im.onlyReplica = append(im.onlyReplica, pod)
		}
		if owner != nil && !p.orphans.Has(pod.UID) {
			im.restarted = append(im.restarted, pod)
		}
	}
	return im
}

// predict yields each of a node's pods with what a drain would do to it.
func (p *predictor) predict(node *corev1.Node) iter.Seq2[Pod, drain.Prediction] {
	classifier := drain.Classifier{
		Options: p.options, Rules: p.rules.For(p.MachineLabels[node.Name], p.ClusterLabels), Orphans: p.orphans, ForMachine: p.forMachine,
		Namespaces: func(name string) labels.Set { return p.Namespaces[name] }, Unreachable: drain.IsUnreachable(node),
	}
	return func(yield func(Pod, drain.Prediction) bool) {
		for _, pod := range p.byNode[node.Name] {
			if !yield(pod, classifier.Predict(pod.Pod, p.budgets, p.canSurge(pod, node), p.Time)) {
				return
			}
		}
	}
}

// isLast reports whether draining the node of a pod that has a controller would leave that with no pod for a while.
func (p *predictor) isLast(pod Pod) bool {
	replicas := p.replicas[metav1.GetControllerOfNoCopy(pod.Pod).UID]
	return replicas.count == 1 || replicas.count > 1 && !replicas.spread && !p.budgets.KeepsOneServing(pod.Pod)
}

// canSurge reports whether a pod is its Deployment's last one, and may run beside a replacement.
func (p *predictor) canSurge(pod Pod, node *corev1.Node) bool {
	if p.options.SingleReplicas != v1alpha1.SingleReplicasSurge || !drain.MaySurge(pod.Pod) || !p.isLast(pod) {
		return false
	}
	name := strings.TrimSuffix(metav1.GetControllerOfNoCopy(pod.Pod).Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	d := p.Deployments[types.NamespacedName{Namespace: pod.Namespace, Name: name}]
	return d != nil && (ptr.Deref(d.Spec.Replicas, 1) == 1 || !p.budgets.KeepsOneServing(pod.Pod)) &&
		drain.NotSurgeable(pod.Pod, d, p.claims(pod), p.Services[pod.Namespace]) == "" && !p.keepsOutReplacement(pod, node)
}

// keepsOutReplacement reports whether a pod's anti-affinity to its own kind covers every node that a replacement could take.
func (p *predictor) keepsOutReplacement(pod Pod, node *corev1.Node) bool {
	terms := slices.DeleteFunc(p.antiAffinity(pod), func(t antiAffinity) bool { return t.topologyKey == corev1.LabelHostname || !t.selects(pod) })
	if len(terms) == 0 {
		return false
	}
	needs := p.needs(pod)
	return !slices.ContainsFunc(p.Nodes, func(other *corev1.Node) bool {
		return other != node && takesPods(other) && needs.suits(other) == fits &&
			!slices.ContainsFunc(terms, func(t antiAffinity) bool { return t.joins(node, other) })
	})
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
