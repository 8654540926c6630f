package marks_test

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/marks"
)

var (
	now      = time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)
	draining = marks.Wanted{Action: v1alpha1.ActionDrain, StartedAt: new(metav1.NewTime(now)), Exclude: true, Shield: true}
)

func TestAnyHistoryOfWantsIsUndoneExactly(t *testing.T) {
	g := NewWithT(t)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		flip := func() bool { return random.IntN(2) == 0 }
		maybe := func(key string) map[string]string {
			return []map[string]string{nil, {key: "true"}, {key: "false"}, {key: ""}}[random.IntN(4)]
		}
		theirs := corev1.Taint{Key: "example.com/gpu", Effect: corev1.TaintEffectNoSchedule}
		original := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Labels: maybe(corev1.LabelNodeExcludeBalancers), Annotations: maybe(marks.ShieldAnnotation)},
			Spec:       corev1.NodeSpec{Unschedulable: flip(), Taints: []corev1.Taint{theirs}},
		}
		node := original
		for i := range 5 {
			w := marks.Wanted{Action: []v1alpha1.Action{"", "Wait", "Cordon", "Drain"}[random.IntN(4)], KeepCordon: flip(), Surge: flip(), Exclude: flip(), Shield: flip()}
			if flip() {
				w.Taints = []corev1.Taint{{Key: v1alpha1.OutdatedTaint, Effect: []corev1.TaintEffect{"NoSchedule", "PreferNoSchedule"}[random.IntN(2)]}}
			}
			node = marks.Apply(node, w, now)
			g.Expect(marks.Apply(node, w, now.Add(time.Hour))).To(Equal(node), "seed %d, step %d is not stable", seed, i)
			g.Expect(node.Spec.Taints).To(ConsistOf(append(w.Taints, theirs)))
			if w.Action == "Cordon" || w.Action == "Drain" {
				g.Expect(node.Spec.Unschedulable).To(BeTrue())
			}
			if w.Shield {
				g.Expect(node.Annotations).To(HaveKeyWithValue(marks.ShieldAnnotation, "true"))
			}
			if w.Exclude {
				g.Expect(node.Labels).To(HaveKeyWithValue(corev1.LabelNodeExcludeBalancers, Not(Equal("false"))))
			}
		}
		node.Status.Conditions = marks.Publish(nil, []corev1.NodeCondition{marks.Condition(marks.Drained, true, "")}, now)
		stripped := marks.Strip(node)
		g.Expect(marks.Present(stripped)).To(BeFalse())
		g.Expect(equality.Semantic.DeepEqual(stripped, original)).To(BeTrue(), "seed %d: %v became %v", seed, original, stripped)
	}
}

func TestACordonThatIsLiftedComesBackAsOurs(t *testing.T) {
	g := NewWithT(t)
	node := marks.Apply(&corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}, draining, now)
	g.Expect(marks.Read(node).Cordon).To(BeFalse())
	node.Spec.Unschedulable = false
	node = marks.Apply(node, draining, now)
	g.Expect(node.Spec.Unschedulable).To(BeTrue())
	g.Expect(marks.Strip(node).Spec.Unschedulable).To(BeFalse())
}

func TestKeepCordonKeepsOneAndCausesNone(t *testing.T) {
	g, keep := NewWithT(t), marks.Wanted{KeepCordon: true}
	node := marks.Apply(marks.Apply(&corev1.Node{}, draining, now), keep, now)
	g.Expect(node.Spec.Unschedulable).To(BeTrue())
	node.Spec.Unschedulable = false
	node = marks.Apply(node, keep, now)
	g.Expect(node.Spec.Unschedulable).To(BeFalse())
	g.Expect(marks.Present(node)).To(BeFalse())
}

func TestANodeThatGoesForGoodIsNotGivenBack(t *testing.T) {
	forGood := draining
	forGood.ForGood = true
	node := marks.Apply(marks.Apply(&corev1.Node{}, draining, now), forGood, now.Add(time.Hour))
	g := NewWithT(t)
	g.Expect(marks.Read(node).ExcludedAt.Time).To(BeTemporally("~", now, 2*time.Second))
	g.Expect(marks.Strip(node)).To(And(
		HaveField("Spec.Unschedulable", true), HaveField("Labels", HaveKey(corev1.LabelNodeExcludeBalancers)), HaveField("Annotations", BeEmpty()),
	))
}

func TestTheGrantOutlastsASurge(t *testing.T) {
	node := marks.Apply(marks.Apply(&corev1.Node{}, draining, now), marks.Wanted{Surge: true}, now)
	NewWithT(t).Expect(node.Spec.Unschedulable).To(BeFalse())
	NewWithT(t).Expect(marks.Read(node)).To(And(HaveField("Action", v1alpha1.ActionDrain), HaveField("Surge", true)))
}

func TestAValueThatSomeoneChangedStays(t *testing.T) {
	node := marks.Apply(&corev1.Node{}, draining, now)
	node.Labels[corev1.LabelNodeExcludeBalancers] = "by-the-network-team"
	NewWithT(t).Expect(marks.Strip(node).Labels).To(HaveKeyWithValue(corev1.LabelNodeExcludeBalancers, "by-the-network-team"))
}

func TestPublishLeavesOtherToolsConditions(t *testing.T) {
	g := NewWithT(t)
	theirs := []corev1.NodeCondition{{Type: corev1.NodeReady}, {Type: marks.MaintenanceInProgress, Status: corev1.ConditionFalse, Reason: "Other"}}
	wanted := []corev1.NodeCondition{marks.Condition(marks.MaintenanceInProgress, true, "a"), marks.Condition(marks.Drained, true, "b")}
	published := marks.Publish(theirs, wanted, now)
	g.Expect(published).To(HaveExactElements(theirs[0], theirs[1], HaveField("Type", marks.Drained)))
	g.Expect(marks.Publish(published, wanted, now.Add(time.Hour))).To(Equal(published))
	g.Expect(marks.Publish(published, nil, now)).To(Equal(theirs))
}

func TestUnreadableSurgeIsLeftAlone(t *testing.T) {
	g := NewWithT(t)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{marks.SurgeAnnotation: "{}"}}}
	g.Expect(marks.IsSurged(pod)).To(BeFalse())
	g.Expect(marks.RestorePod(pod)).To(Equal(pod))
}

// FuzzAnnotations covers the two annotations, which anyone who may edit a Node or a pod can write.
func FuzzAnnotations(f *testing.F) {
	f.Add(marks.Apply(&corev1.Node{}, draining, now).Annotations[marks.Annotation])
	f.Add(`{"podTemplateHash":"a","replicaSet":"b","replicaSetUID":"c","deployment":"d"}`)
	f.Add(`{"shield":{"prior":"x"},"exclusion":{},"excludedAt":null,"cordon":true}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, value string) {
		g, meta := NewWithT(t), metav1.ObjectMeta{Annotations: map[string]string{marks.Annotation: value, marks.SurgeAnnotation: value}}
		node := &corev1.Node{ObjectMeta: meta}
		g.Expect(marks.Present(marks.Strip(node))).To(BeFalse())
		g.Expect(marks.Read(marks.Apply(node, draining, now))).To(And(HaveField("Cordon", true), HaveField("ExcludedAt", Not(BeNil()))))
		g.Expect(marks.IsSurged(marks.RestorePod(&corev1.Pod{ObjectMeta: meta}))).To(BeFalse())
	})
}
