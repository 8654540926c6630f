package maintenance

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

// pool is a scenario whose nodes are those of one MachineDeployment, and are to be replaced.
type pool struct {
	*scenario
	inventory.Objects
}

func newPool(t *testing.T, names ...string) *pool {
	p := &pool{scenario: newScenario(t, names...)}
	p.m.Spec.DoneWhen = v1alpha1.DoneWhenReplaced
	p.Cluster = &clusterv1.Cluster{}
	p.Deployments = []clusterv1.MachineDeployment{{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: clusterv1.MachineDeploymentSpec{Replicas: new(int32(3))}}}
	p.Sets = []clusterv1.MachineSet{{ObjectMeta: metav1.ObjectMeta{Name: "db-1", OwnerReferences: []metav1.OwnerReference{{Kind: "MachineDeployment", Name: "db"}}}}}
	for _, name := range []string{"a", "b", "c"} {
		p.provision("old-"+name, name)
	}
	p.now = p.now.Add(time.Hour)
	return p
}

func (p *pool) provision(machine, node string) {
	created := metav1.NewTime(p.now)
	p.cluster.add(node)
	p.cluster[node].CreationTimestamp, p.cluster[node].UID = created, types.UID(machine)
	p.boot(node, "", corev1.ConditionTrue)
	p.Machines = append(p.Machines, clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{Name: machine, CreationTimestamp: created, OwnerReferences: []metav1.OwnerReference{{Kind: "MachineSet", Name: "db-1"}}},
		Status: clusterv1.MachineStatus{
			NodeRef:    clusterv1.MachineNodeReference{Name: node},
			Conditions: []metav1.Condition{{Type: clusterv1.MachineAvailableCondition, Status: metav1.ConditionTrue}},
		},
	})
}

func (p *pool) destroy(node string) {
	p.Machines = slices.DeleteFunc(p.Machines, func(m clusterv1.Machine) bool { return m.Status.NodeRef.Name == node })
	delete(p.cluster, node)
	delete(p.drains, node)
}

func (p *pool) look() []string {
	p.Nodes = p.cluster.Nodes()
	p.inv = inventory.New(p.Objects)
	return p.step()
}

func TestEachOldNodeIsReplacedOnce(t *testing.T) {
	p := newPool(t)
	p.m.Spec.NewNodes = v1alpha1.NewNodesInclude
	p.look()
	p.destroy("a")
	p.look()
	p.Expect(p.wanted()).To(HaveLen(3), "until its replacement is Available")
	p.Expect(p.blocked()).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Message", ContainSubstring("has not made it yet"))))

	p.provision("new-1", "a")
	p.look()
	p.Expect(p.wanted()).To(Equal([]string{"b", "c"}))

	// The record is lost while the host of b comes back under its name.
	p.destroy("b")
	p.provision("new-2", "b")
	p.m.Annotations = nil
	p.look()
	p.Expect(p.wanted()).To(Equal([]string{"c"}))

	p.provision("new-3", "d")
	p.destroy("c")
	p.Expect(p.look()).To(ContainElement("maintenance.completed"))
	p.Expect(p.m.Status).To(And(HaveField("Phase", v1alpha1.MaintenanceDone), HaveField("Counts.Selected", int32(3)), HaveField("Counts.Done", int32(3))))
}

func TestWhatCannotBeReplacedIsNamedBeforeTheStart(t *testing.T) {
	for message, edit := range map[string]func(*pool){
		"no Machine":         func(p *pool) { p.Machines = p.Machines[1:] },
		"control-plane node": func(p *pool) { p.Machines[0].Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""} },
		"in no MachineSet":   func(p *pool) { p.Machines[0].OwnerReferences = nil },
		"scaled to zero":     func(p *pool) { p.Deployments[0].Spec.Replicas = new(int32(0)) },
		"is being deleted":   func(p *pool) { p.Deployments[0].DeletionTimestamp = p.in(0) },
		"MachinePool p": func(p *pool) {
			p.Pools = []clusterv1.MachinePool{{ObjectMeta: metav1.ObjectMeta{Name: "p"}}}
			p.Machines[0].OwnerReferences = []metav1.OwnerReference{{Kind: "MachinePool", Name: "p"}}
		},
		"OnDelete": func(p *pool) {
			p.Deployments[0].Spec.Rollout.Strategy.Type, p.Deployments[0].Spec.Template.Spec.Version = clusterv1.OnDeleteMachineDeploymentStrategyType, "v1.35.0"
		},
		"set replacement: After": func(p *pool) {
			p.Machines[0].Labels = map[string]string{"team": "db"}
			p.Sets[0].Spec.Selector.MatchLabels = p.Machines[0].Labels
		},
	} {
		t.Run(message, func(t *testing.T) {
			p := newPool(t, "b", "a")
			edit(p)
			p.look()
			p.Expect(p.wanted()).To(BeEmpty())
			p.Expect(p.blocked()).To(And(is(metav1.ConditionTrue, v1alpha1.NotReplaceableReason), HaveField("Message", ContainSubstring(message))))
		})
	}
}

func TestAReplacementHoldsNoUpgradeThatItWaitsFor(t *testing.T) {
	p := newPool(t, "a")
	p.Cluster.Spec.Topology.Version, p.Deployments[0].Labels = "v1.35.0", map[string]string{clusterv1.ClusterTopologyOwnedLabel: ""}
	p.look()
	p.Expect(p.holds()).To(BeFalse())
	p.Expect(p.blocked()).To(is(metav1.ConditionTrue, v1alpha1.UpgradeRunningReason))

	p.Cluster.Spec.Topology.Version = ""
	p.look()
	p.Expect(p.holds()).To(BeTrue())
}

func TestAReplacementOutlastsUntilAndIsBlockedInTheEnd(t *testing.T) {
	p := newPool(t, "a", "b")
	p.m.Spec.Schedule.Until = p.in(time.Hour)
	d := p.grant("a", v1alpha1.ActionWait)
	d.Spec.Requests[0].ReplacingSince = p.in(0)
	d.Status.WaitingFor = &v1alpha1.Wait{Reason: v1alpha1.WaitingForReplacementReason, Message: "no host"}
	p.look()
	p.Expect(p.blocked().Status).To(Equal(metav1.ConditionFalse))
	p.now = nextLook(p.view, advance(p.view), delivery{})
	p.look()
	p.Expect(p.blocked()).To(is(metav1.ConditionTrue, v1alpha1.WaitingForReplacementReason))

	p.now = p.now.Add(time.Hour)
	p.look()
	p.Expect(p.wanted()).To(Equal([]string{"a"}))
	p.Expect(p.condition(v1alpha1.OverdueCondition).Status).To(Equal(metav1.ConditionTrue))
}
