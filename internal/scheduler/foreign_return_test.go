package scheduler

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

func TestANodeReturnsFromAnotherToolsMaintenance(t *testing.T) {
	for _, tc := range []struct {
		name             string
		ready            corev1.ConditionStatus
		underMaintenance metav1.ConditionStatus
		reason           string
		returning        bool
	}{
		{"it is still down", corev1.ConditionUnknown, metav1.ConditionTrue, "Drained", true},
		{"it is up", corev1.ConditionTrue, metav1.ConditionTrue, "Drained", false},
		{"its time to return has just run out", corev1.ConditionUnknown, metav1.ConditionTrue, "Returning", false},
		{"it failed outside any maintenance", corev1.ConditionUnknown, metav1.ConditionFalse, "None", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			machine := clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{
				Name: "m", Annotations: map[string]string{clusterv1.MachineSkipRemediationAnnotation: v1alpha1.OwnerValue},
			}}
			machine.Status.NodeRef.Name = "n"
			machine.Status.Conditions = []metav1.Condition{{Type: v1alpha1.CAPIUnderMaintenanceCondition, Status: tc.underMaintenance, Reason: tc.reason}}
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: tc.ready}}

			out := Decide(Input{
				Now:      time.Now(),
				Objects:  inventory.Objects{Cluster: &clusterv1.Cluster{}, Machines: []clusterv1.Machine{machine}, Nodes: []*corev1.Node{node}},
				Policies: []v1alpha1.MaintenancePolicy{{}},
				Observed: metav1.Condition{Status: metav1.ConditionTrue},
			})
			g := NewWithT(t)
			g.Expect(out.Drains["n"].ReturningSince != nil).To(Equal(tc.returning))
			g.Expect(out.Desired.Machines["m"].Shield).To(Equal(tc.returning))
			g.Expect(out.Desired.Nodes["n"].Shield).To(Equal(tc.returning))
		})
	}
}
