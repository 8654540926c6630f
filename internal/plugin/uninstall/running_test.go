package uninstall

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/internal/kube/leader"
)

func lease(name, holder string, transitions int32) coordinationv1.Lease {
	return coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "drydock-system", Name: name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseTransitions: &transitions, RenewTime: new(metav1.NowMicro())},
	}
}

func TestWhichLeasesCount(t *testing.T) {
	in := &installation{}
	g := NewWithT(t)
	g.Expect(yaml.Unmarshal([]byte(`
- metadata: {namespace: shop, name: prod, labels: {cluster.x-k8s.io/watch-filter: blue}, annotations: {drydock.dev/managed: "true"}}
- metadata: {namespace: other, name: unmanaged}`), &in.clusters.Items)).To(Succeed())
	g.Expect(yaml.Unmarshal([]byte(`[{metadata: {namespace: shop, name: prod}, status: {observedBy: a_3}}]`), &in.summaries.Items)).To(Succeed())

	for name, tc := range map[string]struct {
		lease            coordinationv1.Lease
		counts, reported bool
	}{
		"of all clusters":      {lease("drydock", "a", 3), true, true},
		"of its namespace":     {lease(leader.LeaseName("shop", ""), "a", 3), true, true},
		"of its label":         {lease(leader.LeaseName("", "blue"), "a", 3), true, true},
		"of both":              {lease(leader.LeaseName("shop", "blue"), "a", 3), true, true},
		"released":             {lease("drydock", "", 3), true, true},
		"taken over since":     {lease("drydock", "b", 4), true, false},
		"of another namespace": {lease(leader.LeaseName("other", ""), "", 3), false, false},
		"of another label":     {lease(leader.LeaseName("", "green"), "b", 3), false, false},
		"of another program":   {lease("kube-scheduler", "", 3), false, false},
	} {
		leases, unelected := in.leaders([]coordinationv1.Lease{tc.lease})
		g.Expect(len(leases) == 1).To(Equal(tc.counts), name)
		if tc.reported {
			g.Expect(unelected).To(BeEmpty(), name)
		} else {
			g.Expect(unelected).To(ConsistOf(client.ObjectKey{Namespace: "shop", Name: "prod"}), name)
		}
	}
}

func TestAwaitRenewal(t *testing.T) {
	for name, tc := range map[string]struct {
		holder, next string
		after        time.Duration
		running      bool
	}{
		"renewed":                      {"a", "a", 2 * time.Second, true},
		"killed":                       {"a", "b", time.Hour, false},
		"killed, with another replica": {"a", "b", 24 * time.Second, true},
		"shutting down":                {"a", "", time.Second, false},
		"shut down":                    {"", "b", time.Hour, false},
		"handed to another replica":    {"", "b", 4 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			before := lease("drydock", tc.holder, 0)
			before.Spec.RenewTime = &metav1.MicroTime{Time: time.Unix(1, 0)}
			stored := before.DeepCopy()
			c := fake.NewClientBuilder().WithObjects(stored).Build()
			synctest.Test(t, func(t *testing.T) {
				g := NewWithT(t)
				defer time.AfterFunc(tc.after, func() {
					stored.Spec = lease("drydock", tc.next, 0).Spec
					g.Expect(c.Update(t.Context(), stored)).To(Succeed())
				}).Stop()
				renewed, err := awaitRenewal(t.Context(), c, []coordinationv1.Lease{before})
				g.Expect(renewed != nil, err).To(Equal(tc.running))
			})
		})
	}
}
