package policy

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestStatusListsOpenings(t *testing.T) {
	g := NewWithT(t)
	p := &v1alpha1.MaintenancePolicy{Spec: v1alpha1.MaintenancePolicySpec{MaintenanceRules: windows("europe/berlin", "900h", "0 22 1-7 * SAT", "0 22 * * SAT#1")}}
	s, next := Status(p, nil, at("2027-02-10 00:00"))
	g.Expect(s.Conditions[0].Message).To(ContainSubstring("spec.windows[0].schedule"))
	g.Expect(s.Windows).To(Equal([]v1alpha1.WindowStatus{{Schedule: "0 22 * * SAT#1", TimeZone: "Europe/Berlin", NextOpenings: []metav1.Time{
		{Time: at("2027-03-06 21:00")}, {Time: at("2027-04-03 20:00")}, {Time: at("2027-05-01 20:00")},
	}}}))
	g.Expect(next).To(BeTemporally("==", at("2027-03-06 21:00")), "the list moves on at an opening, also while the window is open")
}

func TestStatusWarns(t *testing.T) {
	g := NewWithT(t)
	p := &v1alpha1.MaintenancePolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: "fleet"},
		Spec:       v1alpha1.MaintenancePolicySpec{MaintenanceRules: frozenIn("UTC", "2026-12-24", "2026-12-26")},
	}
	clusters := []clusterv1.Cluster{{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "b"}}}
	s, next := Status(p, clusters, at("2026-12-26 23:59"))
	g.Expect(s.Clusters).To(Equal([]string{"a", "shop/b"}))
	g.Expect(s.Warnings).To(BeEmpty())

	s, _ = Status(p, nil, next)
	g.Expect(s.Warnings).To(ConsistOf(
		HaveField("Reason", v1alpha1.NoClusterSelectedReason),
		And(HaveField("Reason", v1alpha1.FreezeOverReason), HaveField("Message", HavePrefix("spec.freezes[0] ended at 2026-12-27T00:00:00Z"))),
	))
}
