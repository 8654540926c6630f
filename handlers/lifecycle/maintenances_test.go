package lifecycle

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestEveryClusterIsEitherKnownToBeUnderMaintenanceOrReadLive(t *testing.T) {
	g := NewWithT(t)
	of := func(cluster string, stage v1alpha1.Stage) v1alpha1.NodeMaintenance {
		return v1alpha1.NodeMaintenance{Spec: v1alpha1.NodeMaintenanceSpec{ClusterName: cluster, Stage: stage}}
	}
	deleting := of("deleting", v1alpha1.StageDrain)
	deleting.DeletionTimestamp = new(metav1.Now())
	announced := of("announced", v1alpha1.StageDrain)
	announced.Spec.Schedule.From = new(metav1.NewTime(time.Now().Add(time.Hour)))
	cached := []v1alpha1.NodeMaintenance{of("planned", v1alpha1.StageIdle), of("ended", v1alpha1.StageComplete), deleting, announced}
	const busy = 1000
	for i := range busy {
		cached = append(cached, of(fmt.Sprint("c", i), v1alpha1.StageCordon))
	}
	cached = append(cached, of("c0", v1alpha1.StageDrain))

	known, rest := split(cached, time.Now())
	readsLive := func(cluster string, stage v1alpha1.Stage) bool {
		return rest.Matches(fields.Set{"spec.clusterName": cluster, "spec.stage": string(stage)})
	}
	g.Expect(len(known)).To(BeNumerically(">", 100))
	g.Expect(known).To(ContainElement(of("c0", v1alpha1.StageDrain)))
	g.Expect(len(url.QueryEscape(rest.String()))).To(BeNumerically("<", 7<<10))
	for i := range busy {
		cluster := fmt.Sprint("c", i)
		isKnown := slices.ContainsFunc(known, func(m v1alpha1.NodeMaintenance) bool { return m.Spec.ClusterName == cluster })
		g.Expect(readsLive(cluster, v1alpha1.StageCordon)).NotTo(Equal(isKnown), cluster)
	}
	for _, m := range known {
		g.Expect(readsLive(m.Spec.ClusterName, v1alpha1.StageDrain)).To(BeFalse(), m.Spec.ClusterName)
	}
	for _, cluster := range []string{"planned", "ended", "deleting", "announced", "unheard-of", fmt.Sprint("c", busy-1)} {
		g.Expect(readsLive(cluster, v1alpha1.StageCordon)).To(BeTrue(), cluster)
		g.Expect(readsLive(cluster, v1alpha1.StageDrain)).To(BeTrue(), cluster)
		g.Expect(readsLive(cluster, v1alpha1.StageIdle)).To(BeFalse(), cluster)
	}
}
