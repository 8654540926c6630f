package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// setImage changes the template of the only MachineDeployment. Each image has a MachineSet of its name, and "" is the first.
func (w *world) setImage(image string) {
	template := &w.Deployments[0].Spec.Template
	if template.Spec.InfrastructureRef.Name = image; image != "" {
		w.Sets = append(w.Sets, clusterv1.MachineSet{
			ObjectMeta: metav1.ObjectMeta{Name: image, OwnerReferences: w.Sets[0].OwnerReferences},
			Spec:       clusterv1.MachineSetSpec{Replicas: new(int32), Template: *template},
		})
	}
	w.after(time.Second)
}

// surge adds an Available Machine to the newest MachineSet, or to the control plane.
func (w *world) surge(group string) {
	w.Now = w.Now.Add(time.Second)
	w.addMachine(group)
	m := &w.Machines[len(w.Machines)-1]
	m.CreationTimestamp, w.node(m.Name).CreationTimestamp = metav1.NewTime(w.Now), metav1.NewTime(w.Now)
	if w.setCondition(m.Name, clusterv1.MachineAvailableCondition, metav1.ConditionTrue, "Test"); group != controlPlane {
		set := &w.Sets[len(w.Sets)-1]
		m.OwnerReferences[0].Name, set.Spec.Replicas = set.Name, new(*set.Spec.Replicas+1)
	}
	w.settle()
}

func TestWhichMachineSetHasFailed(t *testing.T) {
	// The new node alone fails the check, so that no step begins.
	badSurge := func(w *world) {
		w.setImage("bad")
		w.surge("a")
		w.delete("a0")
		w.evaluate(v1alpha1.CheckFailed)
	}
	rollAll := func(w *world) {
		w.setImage("second")
		for _, name := range nodes("a0", "a1") {
			w.surge("a")
			w.delete(name)
			w.evaluate(v1alpha1.CheckPassed)
			w.drain(name)
			w.remove(name)
			w.settle()
		}
	}
	for _, c := range []struct {
		name   string
		do     func(*world)
		failed []string
	}{
		{"none while the bad template stands", badSurge, nil},
		{"one that is taken back before its first step", func(w *world) { badSurge(w); w.setImage("") }, nodes("bad")},
		{"one that is followed by another before its first step", func(w *world) { badSurge(w); w.setImage("third") }, nodes("bad")},
		{"one whose last step fails", func(w *world) { rollAll(w); w.setImage("third") }, nodes("second")},
		{"one that has taken over since the last step", func(w *world) {
			w.maintain("rack", nodes("a0"))
			w.settle()
			w.evaluate(v1alpha1.CheckPassed)
			w.setImage("bad")
			w.surge("a")
			w.remove("a0")
			w.remove("a1")
			w.maintenance("rack").Spec.Stage = v1alpha1.StageComplete
			w.settle()
			w.setImage("third")
		}, nodes("bad")},
		{"none for a failure that was last seen while its step ran", func(w *world) {
			w.setImage("second")
			w.surge("a")
			w.delete("a0")
			w.evaluate(v1alpha1.CheckPassed)
			w.evaluate(v1alpha1.CheckFailed)
			w.after(time.Minute)
			w.evaluate(v1alpha1.CheckPassed)
			w.setImage("bad")
			w.surge("a")
			w.drain("a0")
			w.remove("a0")
			w.settle()
		}, nil},
		{"none whose template was put back in between", func(w *world) {
			badSurge(w)
			w.setImage("")
			w.delete("a2")
			w.settle()
			w.drain("a2")
			w.remove("a2")
			w.setImage("third")
		}, nil},
		{"none that passed until its successor had a node", func(w *world) {
			rollAll(w)
			w.setImage("bad")
			w.evaluate(v1alpha1.CheckPassed)
			w.surge("a")
			w.delete("a2")
		}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, w := NewWithT(t), checkedWorld(map[string]int{"a": 2}, "")
			c.do(w)
			w.evaluate(v1alpha1.CheckFailed)
			g.Expect(w.Progress.FailedSets).To(Equal(c.failed))
			g.Expect(w.granted()).To(BeEmpty(), "no healthy node goes")
		})
	}
}

func TestAMaintenanceThatWaitsForTheCheckDoesNotHoldTheWayBack(t *testing.T) {
	for name, hasNodeOut := range map[string]bool{"it waits": false, "it has a node out": true} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), checkedWorld(map[string]int{"a": 2}, "")
			w.maintain("rack", nodes("a1"))
			if w.settle(); hasNodeOut {
				w.evaluate(v1alpha1.CheckPassed)
				w.drain("a1")
			}
			w.setImage("bad")
			w.surge("a")
			w.delete("a0")
			w.evaluate(v1alpha1.CheckFailed)
			w.setImage("third")
			w.delete("a2")
			w.settle()
			g.Expect(w.action("a2") == v1alpha1.ActionDrain).To(Equal(!hasNodeOut))
			g.Expect(w.action("a0")).To(Equal(v1alpha1.ActionWait))
		})
	}
}

func TestAControlPlaneGoesBackToTheTemplateOfItsOlderMembers(t *testing.T) {
	for name, putBack := range map[string]bool{"put back": true, "changed again": false} {
		t.Run(name, func(t *testing.T) {
			w := checkedWorld(map[string]int{controlPlane: 3}, "")
			w.ControlPlane.Version = "v1.34.0"
			w.remove("cp0")
			w.surge(controlPlane)
			w.surge(controlPlane)
			for i := range w.Machines {
				w.Machines[i].Spec.Version = w.ControlPlane.Version
			}
			if w.outdate("cp3"); !putBack {
				w.outdate("cp1", "cp2")
			}
			w.delete("cp3")
			w.settle()
			w.evaluate(v1alpha1.CheckFailed)
			NewWithT(t).Expect(w.action("cp3") == v1alpha1.ActionDrain).To(Equal(putBack))
		})
	}
}
