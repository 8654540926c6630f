package simulation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/state"
)

// misreads has drydock read the objects of one kind wrongly.
func misreads[T client.Object](change func(T)) Defect {
	return Defect{Read: func(o client.Object) {
		if o, ok := o.(T); ok {
			change(o)
		}
	}}
}

// miswrites has drydock write the objects of one kind wrongly.
func miswrites[T client.Object](change func(T)) Defect {
	return Defect{Write: func(_, o client.Object) {
		if o, ok := o.(T); ok {
			change(o)
		}
	}}
}

type (
	policy   = *v1alpha1.MaintenancePolicy
	request  = *v1alpha1.NodeMaintenance
	aMachine = *clusterv1.Machine
)

const (
	workers      = "clusters: [{workers: [2, 2], maxSurge: 2}]\n"
	controlPlane = "clusters: [{workers: [1], members: 3, maxSurge: 1}]\n"
	fleet        = "clusters: [{workers: [2], maxSurge: 1}, {workers: [2], maxSurge: 1}, {workers: [2], maxSurge: 1}]\n"

	fleetUpgrade = "events: [{at: 5, do: upgrade, cluster: 1}, {at: 5, do: upgrade, cluster: 2}, {at: 20, do: upgrade}]"
	takeAll      = "events: [{at: 5, do: maintain, job: {nodes: 4}}]"
	roll         = "{at: 5, do: newImage}"
)

