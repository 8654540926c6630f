package state_test

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

var (
	now      = time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)
	draining = state.WantedMarks{Action: v1alpha1.ActionDrain, StartedAt: new(metav1.NewTime(now)), Exclude: true, Shield: true}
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
			ObjectMeta: metav1.ObjectMeta{Labels: maybe(corev1.LabelNodeExcludeBalancers), Annotations: maybe(state.ShieldAnnotation)},
			Spec:       corev1.NodeSpec{Unschedulable: flip(), Taints: []corev1.Taint{theirs}},
		}
		node := original
		for i := range 5 {
			w := state.WantedMarks{Action: []v1alpha1.Action{"", "Wait", "Cordon", "Drain"}[random.IntN(4)], KeepCordon: flip(), Surge: flip(), Exclude: flip(), Shield: flip()}
			if flip() {
				w.Taints = []corev1.Taint{{Key: v1alpha1.OutdatedTaint, Effect: []corev1.TaintEffect{"NoSchedule", "PreferNoSchedule"}[random.IntN(2)]}}
			}
			node = state.ApplyMarks(node, w, now)
			g.Expect(state.ApplyMarks(node, w, now.Add(time.Hour))).To(Equal(node), "seed %d, step %d is not stable", seed, i)
			g.Expect(node.Spec.Taints).To(ConsistOf(append(w.Taints, theirs)))
			if w.Action == "Cordon" || w.Action == "Drain" {
				g.Expect(node.Spec.Unschedulable).To(BeTrue())
			}
			if w.Shield {
				g.Expect(node.Annotations).To(HaveKeyWithValue(state.ShieldAnnotation, "true"))
			}
			if w.Exclude {
				g.Expect(node.Labels).To(HaveKeyWithValue(corev1.LabelNodeExcludeBalancers, Not(Equal("false"))))
			}
		}
		node.Status.Conditions = state.PublishConditions(nil, []corev1.NodeCondition{state.NodeCondition(state.Drained, true, "")}, now)
		stripped := state.Unmark(node)
		g.Expect(state.IsMarked(stripped)).To(BeFalse())
		g.Expect(equality.Semantic.DeepEqual(stripped, original)).To(BeTrue(), "seed %d: %v became %v", seed, original, stripped)
	}
}

func TestACordonThatIsLiftedComesBackAsOurs(t *testing.T) {
	g := NewWithT(t)
	node := state.ApplyMarks(&corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}, draining, now)
	g.Expect(state.ReadMarks(node).Cordon).To(BeFalse())
	node.Spec.Unschedulable = false
	node = state.ApplyMarks(node, draining, now)
	g.Expect(node.Spec.Unschedulable).To(BeTrue())
	g.Expect(state.Unmark(node).Spec.Unschedulable).To(BeFalse())
}

func TestKeepCordonKeepsOneAndCausesNone(t *testing.T) {
	g, keep := NewWithT(t), state.WantedMarks{KeepCordon: true}
	node := state.ApplyMarks(state.ApplyMarks(&corev1.Node{}, draining, now), keep, now)
	g.Expect(node.Spec.Unschedulable).To(BeTrue())
	node.Spec.Unschedulable = false
	node = state.ApplyMarks(node, keep, now)
	g.Expect(node.Spec.Unschedulable).To(BeFalse())
	g.Expect(state.IsMarked(node)).To(BeFalse())
}

func TestANodeThatGoesPermanentIsNotGivenBack(t *testing.T) {
	forGood := draining
	forGood.Permanent = true
	node := state.ApplyMarks(state.ApplyMarks(&corev1.Node{}, draining, now), forGood, now.Add(time.Hour))
	g := NewWithT(t)
	g.Expect(state.ReadMarks(node).ExcludedAt.Time).To(BeTemporally("~", now, 2*time.Second))
	g.Expect(state.Unmark(node)).To(And(
		HaveField("Spec.Unschedulable", true), HaveField("Labels", HaveKey(corev1.LabelNodeExcludeBalancers)), HaveField("Annotations", BeEmpty()),
	))
}

func TestTheGrantOutlastsASurge(t *testing.T) {
	node := state.ApplyMarks(state.ApplyMarks(&corev1.Node{}, draining, now), state.WantedMarks{Surge: true}, now)
	NewWithT(t).Expect(node.Spec.Unschedulable).To(BeFalse())
	NewWithT(t).Expect(state.ReadMarks(node)).To(And(HaveField("Action", v1alpha1.ActionDrain), HaveField("Surge", true)))
}

func TestAValueThatSomeoneChangedStays(t *testing.T) {
	node := state.ApplyMarks(&corev1.Node{}, draining, now)
	node.Labels[corev1.LabelNodeExcludeBalancers] = "by-the-network-team"
	NewWithT(t).Expect(state.Unmark(node).Labels).To(HaveKeyWithValue(corev1.LabelNodeExcludeBalancers, "by-the-network-team"))
}

func TestPublishLeavesOtherToolsConditions(t *testing.T) {
	g := NewWithT(t)
	theirs := []corev1.NodeCondition{{Type: corev1.NodeReady}, {Type: state.MaintenanceInProgress, Status: corev1.ConditionFalse, Reason: "Other"}}
	wanted := []corev1.NodeCondition{state.NodeCondition(state.MaintenanceInProgress, true, "a"), state.NodeCondition(state.Drained, true, "b")}
	published := state.PublishConditions(theirs, wanted, now)
	g.Expect(published).To(HaveExactElements(theirs[0], theirs[1], HaveField("Type", state.Drained)))
	g.Expect(state.PublishConditions(published, wanted, now.Add(time.Hour))).To(Equal(published))
	g.Expect(state.PublishConditions(published, nil, now)).To(Equal(theirs))
}

func TestUnreadableSurgeIsLeftAlone(t *testing.T) {
	g := NewWithT(t)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{state.SurgeAnnotation: "{}"}}}
	g.Expect(state.IsSurged(pod)).To(BeFalse())
	g.Expect(state.RestorePod(pod)).To(Equal(pod))
}

// FuzzAnnotations covers the two annotations, which anyone who may edit a Node or a pod can write.
func FuzzAnnotations(f *testing.F) {
	f.Add(state.ApplyMarks(&corev1.Node{}, draining, now).Annotations[state.MarksAnnotation])
	f.Add(`{"podTemplateHash":"a","replicaSet":"b","replicaSetUID":"c","deployment":"d"}`)
	f.Add(`{"shield":{"prior":"x"},"exclusion":{},"excludedAt":null,"cordon":true}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, value string) {
		g, meta := NewWithT(t), metav1.ObjectMeta{Annotations: map[string]string{state.MarksAnnotation: value, state.SurgeAnnotation: value}}
		node := &corev1.Node{ObjectMeta: meta}
		g.Expect(state.IsMarked(state.Unmark(node))).To(BeFalse())
		g.Expect(state.ReadMarks(state.ApplyMarks(node, draining, now))).To(And(HaveField("Cordon", true), HaveField("ExcludedAt", Not(BeNil()))))
		g.Expect(state.IsSurged(state.RestorePod(&corev1.Pod{ObjectMeta: meta}))).To(BeFalse())
	})
}
