package cluster

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler"
)

func TestOnlyCountsArePutOff(t *testing.T) {
	r, mem := newReconcilerTest(t), &memory{}
	write := func(isTrue bool, reason, message string) (shown string, due time.Time) {
		var in scheduler.Input
		in.Cluster = r.cluster
		due, err := r.writeConditions(r.ctx, mem, in, scheduler.Output{Conditions: map[scheduler.Object][]metav1.Condition{
			{Kind: clusterv1.ClusterKind, Name: r.cluster.Name}: {kube.Condition(v1alpha1.CAPIUnderMaintenanceCondition, isTrue, reason, message)},
		}})
		r.Expect(err).NotTo(HaveOccurred())
		r.Expect(r.api.Get(r.ctx, r.key(), r.cluster)).To(Succeed())
		return r.cluster.Status.Conditions[0].Message, due
	}
	r.Expect(write(true, v1alpha1.SomeMachinesReason, "1 of 4")).To(Equal("1 of 4"))
	r.Expect(write(true, v1alpha1.SomeMachinesReason, "2 of 4")).To(Equal("2 of 4"))

	shown, due := write(true, v1alpha1.SomeMachinesReason, "3 of 4")
	r.Expect(shown).To(Equal("2 of 4"))
	r.Expect(due).To(Equal(r.clock.Now().Add(countInterval)))
	r.clock.SetTime(due)
	r.Expect(write(true, v1alpha1.SomeMachinesReason, "3 of 4")).To(Equal("3 of 4"))

	r.Expect(write(true, v1alpha1.AllMachinesReason, "4 of 4")).To(Equal("4 of 4"))
	r.Expect(write(false, v1alpha1.NoneReason, "")).To(BeEmpty())
}