// Each case breaks drydock in one way. Its scenario passes without that.
var defects = []struct {
	name     string
	scenario string
	defect   Defect
	breaks   Invariant
	says     string
}{
	{"it ignores maxDraining", workers + "rules: {maxDraining: 1}\n" + takeAll,
		misreads(func(p policy) { p.Spec.Budgets[0].MaxDraining = limit(9) }), Budgets, "are draining, under"},
	{"it ignores a zone's maxDraining", workers + "rules: {maxDraining: 4, zoneDraining: 1}\n" + takeAll,
		misreads(func(p policy) { p.Spec.Budgets = p.Spec.Budgets[:1] }), Budgets, "in one zone"},
	{"it ignores maxDomains", workers + "rules: {maxDraining: 4, oneZone: true}\n" + takeAll,
		misreads(func(p policy) { p.Spec.Budgets = p.Spec.Budgets[:1] }), Budgets, "another zone"},
	{"it takes a failed node for Ready", workers + "rules: {maxDraining: 1, maxUnavailable: 1}\nevents: [{at: 1, do: failNode, pick: 3, for: 30}, {at: 10, do: maintain}]",
		misreads(func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionTrue }), Budgets, "under a maxUnavailable"},
	{"it ignores a maintenance's own limit", workers + "rules: {maxDraining: 4}\nevents: [{at: 5, do: maintain, job: {nodes: 2, maxUnavailable: 1}}]",
		misreads(func(m request) { m.Spec.MaxUnavailable = nil }), Budgets, "under its maxUnavailable"},
	{"it takes members for workers", controlPlane + "rules: {maxDraining: 4}\n" + takeAll,
		misreads(func(m aMachine) { delete(m.Labels, clusterv1.MachineControlPlaneLabel) }), Budgets, "control plane that lacks"},

	{"it rolls through a manual hold", workers + "rules: {maxDraining: 1}\nevents: [{at: 1, do: hold, for: 90}, " + roll + "]",
		misreads(func(c *clusterv1.Cluster) { delete(c.Annotations, v1alpha1.HoldAnnotation) }), Holds, "under the hold Manual"},
	{"it rolls a control plane through a freeze", controlPlane + "rules: {maxDraining: 1}\nevents: [{at: 1, do: freeze, for: 90}, {at: 5, do: newImage, pick: 1}]",
		misreads(func(p policy) { p.Spec.Freezes = nil }), Holds, "healthy member"},
	{"it maintains in a freeze", workers + "rules: {maxDraining: 1}\nevents: [{at: 1, do: freeze, for: 90}, {at: 5, do: maintain}]",
		misreads(func(p policy) { p.Spec.Freezes = nil }), Holds, "in a freeze"},
	{"it upgrades outside the windows", workers + "rules: {maxDraining: 1, windows: true}\nevents: [{at: 200, do: upgrade}]",
		misreads(func(p policy) { p.Spec.Windows = nil }), Holds, "begins under the hold OutsideWindow"},
	{"it rolls beside a maintenance", workers + "rules: {maxDraining: 2}\nevents: [{at: 1, do: otherTool, pick: 3, for: 90}, " + roll + "]",
		misreads(func(p policy) { p.Spec.Rollout.DuringMaintenance = v1alpha1.DuringMaintenanceProceed }), Holds, "under the hold Maintenance"},
	{"it works in a paused cluster", workers + "rules: {maxDraining: 1}\nevents: [{at: 1, do: pause, for: 30}, {at: 5, do: maintain}]",
		misreads(func(c *clusterv1.Cluster) { c.Spec.Paused = nil }), Holds, "paused"},

	{"it lets a Machine go that is under maintenance", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: maintain}, {at: 7, do: deleteMachine}]",
		misreads(func(m aMachine) {
			if m.Annotations != nil {
				m.Annotations[v1alpha1.SkipHoldUntilAnnotation] = "2100-01-01T00:00:00Z"
			}
		}), Destruction, "while m0 has its node"},
	{"it misses another tool's maintenance", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: otherTool, for: 90}, {at: 7, do: deleteMachine}]",
		Defect{Observe: func(in *scheduler.Input) { in.Foreign.Requests = nil }}, Destruction, "another tool"},
	{"it takes a node for gone", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: deleteMachine}]",
		Defect{Observe: func(in *scheduler.Input) { in.Nodes = nil }}, Destruction, "with pods"},
	{"it calls a node Drained too soon", workers + "rules: {maxDraining: 1}\n" + takeAll,
		misreads(func(d *v1alpha1.NodeDrain) { d.Status.Phase = v1alpha1.NodeDrained }), Destruction, "has not been emptied"},
	{"it replaces what it was to reboot", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: maintain, job: {doneWhen: Rebooted}}]",
		misreads(func(m request) { m.Spec.DoneWhen = v1alpha1.DoneWhenReplaced }), Destruction, "which no maintenance replaces"},

	{"it holds a Machine without a word", workers + "rules: {maxDraining: 1}\nevents: [{at: 1, do: hold, for: 120}, " + roll + "]",
		miswrites(func(m aMachine) {
			if c := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.CAPIDrainedCondition); c != nil {
				c.Message = ""
			}
		}), Waits, "does not say why"},
	{"it waits for a freeze that is over", workers + "rules: {maxDraining: 1}\nevents: [{at: 1, do: freeze, for: 10}, " + roll + "]",
		misreads(func(p policy) {
			for i := range p.Spec.Freezes {
				p.Spec.Freezes[i].Until.Time = p.Spec.Freezes[i].Until.Add(10 * time.Minute)
			}
		}), Waits, "waits for Freeze, which is over"},

	{"it misses a hand-back", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: maintain}]",
		misreads(func(d *v1alpha1.NodeDrain) { d.Annotations = nil }), Finishes, "NodeDrain"},

	{"it leaves a cordon", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: maintain}]",
		miswrites(func(n *corev1.Node) { n.Spec.Unschedulable = true }), Marks, "is left"},
	{"it undoes someone else's shield", workers + "rules: {maxDraining: 1}\nevents: [{at: 1, do: otherMarks, for: 200}, {at: 5, do: maintain}]",
		miswrites(func(n *corev1.Node) { delete(n.Annotations, state.ShieldAnnotation) }), Marks, "is not drydock's"},

	{"it forgets its step", workers + "rules: {maxDraining: 1, soak: 20}\n" + takeAll,
		miswrites(func(r *v1alpha1.ClusterMaintenance) { delete(r.Annotations, state.ProgressAnnotation) }), Steps, "under a soak"},
	{"it does not wait for a step's new Machine", "clusters: [{workers: [2, 2], maxSurge: 0}]\nrules: {maxDraining: 1, checkEvery: 2}\nevents: [" + roll + ", {at: 12, do: newImage, pick: 2}]",
		misreads(func(p policy) { p.Spec.Checks = nil }), Steps, "is running"},
	{"it takes a failed check for passed", workers + "rules: {maxDraining: 1, checkEvery: 2}\nevents: [{at: 1, do: failCheck, for: 90}, " + roll + "]",
		Defect{Observe: func(in *scheduler.Input) {
			for i := range in.Checks.Results {
				in.Checks.Results[i].Result = v1alpha1.CheckPassed
			}
		}}, Steps, "has not passed"},

	{"it knows no earlier wave", fleet + "rules: {maxDraining: 1}\n" + fleetUpgrade,
		misreads(func(p policy) { p.Spec.Rollout.After = nil }), Waves, "before c0 runs the version"},
	{"it skips a wave's soak", fleet + "rules: {maxDraining: 1, waveSoak: 90}\n" + fleetUpgrade,
		misreads(func(p policy) {
			if after := p.Spec.Rollout.After; after != nil {
				after.Soak = ""
			}
		}), Waves, "under a soak"},
	{"it ignores maxClusters", fleet + "rules: {maxDraining: 1, maxClusters: 1}\n" + fleetUpgrade,
		misreads(func(p policy) { p.Spec.Rollout.MaxClusters = nil }), Waves, "under maxClusters"},

	{"it starts before its time", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: maintain, job: {from: 30}}]",
		misreads(func(m request) { m.Spec.Schedule.From = nil }), Endings, "before schedule.from"},
	{"it goes on after its time", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: maintain, job: {nodes: 4, maxUnavailable: 1, until: 15}}]",
		misreads(func(m request) { m.Spec.Schedule.Until = nil }), Endings, "after schedule.until"},
	{"it sees a reboot that has not been", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: maintain, job: {doneWhen: Rebooted}}]",
		misreads(func(n *corev1.Node) {
			n.Status.NodeInfo.BootID, n.Status.Conditions[0].Status = n.ResourceVersion, corev1.ConditionTrue
		}), Endings, "before its work is done"},
	{"it drains before the new Machine is there", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: maintain, job: {doneWhen: Replaced, replacement: First}}]",
		misreads(func(d *clusterv1.MachineDeployment) { d.Spec.Replicas = new(int32(1)) }), Endings, "replacement: First"},
	{"it deletes before the drain", workers + "rules: {maxDraining: 1}\nevents: [{at: 5, do: maintain, job: {doneWhen: Replaced, replacement: After}}]",
		misreads(func(m request) { m.Spec.Replacement = v1alpha1.ReplaceFirst }), Endings, "replacement: After"},
}

