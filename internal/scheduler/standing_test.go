package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
)

// followedWorld is the earlier wave of a policy with a soak of an hour. Its one node has just been replaced.
func followedWorld() *world {
	w := checkedWorld(map[string]int{"a": 1}, "")
	w.Cluster.Status.Conditions = []metav1.Condition{{Type: clusterv1.ClusterAvailableCondition, Status: metav1.ConditionTrue}}
	later := v1alpha1.MaintenancePolicy{}
	later.Spec.ClusterSelector.MatchLabels = map[string]v1alpha1.LabelValue{"env": "later"}
	later.Spec.Rollout.After = &v1alpha1.Wave{Soak: "1h"}
	w.Fleet.Directory = wave.NewDirectory(wave.Objects{Clusters: []clusterv1.Cluster{*w.Cluster}, Policies: []v1alpha1.MaintenancePolicy{later}})

	w.addMachine("a")
	w.setCondition("a1", clusterv1.MachineAvailableCondition, metav1.ConditionTrue, "Available")
	w.outdate("a0")
	w.delete("a0")
	w.settle()
	w.evaluate(v1alpha1.CheckPassed)
	w.drain("a0")
	w.remove("a0")
	w.settle()
	return w
}

func TestAnEarlierWaveSoaksOnResultsFromAfterItsRollout(t *testing.T) {
	g, w := NewWithT(t), followedWorld()
	g.Expect(w.out.Standing.Obstacle).To(Equal(wave.Unchecked))
	w.evaluate(v1alpha1.CheckPassed)
	g.Expect(w.out.Standing).To(And(HaveField("Obstacle", BeEmpty()), HaveField("SoakStart", BeTemporally("==", w.Now))))

	w.after(time.Hour)
	g.Expect(w.out.Order.Checks).To(BeEmpty(), "the soak is over, and nobody waits")
	w.Fleet.Awaited = true
	w.settle()
	w.evaluate(v1alpha1.CheckFailed)
	g.Expect(w.out.Standing).To(Equal(wave.Standing{Obstacle: wave.Failing}))
}

func TestAnEarlierWaveRemembersTheStepThatItFailsOn(t *testing.T) {
	g, w := NewWithT(t), followedWorld()
	w.evaluate(v1alpha1.CheckFailed)
	w.after(24 * time.Hour)
	g.Expect(w.Progress.Step).NotTo(BeNil())
	w.evaluate(v1alpha1.CheckPassed)
	g.Expect(w.Progress.Step).To(BeNil())
}
