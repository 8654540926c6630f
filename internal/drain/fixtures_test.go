package drain_test

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/drain"
)

var epoch = time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)

type podEdit func(*corev1.Pod)

// newPod returns a Ready pod of the Deployment shop/<app>.
func newPod(app, suffix string, edits ...podEdit) *corev1.Pod {
	name := app + "-" + suffix
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, UID: types.UID(name), ResourceVersion: "1",
			Labels: map[string]string{"app": app, "pod-template-hash": "abc"},
		},
		Spec:   corev1.PodSpec{NodeName: "a"},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	ownedBy("apps/v1", "ReplicaSet", app+"-abc")(pod)
	for _, edit := range edits {
		edit(pod)
	}
	return drain.Strip(pod)
}

func ownedBy(apiVersion, kind, name string) podEdit {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
	}
}

var (
	daemon = ownedBy("apps/v1", "DaemonSet", "agent")
	job    = ownedBy("batch/v1", "Job", "report")
)

func bare(p *corev1.Pod)      { p.OwnerReferences = nil }
func mirror(p *corev1.Pod)    { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"} }
func unready(p *corev1.Pod)   { p.Status.Conditions = nil }
func pending(p *corev1.Pod)   { p.Status = corev1.PodStatus{Phase: corev1.PodPending} }
func finished(p *corev1.Pod)  { p.Status = corev1.PodStatus{Phase: corev1.PodSucceeded} }
func finalized(p *corev1.Pod) { p.Finalizers = []string{"example.com/keep"} }
func elsewhere(p *corev1.Pod) { p.Spec.NodeName = "b" }
func withScratch(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func labelled(key, value string) podEdit { return func(p *corev1.Pod) { p.Labels[key] = value } }

func stopping(since time.Time, grace time.Duration) podEdit {
	return func(p *corev1.Pod) {
		p.DeletionTimestamp, p.DeletionGracePeriodSeconds = new(metav1.NewTime(since.Add(grace))), new(int64(grace.Seconds()))
	}
}

func selecting(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

// newPDB returns the budget shop/<app> with maxUnavailable, as Kubernetes would work it out at epoch.
func newPDB(app string, maxUnavailable, healthy, expected int32, edits ...func(*policyv1.PodDisruptionBudget)) *policyv1.PodDisruptionBudget {
	desired := max(expected-maxUnavailable, 0)
	pdb := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: app, ResourceVersion: "1", Generation: 1},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selecting("app", app), MaxUnavailable: new(intstr.FromInt32(maxUnavailable))},
		Status: policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: 1, ExpectedPods: expected, CurrentHealthy: healthy, DesiredHealthy: desired, DisruptionsAllowed: max(healthy-desired, 0),
		},
	}
	if pdb.Status.DisruptionsAllowed == 0 {
		pdb.Status.Conditions = []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(epoch)}}
	}
	for _, edit := range edits {
		edit(pdb)
	}
	return pdb
}

func newRule(name, app string, behavior clusterv1.MachineDrainRuleDrainBehavior, order int32) clusterv1.MachineDrainRule {
	return clusterv1.MachineDrainRule{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: clusterv1.MachineDrainRuleSpec{
		Drain: clusterv1.MachineDrainRuleDrainConfig{Behavior: behavior, Order: &order},
		Pods:  []clusterv1.MachineDrainRulePodSelector{{Selector: selecting("app", app)}},
	}}
}