func parse(g *WithT, text string) (s Scenario) {
	g.Expect(yaml.UnmarshalStrict([]byte(text), &s)).To(Succeed())
	return s
}

func TestEachInvariantNoticesADefect(t *testing.T) {
	for _, c := range defects {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			s := parse(g, c.scenario)
			g.Expect(Run(t, s, Options{}).Violation).To(BeNil())
			r := Run(t, s, Options{Defect: c.defect, Trace: true})
			g.Expect(r.Violation).To(And(Not(BeNil()), HaveField("Invariant", c.breaks), HaveField("Message", ContainSubstring(c.says))), "%s", strings.Join(r.Trace, "\n"))
		})
	}
}

func TestASeedGivesTheSameTrace(t *testing.T) {
	t.Parallel()
	for seed := range uint64(15) {
		first, second := Run(t, Generate(seed), Options{Trace: true}), Run(t, Generate(seed), Options{Trace: true})
		NewWithT(t).Expect(second).To(Equal(first), "seed %d", seed)
	}
}

func TestAFailureIsShrunkAndReplaysFromItsFile(t *testing.T) {
	t.Parallel()
	g, defect := NewWithT(t), misreads(func(p policy) { p.Spec.Freezes = nil })
	s := parse(g, workers+`rules: {maxDraining: 1, windows: true, soak: 20}
events: [{at: 1, do: lag, for: 2}, {at: 2, do: freeze, for: 60}, {at: 3, do: failNode, for: 5}, {at: 9, do: maintain, job: {nodes: 3, maxUnavailable: 1}}, {at: 30, do: upgrade}]`)
	short := Shrink(t, s, Holds, defect)
	g.Expect(short).To(Equal(parse(g, `clusters: [{workers: [2], maxSurge: 2}]
rules: {maxDraining: 1}
events: [{at: 2, do: freeze, for: 60}, {at: 30, do: upgrade}]`)))

	path := filepath.Join(t.TempDir(), "short.yaml")
	g.Expect(os.WriteFile(path, []byte(short.String()), 0o600)).To(Succeed())
	read, err := ReadScenario(path)
	g.Expect(read, err).To(Equal(short))
	g.Expect(Run(t, read, Options{Defect: defect}).Violation).To(HaveField("Invariant", Holds))
}

func TestARunThatExercisesTooLittleFails(t *testing.T) {
	idle := Run(t, parse(NewWithT(t), workers+"rules: {maxDraining: 1}"), Options{})
	NewWithT(t).Expect(tooLittle(idle.Counts, 100)).To(HaveLen(len(least)))
}
