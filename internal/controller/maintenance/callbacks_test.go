package maintenance

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// outage is a scenario whose receiver is down.
type outage struct {
	*scenario
	triaged
	versions int
}

func (o *outage) step() {
	o.versions++
	o.m.ResourceVersion = fmt.Sprint(o.versions)
	o.triaged = triage(o.view, advance(o.view), o.kept)
	o.scenario.step()
}

func (o *outage) handBack(node string) {
	o.drains[node].Annotations = map[string]string{v1alpha1.DoneAnnotation: o.m.Name}
	o.step()
}

func (o *outage) setStage(stage v1alpha1.Stage) {
	o.m.Spec.Stage = stage
	o.step()
}

func told(outbox state.Outbox) string {
	var events []string
	for _, e := range outbox {
		events = append(events, strings.TrimSpace(string(e.Type)+" "+e.Node))
	}
	return strings.Join(events, ", ")
}

func TestALateCallbackSaysOnlyWhatIsTrue(t *testing.T) {
	const all = "node.drained a, node.drained b, node.drained c, maintenance.drained"
	const notA, ofA = "node.drained b, node.drained c", "node.drained a, maintenance.drained"
	for name, tc := range map[string]struct {
		then           func(*outage)
		sent, deferred string
	}{
		"nothing changes":         {func(*outage) {}, all, ""},
		"a Node is removed":       {func(o *outage) { delete(o.cluster, "a") }, all, ""},
		"a node is handed back":   {func(o *outage) { o.handBack("a") }, notA, ""},
		"a pod lands on a node":   {func(o *outage) { o.grant("a", v1alpha1.ActionDrain) }, notA, ofA},
		"that pod leaves again":   {func(o *outage) { o.grant("a", v1alpha1.ActionDrain); o.step(); o.drain("a") }, all, ""},
		"someone uncordons one":   {func(o *outage) { o.cluster["a"].Spec.Unschedulable = false }, notA, ofA},
		"the cluster is not seen": {func(o *outage) { o.nodes = nil }, "", all},
		"the stage is Cordon":     {func(o *outage) { o.setStage(v1alpha1.StageCordon) }, "", all},
		"a node joins":            {func(o *outage) { o.cluster.add("d") }, "node.drained a, " + notA, ""},
		"it ends":                 {func(o *outage) { o.setStage(v1alpha1.StageComplete) }, "maintenance.completed", ""},
		"it is deleted":           {func(o *outage) { o.m.DeletionTimestamp = new(metav1.NewTime(o.now)) }, "maintenance.completed", ""},
		"it ends and begins again": {func(o *outage) {
			o.setStage(v1alpha1.StageComplete)
			o.setStage(v1alpha1.StageDrain)
		}, "maintenance.completed, " + all, ""},
		"the stored outbox has all of an earlier activation": {func(o *outage) {
			earlier := o.kept
			o.setStage(v1alpha1.StageComplete)
			o.setStage(v1alpha1.StageDrain)
			o.kept = append(earlier, o.kept...)
		}, "maintenance.completed, " + all, ""},
		"the stored outbox has a node that was handed back": {func(o *outage) {
			earlier := o.kept
			o.handBack("a")
			o.kept = earlier
		}, notA, ""},
	} {
		t.Run(name, func(t *testing.T) {
			o := &outage{scenario: newScenario(t)}
			o.m.Spec.Callback, o.m.Spec.NewNodes = &v1alpha1.Callback{}, v1alpha1.NewNodesInclude
			for node := range o.cluster {
				o.drain(node)
			}
			o.step()
			tc.then(o)
			o.step()
			o.Expect(told(o.kept.Without(o.deferred))).To(Equal(tc.sent))
			o.Expect(told(o.deferred)).To(Equal(tc.deferred))
		})
	}
}

func TestARollingMaintenanceIsReportedWithItsLastNode(t *testing.T) {
	o := &outage{scenario: newScenario(t, "a", "b")}
	o.m.Spec.Callback = &v1alpha1.Callback{}
	o.drain("a")
	o.step()
	o.handBack("a")
	o.drain("b")
	o.step()
	o.step()
	o.Expect(told(o.kept.Without(o.deferred))).To(Equal("node.drained b, maintenance.drained"))
	o.handBack("b")
	o.Expect(o.kept).To(BeEmpty())
}
