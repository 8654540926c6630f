package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/replacement"
	"github.com/capi-drydock/drydock/internal/state"
)

// replacing is a world of one group, in which the maintenance "retire" replaces nodes.
type replacing struct {
	*WithT
	*world
}

func newReplacing(t *testing.T, chosen []string, edit ...func(*v1alpha1.NodeMaintenance)) replacing {
	w := replacing{NewWithT(t), newWorld(map[string]int{"a": 4})}
	w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount("100%")}}
	w.maintain("retire", chosen, append(edit, func(m *v1alpha1.NodeMaintenance) { m.Spec.DoneWhen = v1alpha1.DoneWhenReplaced })...)
	inv := inventory.New(w.Objects)
	w.editRecord(func(r *state.Record) {
		for _, node := range chosen {
			r.SetIdentity(node, replacement.Identify(inv.Nodes[node], inv))
		}
	})
	return w
}

func (w replacing) editRecord(edit func(*state.Record)) {
	r, _ := state.ReadRecord(w.maintenance("retire"))
	edit(&r)
	w.Expect(r.Write(w.maintenance("retire"))).To(Succeed())
}

// run decides a few times, and deletes Machines as the machine reconciler would. It returns all that are deleting.
func (w replacing) run() (deleting []string) {
	for range 5 {
		w.step()
		for name, want := range w.out.Desired.Machines {
			if delete(w.machine(name).Annotations, state.ReplacementAnnotation); want.Replacement != nil {
				w.machine(name).Annotations[state.ReplacementAnnotation] = want.Replacement.Encode()
			}
			if want.Delete {
				w.Expect(w.out.NeedsLiveRead).To(BeTrue())
				w.delete(name)
			}
		}
	}
	for _, m := range w.Machines {
		if m.DeletionTimestamp != nil {
			deleting = append(deleting, m.Name)
		}
	}
	return deleting
}

// provision adds a new Machine, and returns its name.
func (w replacing) provision(available metav1.ConditionStatus) string {
	w.addMachine("a")
	m := &w.Machines[len(w.Machines)-1]
	m.CreationTimestamp = metav1.NewTime(w.Now)
	w.setCondition(m.Name, clusterv1.MachineAvailableCondition, available, "Test")
	return m.Name
}

// drainFirst has the maintenance find its first node empty.
func (w replacing) drainFirst() {
	w.report("a0", 0)
	w.editRecord(func(r *state.Record) { r.Drained = append(r.Drained, "a0") })
}

// held reports whether the first Machine is.
func (w replacing) held() bool { return w.has("a0", v1alpha1.PreDrainHookAnnotation) }

func TestReplacementComesFirst(t *testing.T) {
	w := newReplacing(t, nodes("a0", "a1"))
	w.Expect(w.run()).To(Equal(nodes("a0")))
	w.Expect(w.has("a0", state.GroupAnnotation)).To(BeTrue())
	fresh := w.provision(metav1.ConditionFalse)
	w.run()
	w.Expect(w.granted()).To(BeEmpty())
	w.Expect(w.out.Desired.Nodes["a0"].WaitingFor.Message).To(And(ContainSubstring(fresh), ContainSubstring("replacement: After")))

	w.setCondition(fresh, clusterv1.MachineAvailableCondition, metav1.ConditionTrue, "Test")
	w.run()
	w.Expect(w.granted()).To(Equal(nodes("a0")))
	w.drainFirst()
	w.run()
	w.Expect(w.held()).To(BeTrue(), "until the node is found empty for the Machine too")
	w.report("a0", 0)
	w.Expect(w.run()).To(Equal(nodes("a0")))
	w.Expect(w.held()).To(BeFalse())

	w.remove("a0")
	w.Expect(w.run()).To(BeEmpty(), "until the record says that it is done")
	w.handBack("retire", "a0")
	w.Expect(w.run()).To(Equal(nodes("a1")))
}

func TestOnlyAsManyMachinesAreDeletedAsMayGoNext(t *testing.T) {
	w := newReplacing(t, nodes("a0", "a1", "a2"), func(m *v1alpha1.NodeMaintenance) { m.Spec.MaxUnavailable = amount("3") })
	w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount("2")}}
	w.Expect(w.run()).To(Equal(nodes("a0", "a1")))

	w.delete("a3")
	w.run()
	w.Expect(w.granted()).To(Equal(nodes("a3")), "a turn keeps no other drain waiting, which may free a host")
}

