package drain_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/fake"
	kubectl "k8s.io/kubectl/pkg/drain"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

func TestClassify(t *testing.T) {
	rules, err := drain.NewRules([]clusterv1.MachineDrainRule{
		newRule("z-shadowed", "storage", "Skip", 0), newRule("storage", "storage", "Drain", 100),
		newRule("logs", "logs", "Skip", 0), newRule("batch", "batch", "WaitCompleted", 7),
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	plain := drain.Classifier{Rules: rules}
	careful := drain.Classifier{Rules: rules, Options: v1alpha1.DrainOptions{Jobs: "Wait", BarePods: "Block", EmptyDirData: "Block"}}
	lossy := drain.Classifier{Options: v1alpha1.DrainOptions{BarePods: "Evict", EmptyDirData: "Evict"}}
	forMachine, unreachable := careful, careful
	forMachine.ForMachine, unreachable.Unreachable = true, true
	skip, evict := drain.Fate{Treatment: drain.Skip}, drain.Fate{Treatment: drain.Evict}
	await := func(cause v1alpha1.BlockerCause) drain.Fate { return drain.Fate{Treatment: drain.Await, Cause: cause} }

	for name, tc := range map[string]struct {
		by   drain.Classifier
		pod  *corev1.Pod
		want drain.Fate
	}{
		"a replica":                            {careful, newPod("web", "0"), evict},
		"a DaemonSet's pod":                    {plain, newPod("agent", "0", daemon), skip},
		"a pod of another project's DaemonSet": {plain, newPod("agent", "0", ownedBy("apps.kruise.io/v1alpha1", "DaemonSet", "x")), skip},
		"a DaemonSet's pod under a Drain rule": {plain, newPod("storage", "0", daemon), skip},
		"a mirror pod":                         {careful, newPod("etcd", "0", bare, mirror), skip},
		"the first rule by name":               {plain, newPod("storage", "0"), drain.Fate{Treatment: drain.Evict, Order: 100, Rule: "storage"}},
		"a Skip rule":                          {careful, newPod("logs", "0", bare), drain.Fate{Rule: "logs"}},
		"WaitCompleted has no order":           {plain, newPod("batch", "0"), drain.Fate{Treatment: drain.Await, Cause: v1alpha1.BlockerWaitCompleted, Rule: "batch"}},
		"the label before the rule":            {plain, newPod("storage", "0", labelled(clusterv1.PodDrainLabel, "Skip")), skip},
		"the label wait-completed":             {plain, newPod("web", "0", labelled(clusterv1.PodDrainLabel, "wait-completed")), await(v1alpha1.BlockerWaitCompleted)},
		"an unknown label value":               {plain, newPod("web", "0", labelled(clusterv1.PodDrainLabel, "later")), evict},
		"a Job by default":                     {plain, newPod("report", "0", job), evict},
		"a Job that is waited for":             {careful, newPod("report", "0", job), await(v1alpha1.BlockerJobRunning)},
		"that Job, finished":                   {careful, newPod("report", "0", job, finished), skip},
		"that Job, finished, for a Machine":    {forMachine, newPod("report", "0", job, finished), evict},
		"that Job without a kubelet":           {unreachable, newPod("report", "0", job), evict},
		"a bare pod by default":                {plain, newPod("debug", "0", bare), await(v1alpha1.BlockerBarePod)},
		"emptyDir by default":                  {plain, newPod("cache", "0", withScratch), await(v1alpha1.BlockerEmptyDirData)},
		"both under Evict":                     {lossy, newPod("debug", "0", bare, withScratch), evict},
		"emptyDir in memory":                   {careful, newPod("web", "0", emptyDir("socket", "Memory"), emptyDir("pages", "HugePages-2Mi")), evict},
		"emptyDir in memory and on disk":       {careful, newPod("web", "0", emptyDir("socket", "Memory"), emptyDir("data", "")), await(v1alpha1.BlockerEmptyDirData)},
		"safe to evict":                        {careful, newPod("debug", "0", bare, withScratch, annotated(drain.SafeToEvictAnnotation, "true")), evict},
		"not safe to evict":                    {careful, newPod("web", "0", withScratch, annotated(drain.SafeToEvictAnnotation, "false")), await(v1alpha1.BlockerEmptyDirData)},
		"a safe Job that is waited for":        {careful, newPod("report", "0", job, annotated(drain.SafeToEvictAnnotation, "true")), await(v1alpha1.BlockerJobRunning)},
		"every volume is safe":                 {careful, newPod("web", "0", emptyDir("a", ""), emptyDir("b", ""), annotated(drain.SafeVolumesAnnotation, "b, a")), evict},
		"one volume of two is safe":            {careful, newPod("web", "0", emptyDir("a", ""), emptyDir("b", ""), annotated(drain.SafeVolumesAnnotation, "a")), await(v1alpha1.BlockerEmptyDirData)},
		"safe volumes of a bare pod":           {careful, newPod("debug", "0", bare, withScratch, annotated(drain.SafeVolumesAnnotation, "scratch")), await(v1alpha1.BlockerBarePod)},
		"a bare pod under Block":               {careful, newPod("debug", "0", bare), await(v1alpha1.BlockerBarePod)},
		"a finished bare pod under Block":      {careful, newPod("debug", "0", bare, withScratch, finished), evict},
		"a finished pod with a finalizer":      {plain, newPod("debug", "0", finished, finalized), skip},
		"emptyDir under Block":                 {careful, newPod("cache", "0", withScratch), await(v1alpha1.BlockerEmptyDirData)},
		"a surged pod is not bare":             {careful, surged(newPod("web", "0")), evict},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(tc.by.Classify(tc.pod)).To(Equal(tc.want)) })
	}
}

