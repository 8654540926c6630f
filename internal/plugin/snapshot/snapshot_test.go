package snapshot

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func fleet(g Gomega) []Cluster {
	var s Snapshot
	g.Expect(yaml.UnmarshalStrict([]byte(`
clusters: [{metadata: {name: prod}}, {metadata: {name: test}}]
maintenances: [{metadata: {name: test}, spec: {clusterName: prod}}, {metadata: {name: orphan}, spec: {clusterName: gone}}]
machines:
- {metadata: {name: twin}, spec: {clusterName: prod}, status: {nodeRef: {name: twin}}}
- {metadata: {name: m1}, spec: {clusterName: prod}, status: {nodeRef: {name: ip-1}}}
- {metadata: {name: m2}, spec: {clusterName: test}, status: {nodeRef: {name: ip-1}}}
pools: [{spec: {clusterName: test}, status: {nodeRefs: [{name: pooled}]}}]
`), &s)).To(Succeed())
	return s.All()
}

func TestFind(t *testing.T) {
	g := NewWithT(t)
	for arg, want := range map[string]string{
		"prod":                           "cluster/prod of prod",
		"clusters.cluster.x-k8s.io/test": "cluster/test of test",
		"NodeMaintenance/test":           "maintenance/test of prod",
		"twin":                           "machine/twin of prod",
		"node/twin":                      "node/twin of prod",
		"pooled":                         "node/pooled of test",
		"test":                           "could be maintenance/test in cluster /prod, cluster/test in cluster /test",
		"ip-1":                           "narrow it down",
		"pod/twin":                       "does not name a cluster, maintenance, machine or node",
		"machine/ip-1":                   `machine "ip-1" not found`,
		"":                               "not found",
	} {
		target, err := Find(fleet(g), arg, KindCluster, KindMaintenance, KindMachine, KindNode)
		if err != nil {
			g.Expect(err).To(MatchError(ContainSubstring(want)), arg)
		} else {
			g.Expect(target.String()+" of "+target.Cluster.Name).To(Equal(want), arg)
		}
	}
}

func TestOwnerNeverGuesses(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Owner(fleet(g), []string{"pooled", "unknown"})).To(HaveField("Name", "test"))
	g.Expect(Owner(fleet(g)[:1], nil)).To(HaveField("Name", "prod"))
	for _, nodes := range [][]string{nil, {"unknown"}, {"ip-1"}, {"twin", "pooled"}} {
		_, err := Owner(fleet(g), nodes)
		g.Expect(err).To(MatchError("say with --cluster which cluster is meant: prod, test"), "%v", nodes)
	}
}

func TestSilence(t *testing.T) {
	now := time.Now()
	lease := func(holder string, transitions int32, age time.Duration) coordinationv1.Lease {
		return coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, LeaseTransitions: &transitions, RenewTime: new(metav1.NewMicroTime(now.Add(-age))),
		}}
	}
	for name, test := range map[string]struct {
		leases []coordinationv1.Lease
		silent bool
	}{
		"no lease to be seen":        {nil, false},
		"renewed":                    {[]coordinationv1.Lease{lease("a", 3, time.Second)}, false},
		"killed":                     {[]coordinationv1.Lease{lease("a", 3, time.Hour)}, true},
		"shut down":                  {[]coordinationv1.Lease{lease("", 3, time.Second)}, true},
		"taken over":                 {[]coordinationv1.Lease{lease("b", 4, time.Second)}, false},
		"another shard was killed":   {[]coordinationv1.Lease{lease("b", 3, time.Hour)}, false},
		"another shard is shut down": {[]coordinationv1.Lease{lease("", 3, time.Hour), lease("a", 3, time.Second)}, false},
	} {
		NewWithT(t).Expect(Leaders{Leases: test.leases, At: now}.silence("a_3") != "").To(Equal(test.silent), name)
	}
}

func TestAPolicyWithANamespaceSelectorCountsWhereDrydockSaysSo(t *testing.T) {
	g := NewWithT(t)
	var s Snapshot
	g.Expect(yaml.UnmarshalStrict([]byte(`
clusters: [{metadata: {namespace: fleet, name: hub}}, {metadata: {namespace: a, name: prod}}, {metadata: {namespace: b, name: prod}}]
policies:
- {metadata: {namespace: fleet, name: wide}, spec: {clusterSelector: {}, namespaceSelector: {}, rollout: {after: {clusterSelector: {}}}}, status: {wave: 2, earlierClusters: [hub]}}
- {metadata: {namespace: a, name: own}, spec: {clusterSelector: {}, rollout: {after: {clusterSelector: {}}}}, status: {wave: 3}}
summaries:
- {metadata: {namespace: a, name: prod}, status: {policies: [fleet/wide, own]}}
- {metadata: {namespace: b, name: prod}, status: {policies: [fleet/secret, "variable:drydock"]}}
`), &s)).To(Succeed())
	hub, a, b := s.All()[0], s.All()[1], s.All()[2]
	g.Expect(hub.Wanted()).To(BeFalse())
	g.Expect(a.Policies).To(ConsistOf(HaveField("Name", "own"), HaveField("Name", "wide")))
	g.Expect(b.Hidden).To(ConsistOf("fleet/secret"))
	g.Expect(b.Wanted()).To(BeTrue())
	g.Expect([]int32{hub.Wave(), a.Wave(), b.Wave()}).To(Equal([]int32{1, 3, 0}))
}