func TestEachNewMachineLetsOneDrainBegin(t *testing.T) {
	w := newReplacing(t, nodes("a0", "a1"), func(m *v1alpha1.NodeMaintenance) { m.Spec.MaxUnavailable = amount("2") })
	w.Expect(w.run()).To(HaveLen(2))
	w.provision(metav1.ConditionFalse)
	w.provision(metav1.ConditionTrue)
	w.run()
	w.Expect(w.granted()).To(Equal(nodes("a0")))
	w.remove("a0")
	w.run()
	w.Expect(w.granted()).To(BeEmpty())
}

func TestACancelledReplacementIsSeenThrough(t *testing.T) {
	w := newReplacing(t, nodes("a0", "a1"), func(m *v1alpha1.NodeMaintenance) { m.Spec.Drain.BarePods = v1alpha1.LossEvict })
	w.machine("a0").Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(1))
	w.run()
	w.Maintenances, w.Policies = nil, nil
	w.Expect(w.run()).To(Equal(nodes("a0")))
	w.Expect(w.reason("a0", v1alpha1.CAPIDrainedCondition)).To(Equal(v1alpha1.WaitingForReplacementReason))
	w.Expect(w.granted()).To(BeEmpty())

	w.provision(metav1.ConditionTrue)
	w.run()
	w.after(time.Hour)
	w.Expect(w.held()).To(BeTrue())
	w.Expect(w.Drains["a0"].Spec.Requests).To(ConsistOf(And(HaveField("Action", v1alpha1.ActionDrain),
		HaveField("Drain.EmptyDirData", v1alpha1.LossBlock), HaveField("Drain.BarePods", v1alpha1.LossEvict))))
	w.report("a0", 0)
	w.run()
	w.Expect(w.held()).To(BeFalse())
}

func TestATurnThatHasDeletedNothingIsTakenBack(t *testing.T) {
	for name, edit := range map[string]func(replacing){
		"cancelled":        func(w replacing) { w.Maintenances = nil },
		"past until":       func(w replacing) { w.maintenance("retire").Spec.Schedule.Until = new(metav1.NewTime(w.Now)) },
		"in a rollout":     func(w replacing) { w.outdate("a3") },
		"unobserved":       func(w replacing) { w.observe(false) },
		"another node":     func(w replacing) { w.node("a0").UID = "later" },
		"another host":     func(w replacing) { w.machine("a0").Spec.ProviderID = "later" },
		"changed to After": func(w replacing) { w.maintenance("retire").Spec.Replacement = v1alpha1.ReplaceAfter },
		"in a freeze": func(w replacing) {
			w.rules().Freezes = []v1alpha1.Freeze{{From: metav1.NewTime(w.Now), Until: metav1.NewTime(w.Now.Add(time.Hour))}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newReplacing(t, nodes("a0"))
			w.settle()
			// drydock stops between the annotation and the deletion.
			w.Expect(w.out.Desired.Machines["a0"].Delete).To(BeTrue())
			w.machine("a0").Annotations[state.ReplacementAnnotation] = w.out.Desired.Machines["a0"].Replacement.Encode()
			edit(w)
			w.Expect(w.run()).To(BeEmpty())
			w.Expect(w.has("a0", state.ReplacementAnnotation)).To(BeFalse())
		})
	}
}

func TestReplacementComesAfter(t *testing.T) {
	w := newReplacing(t, nodes("a0", "a1"), func(m *v1alpha1.NodeMaintenance) { m.Spec.Replacement = v1alpha1.ReplaceAfter })
	w.Expect(w.run()).To(BeEmpty())
	w.Expect(w.granted()).To(Equal(nodes("a0")))
	w.drainFirst()
	w.Expect(w.run()).To(Equal(nodes("a0")))
	w.report("a0", 0)
	w.run()
	w.Expect(w.held() || w.has("a0", state.GroupAnnotation)).To(BeFalse())

	// The same host comes back under the same name.
	w.remove("a0")
	w.serials["a"] = 0
	w.addMachine("a")
	w.node("a0").UID = "later"
	w.Expect(w.run()).To(BeEmpty())
	w.Expect(w.granted()).To(BeEmpty())
}

func TestAMachineThatAnotherMaintenanceHasIsKept(t *testing.T) {
	w := newReplacing(t, nodes("a0"), func(m *v1alpha1.NodeMaintenance) { m.Spec.Replacement = v1alpha1.ReplaceAfter })
	w.maintain("firmware", nodes("a0"))
	w.run()
	w.drainFirst()
	w.Expect(w.run()).To(Equal(nodes("a0")))
	w.Expect(w.reason("a0", v1alpha1.CAPIRolloutHeldCondition)).To(Equal(v1alpha1.MaintenanceReason))
}