func emptyDir(name string, medium corev1.StorageMedium) podEdit {
	return func(p *corev1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}}})
	}
}

func annotated(key, value string) podEdit {
	return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) }
}

func TestRulesSelectByMachineClusterAndNamespace(t *testing.T) {
	g := NewWithT(t)
	rule := newRule("r", "web", "Skip", 0)
	rule.Spec.Machines = []clusterv1.MachineDrainRuleMachineSelector{
		{Selector: selecting("pool", "db"), ClusterSelector: selecting("env", "prod")}, {ClusterSelector: selecting("env", "test")},
	}
	rule.Spec.Pods[0].NamespaceSelector = selecting("team", "a")
	rules, err := drain.NewRules([]clusterv1.MachineDrainRule{rule})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(rules.NeedNamespaces()).To(BeTrue())

	treatment := func(machine, cluster, namespace labels.Set) drain.Treatment {
		c := drain.Classifier{Rules: rules.For(machine, cluster), Namespaces: func(string) labels.Set { return namespace }}
		return c.Classify(newPod("web", "0")).Treatment
	}
	db, prod, team := labels.Set{"pool": "db"}, labels.Set{"env": "prod"}, labels.Set{"team": "a"}
	g.Expect(treatment(db, prod, team)).To(Equal(drain.Skip))
	g.Expect(treatment(nil, labels.Set{"env": "test"}, team)).To(Equal(drain.Skip))
	g.Expect(treatment(nil, prod, team)).To(Equal(drain.Evict))
	g.Expect(treatment(db, nil, team)).To(Equal(drain.Evict))
	g.Expect(treatment(db, prod, nil)).To(Equal(drain.Evict))
}

func TestAnUnreadableRuleIsNamed(t *testing.T) {
	rule := newRule("typo", "web", "Drain", 0)
	rule.Spec.Pods[0].Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Near"}}
	for _, r := range []clusterv1.MachineDrainRule{rule, newRule("typo", "web", "Later", 0)} {
		_, err := drain.NewRules([]clusterv1.MachineDrainRule{r})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("MachineDrainRule typo")))
	}
}

func TestClassifyChoosesThePodsThatKubectlDoes(t *testing.T) {
	orphaned := ownedBy("apps/v1", "DaemonSet", "deleted")
	edits := []podEdit{bare, daemon, orphaned, job, mirror, unready, pending, finished, withScratch, stopping(epoch, 0)}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		helper := kubectl.Helper{Ctx: t.Context(), IgnoreAllDaemonSets: true, Force: random.IntN(2) == 0, DeleteEmptyDirData: random.IntN(2) == 0}
		c := drain.Classifier{Orphans: sets.New[types.UID]()}
		if helper.Force {
			c.Options.BarePods = v1alpha1.LossEvict
		}
		if helper.DeleteEmptyDirData {
			c.Options.EmptyDirData = v1alpha1.LossEvict
		}

		objects := []runtime.Object{&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "agent"}}}
		var ours, theirs []string
		for i := range 30 {
			pod := newPod("app", fmt.Sprint(i), edits[random.IntN(len(edits))], edits[random.IntN(len(edits))])
			if owner := metav1.GetControllerOf(pod); owner != nil && owner.Name == "deleted" {
				if !helper.Force {
					continue // --force also stands for these, which barePods does not.
				}
				c.Orphans.Insert(pod.UID)
			}
			objects = append(objects, pod)
			if c.Classify(pod).Treatment == drain.Evict {
				ours = append(ours, pod.Name)
			}
		}
		helper.Client = fake.NewSimpleClientset(objects...)
		list, _ := helper.GetPodsForDeletion("a") // The errors are the pods that it would block on.
		for _, pod := range list.Pods() {
			theirs = append(theirs, pod.Name)
		}
		NewWithT(t).Expect(ours).To(And(Not(BeEmpty()), ConsistOf(theirs)), "seed %d", seed)
	}
}
