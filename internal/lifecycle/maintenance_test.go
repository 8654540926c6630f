package lifecycle

import (
	"cmp"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestANodesPhaseInOneMaintenance(t *testing.T) {
	at := func(action v1alpha1.Action, phase v1alpha1.NodePhase) *v1alpha1.NodeDrain {
		return stored(byMaintenance(action), phase)
	}
	// lagging was granted a minute ago, and found drained so long ago under an earlier spec.
	lagging := func(since time.Duration, reason string) *v1alpha1.NodeDrain {
		d := at("Drain", "Drained")
		d.Generation, d.Spec.Requests[0].StartedAt = 2, ago(time.Minute)
		d.Status.Conditions = []metav1.Condition{{Type: v1alpha1.DrainedCondition, Reason: reason, LastTransitionTime: *ago(since)}}
		return d
	}
	for name, tc := range map[string]struct {
		node    MaintenanceNode
		phase   v1alpha1.NodePhase
		drained bool
	}{
		"no NodeDrain yet":             {MaintenanceNode{}, "Pending", false},
		"queued":                       {MaintenanceNode{Drain: at("Wait", "Pending")}, "Pending", false},
		"drained for another":          {MaintenanceNode{Drain: stored(byMachine(""), "Drained")}, "Pending", false},
		"to be cordoned":               {MaintenanceNode{Drain: at("Cordon", "Pending")}, "Pending", false},
		"cordoned":                     {MaintenanceNode{Drain: at("Cordon", "Cordoned")}, "Cordoned", false},
		"taken back to Cordon":         {MaintenanceNode{Drain: at("Drain", "Drained"), Stage: "Cordon", WasDrained: true}, "Cordoned", false},
		"draining":                     {MaintenanceNode{Drain: at("Drain", "Draining")}, "Draining", false},
		"drained, and not on record":   {MaintenanceNode{Drain: at("Drain", "Drained")}, "Draining", true},
		"drained":                      {MaintenanceNode{Drain: at("Drain", "Drained"), WasDrained: true}, "Drained", true},
		"a pod has landed":             {MaintenanceNode{Drain: at("Drain", "Draining"), WasDrained: true}, "Draining", false},
		"a status from before a grant": {MaintenanceNode{Drain: lagging(time.Hour, "Drained")}, "Draining", false},
		"a status from after it":       {MaintenanceNode{Drain: lagging(time.Second, "Drained")}, "Draining", true},
		"a Node that has come back":    {MaintenanceNode{Drain: lagging(time.Second, "NodeGone"), WasDrained: true}, "Draining", false},
		"missing":                      {MaintenanceNode{Missing: true}, "Missing", false},
		"handed back":                  {MaintenanceNode{Drain: stored(nil, "Returning"), Done: true}, "Returning", false},
		"back":                         {MaintenanceNode{Done: true, Missing: true}, "Done", false},
		"left to another":              {MaintenanceNode{Drain: stored(byMachine(""), "Drained"), Done: true}, "Done", false},
		"given up":                     {MaintenanceNode{Drain: at("Drain", "Draining"), GaveUp: true}, "GaveUp", false},
	} {
		tc.node.Maintenance, tc.node.Stage = "m", cmp.Or(tc.node.Stage, v1alpha1.StageDrain)
		NewWithT(t).Expect(tc.node.Phase()).To(Equal(tc.phase), name)
		NewWithT(t).Expect(tc.node.IsDrained()).To(Equal(tc.drained), name)
	}
}