func TestAScheduleHoldsNothingOutsideItsTime(t *testing.T) {
	g, w := NewWithT(t), newWorld(map[string]int{"a": 3})
	w.rules().Windows = []v1alpha1.Window{{Schedule: "0 12 * * *", Duration: "1h"}}
	w.maintain("nightly", nodes("a0", "a1"), func(m *v1alpha1.NodeMaintenance) { m.Spec.Schedule.Windows = v1alpha1.WindowsRespect })
	w.settle()
	w.after(time.Hour)
	w.report("a0", 0)
	w.settle()
	g.Expect(w.granted()).To(Equal(nodes("a0")))
	g.Expect(w.waitingFor("a1")).To(Equal(v1alpha1.OutsideWindowReason))

	w.handBack("nightly", "a0")
	m := w.maintenance("nightly")
	r, _ := state.ReadRecord(m)
	r.Suspended = true
	g.Expect(r.Write(m)).To(Succeed())
	opening := metav1.NewTime(w.Now.Add(23 * time.Hour))
	m.Status = v1alpha1.NodeMaintenanceStatus{Phase: v1alpha1.MaintenanceScheduled, Plan: &v1alpha1.MaintenancePlan{StartsAt: &opening}}
	w.settle()
	g.Expect(w.Drains).To(BeEmpty())
	g.Expect(w.out.Status.Active).To(BeEmpty())
	g.Expect(w.out.Desired.Nodes["a1"]).To(And(HaveField("ScheduledAt", opening.Time), HaveField("Taints", BeEmpty())))
	g.Expect(w.out.Desired.Nodes["a0"].ScheduledBy).To(BeEmpty())
	g.Expect(w.out.Status.History).To(ConsistOf(HaveField("EndedAt", BeNil())))
}

func TestAnotherMaintenancesDrainIsNoTurn(t *testing.T) {
	for name, othersFirst := range map[string]bool{"granted before": true, "granted beside it": false} {
		t.Run(name, func(t *testing.T) {
			w := newReplacing(t, nodes("a0", "a1"))
			if othersFirst {
				w.maintain("other", nodes("a1"))
			}
			if w.run(); !othersFirst {
				w.maintain("other", nodes("a1"))
			}
			w.run()
			w.Expect(w.granted()).To(Equal(nodes("a1")))
			w.Expect(w.Drains["a1"].Spec.Request(v1alpha1.RequestNodeMaintenance, "retire").Action).To(Equal(v1alpha1.ActionWait))
		})
	}
}

// The maintenance steps aside for the rollout only once it has no node.
func TestAReplacementThatWaitsForARolloutKeepsNoCordon(t *testing.T) {
	w := newReplacing(t, nodes("a0"), func(m *v1alpha1.NodeMaintenance) { m.Spec.Stage = v1alpha1.StageCordon })
	w.run()
	w.outdate("a0", "a1")
	w.run()
	w.Expect(w.granted()).To(Equal(nodes("a0")))
	w.maintenance("retire").Spec.Stage = v1alpha1.StageDrain
	w.Expect(w.run()).To(BeEmpty())
	w.Expect(w.granted()).To(BeEmpty())
	w.Expect(w.waitingFor("a0")).To(Equal(v1alpha1.UpgradeRunningReason))
}

func TestAReplacementDoesNotWaitForAMachineThatItsMaintenanceHolds(t *testing.T) {
	w := newReplacing(t, nodes("a0"))
	w.run()
	fresh := w.provision(metav1.ConditionFalse)
	w.outdate("a1")
	w.delete("a1")
	w.run()
	w.Expect(w.granted()).To(BeEmpty())
	w.setCondition(fresh, clusterv1.MachineAvailableCondition, metav1.ConditionTrue, "Test")
	w.run()
	w.Expect(w.granted()).To(Equal(nodes("a0")))
}

func TestAMachineGoesOnTheDrainOfEitherMaintenanceThatReplacesIt(t *testing.T) {
	w := newReplacing(t, nodes("a0"), func(m *v1alpha1.NodeMaintenance) { m.Spec.Replacement = v1alpha1.ReplaceAfter })
	w.rules().Soak = "1m"
	w.run()
	other := w.maintenance("retire").DeepCopy()
	record, _ := state.ReadRecord(other)
	other.Name = "another"
	copied := state.NewRecord(other, record.Nodes, record.StartedAt)
	copied.Identities = record.Identities
	w.Expect(copied.Write(other)).To(Succeed())
	w.Maintenances, w.Now = append(w.Maintenances, *other), w.Now.Add(time.Minute)
	w.run()
	w.drainFirst()
	w.Expect(w.run()).To(Equal(nodes("a0")))
	w.report("a0", 0)
	w.run()
	w.Expect(w.held()).To(BeFalse())
}
