package e2e_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// drainSite is a managed cluster with nodes to drain, and one spare that takes their pods.
type drainSite struct {
	*lab.Cluster
	// node is the first of nodes.
	node, spare string
	nodes       []string
	recorder    *lab.Recorder
	filed       int
}

func newDrainSite(ctx context.Context, scenario *lab.Scenario, nodes int32) *drainSite {
	GinkgoHelper()
	s := &drainSite{Cluster: must(scenario.NewCluster(ctx, lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: nodes + 1}}}))}
	names := must(s.NodeNames(ctx, "a"))
	s.spare, s.node, s.nodes = names[0], names[1], names[1:]
	must(scenario.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: all},
  spec: {clusterSelector: {}, budgets: [{maxDraining: 100%}]}}`))
	return s
}

// deploy starts apps, on the node unless they say otherwise, and then a recorder. They go with the spec.
func (s *drainSite) deploy(ctx context.Context, apps ...lab.App) {
	GinkgoHelper()
	DeferCleanup(func(ctx context.Context) {
		// A controller that has yet to see its object go replaces the pods, and the next spec would count those.
		Eventually(ctx, s.sweep).MustPassRepeatedly(2).Should(BeEmpty())
	})
	for i := range apps {
		if apps[i].On == nil {
			apps[i].On = []string{s.node}
		}
	}
	Expect(s.Deploy(ctx, apps...)).To(Succeed())
	s.recorder = must(s.Record(ctx))
	s.Proxy.Reset()
}

// sweep deletes all apps, and returns the pods that are there afterwards and that no finalizer keeps.
func (s *drainSite) sweep(ctx context.Context) ([]corev1.Pod, error) {
	for _, kind := range []client.Object{&policyv1.PodDisruptionBudget{}, &appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &batchv1.Job{}, &corev1.Pod{}} {
		if err := s.Client.DeleteAllOf(ctx, kind, client.InNamespace(s.Namespace), client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
			return nil, err
		}
	}
	var pods corev1.PodList
	err := s.Client.List(ctx, &pods, client.InNamespace(s.Namespace))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return len(pod.Finalizers) > 0 }), err
}

// drain asks for the node, or for those given, until the spec ends.
func (s *drainSite) drain(ctx context.Context, options v1alpha1.DrainOptions, nodes ...string) *v1alpha1.NodeMaintenance {
	GinkgoHelper()
	if nodes == nil {
		nodes = []string{s.node}
	}
	s.filed++
	m := &v1alpha1.NodeMaintenance{ObjectMeta: s.Scenario.Meta(fmt.Sprint("drain-", s.filed)), Spec: v1alpha1.NodeMaintenanceSpec{
		ClusterName: s.Name, NodeNames: nodes, Stage: v1alpha1.StageDrain, Drain: options,
	}}
	Expect(s.Scenario.Client.Create(ctx, m)).To(Succeed())
	DeferCleanup(s.cancel, m)
	return m
}

// plan returns what a dry run says of the node.
func (s *drainSite) plan(ctx context.Context, options v1alpha1.DrainOptions) *v1alpha1.NodePlan {
	GinkgoHelper()
	s.filed++
	m := &v1alpha1.NodeMaintenance{ObjectMeta: s.Scenario.Meta(fmt.Sprint("plan-", s.filed)), Spec: v1alpha1.NodeMaintenanceSpec{
		ClusterName: s.Name, NodeNames: []string{s.node}, Stage: v1alpha1.StageIdle, Drain: options,
	}}
	Expect(s.Scenario.Client.Create(ctx, m)).To(Succeed())
	Eventually(ctx, fetch(s.Scenario.Client, m)).Should(HaveField("Status.Nodes", ConsistOf(HaveField("Plan", Not(BeNil())))))
	plan := must(fetch(s.Scenario.Client, m)(ctx)).Status.Nodes[0].Plan
	Expect(s.Scenario.Client.Delete(ctx, m)).To(Succeed())
	return plan
}

// sample matches a PodSample of exactly the given pods.
func (s *drainSite) sample(pods ...string) types.GomegaMatcher {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = s.Namespace + "/" + pod
	}
	return And(HaveField("Count", BeEquivalentTo(len(pods))), HaveField("Pods", ConsistOf(names)))
}

// podEvents returns drydock's Events on the pods of a name, each as "Reason: message".
func (s *drainSite) podEvents(ctx context.Context, pod string) (lines []string, _ error) {
	var list corev1.EventList
	err := s.Client.List(ctx, &list, client.InNamespace(s.Namespace), client.MatchingFields{"involvedObject.name": pod, "source": "drydock"})
	for _, e := range list.Items {
		lines = append(lines, e.Reason+": "+e.Message)
	}
	return lines, err
}

// cancel deletes a maintenance, and waits until nothing of it is left on its nodes.
func (s *drainSite) cancel(ctx context.Context, m *v1alpha1.NodeMaintenance) {
	GinkgoHelper()
	Expect(client.IgnoreNotFound(s.Scenario.Client.Delete(ctx, m))).To(Succeed())
	for _, node := range m.Spec.NodeNames {
		Eventually(ctx, func() error { _, err := s.drainOf(node)(ctx); return err }).Should(MatchError(apierrors.IsNotFound, "gone"))
		Eventually(ctx, s.Node).WithArguments(node).ShouldNot(Satisfy(state.IsMarked))
	}
}

func (s *drainSite) drainOf(node string) func(context.Context) (*v1alpha1.NodeDrain, error) {
	return fetch(s.Scenario.Client, &v1alpha1.NodeDrain{ObjectMeta: s.Scenario.Meta(v1alpha1.NodeDrainName(s.Name, node))})
}

// nodeDrain reads the NodeDrain of the node.
func (s *drainSite) nodeDrain(ctx context.Context) (*v1alpha1.NodeDrain, error) {
	return s.drainOf(s.node)(ctx)
}

// force names a pod in the annotation of the node's NodeDrain.
func (s *drainSite) force(ctx context.Context, pods ...string) {
	GinkgoHelper()
	value := ""
	for _, pod := range pods {
		value += s.Namespace + "/" + pod + ","
	}
	must(s.Scenario.Kubectl(ctx, "annotate", "--overwrite", "nodedrain", v1alpha1.NodeDrainName(s.Name, s.node), v1alpha1.ForcePodsAnnotation+"="+value))
}

// left returns the names of the pods on the node.
func (s *drainSite) left(ctx context.Context) (names []string, _ error) {
	pods, err := s.PodsOn(ctx, s.node)
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return names, err
}

func (s *drainSite) pod(name string) func(context.Context) (*corev1.Pod, error) {
	return fetch(s.Client, &corev1.Pod{ObjectMeta: s.Meta(name)})
}

func (s *drainSite) editBudget(ctx context.Context, name string, edit func(*policyv1.PodDisruptionBudgetSpec)) {
	GinkgoHelper()
	Expect(lab.Update(ctx, s.Client, &policyv1.PodDisruptionBudget{ObjectMeta: s.Meta(name)}, func(b *policyv1.PodDisruptionBudget) { edit(&b.Spec) })).To(Succeed())
}

func (s *drainSite) relax(ctx context.Context, budget string) {
	GinkgoHelper()
	s.editBudget(ctx, budget, func(spec *policyv1.PodDisruptionBudgetSpec) {
		spec.MinAvailable, spec.MaxUnavailable = nil, new(intstr.FromString("100%"))
	})
}

// evictionCalls returns drydock's requests to evict a pod, or any pod.
func (s *drainSite) evictionCalls(pod string) []proxy.Request {
	return s.Proxy.Requests(proxy.Match{UserAgent: "drydock", Subresource: "eviction", Name: pod})
}

// events returns the Events on the objects of one kind, each as "Reason: message".
func (s *drainSite) events(kind string) func(context.Context) ([]string, error) {
	return func(ctx context.Context) (lines []string, _ error) {
		var list eventsv1.EventList
		err := s.Scenario.Client.List(ctx, &list, client.InNamespace(s.Scenario.Namespace), client.MatchingFields{"regarding.kind": kind})
		for _, e := range list.Items {
			lines = append(lines, e.Reason+": "+e.Note)
		}
		return lines, err
	}
}

// blocker matches a NodeDrain with such a blocker, whose message and remedy have all the parts.
func (s *drainSite) blocker(pod string, cause v1alpha1.BlockerCause, parts ...string) types.GomegaMatcher {
	if pod != "" {
		pod = s.Namespace + "/" + pod
	}
	words := make([]types.GomegaMatcher, len(parts))
	for i, part := range parts {
		words[i] = Or(HaveField("Message", ContainSubstring(part)), HaveField("Remedy", ContainSubstring(part)))
	}
	return HaveField("Status.Blockers", ContainElement(And(slices.Concat([]types.GomegaMatcher{HaveField("Pod", pod), HaveField("Cause", cause)}, words)...)))
}

func drainDone(more ...types.GomegaMatcher) types.GomegaMatcher {
	return haveCondition(v1alpha1.DrainedCondition, metav1.ConditionTrue, more...)
}

func drainBlocked(more ...types.GomegaMatcher) types.GomegaMatcher {
	return haveCondition(v1alpha1.BlockedCondition, metav1.ConditionTrue, more...)
}

func drainLabel(key, value string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) { t.Labels[key] = value }
}

func drainGrace(seconds int64) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) { t.Spec.TerminationGracePeriodSeconds = &seconds }
}
