package why

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/hint"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
)

// waves has prod wait for two clusters of another namespace. One is through, and the other fails a check.
const waves = `
clusters:
- {metadata: {namespace: shop, name: prod}, spec: {topology: {version: v1.34.0}}}
- metadata: {namespace: test, name: fine}
- metadata: {namespace: test, name: staging}
policies:
- metadata: {namespace: fleet, name: order}
  spec: {clusterSelector: {}, namespaceSelector: {}}
  status: {earlierClusters: [test/fine, test/staging]}
summaries:
- metadata: {namespace: shop, name: prod}
  status:
    policies: [fleet/order]
    conditions: [{type: RolloutHeld, status: "True", reason: WaitingForWave}]
    holds: [{reason: WaitingForWave, name: fleet/order, message: waits for 1 cluster}]
- metadata: {namespace: test, name: fine}
  status: {version: v1.34.0, conditions: &observed [{type: Observed, status: "True", reason: Observed}]}
- metadata: {namespace: test, name: staging}
  status:
    version: v1.34.0
    conditions: *observed
    checks: [{name: apps, policy: all, result: Failed, since: "2027-03-01T11:00:00Z", message: Deployment shop/web is down}]`

type readableFleet struct {
	clusters  []snapshot.Cluster
	forbidden bool
}

func (f readableFleet) Summary(key client.ObjectKey) (*v1alpha1.ClusterMaintenance, error) {
	c, err := f.Cluster(key)
	return c.Summary, err
}

func (f readableFleet) Cluster(key client.ObjectKey) (snapshot.Cluster, error) {
	if f.forbidden {
		return snapshot.Cluster{}, apierrors.NewForbidden(schema.GroupResource{}, key.Name, errors.New("no role"))
	}
	return f.clusters[slices.IndexFunc(f.clusters, func(c snapshot.Cluster) bool { return client.ObjectKeyFromObject(c) == key })], nil
}

func TestAWaitIsFollowedIntoTheEarlierWave(t *testing.T) {
	for name, test := range map[string]struct {
		edit        func(*snapshot.Snapshot)
		forbidden   bool
		says, omits []string
	}{
		"down to its failing check": {
			says: []string{"test/staging", "runs v1.34.0", "Deployment shop/web is down", "drydock check staging -n test"}, omits: []string{"test/fine"},
		},
		"without rights on the policy": {
			edit: func(s *snapshot.Snapshot) { s.Policies = nil }, says: []string{"may not read the fleet-wide policy fleet/order"}, omits: []string{"staging"},
		},
		"without rights on the clusters": {forbidden: true, says: []string{"may not read the clusters test/fine, test/staging"}},
		"in a cycle": {
			edit: func(s *snapshot.Snapshot) {
				s.Policies[0].Status.EarlierClusters = []string{"test/staging", "shop/prod"}
				s.Summaries[2].Status = s.Summaries[0].Status
			},
			says: []string{`"name":"shop/prod","message":"as above"`}, omits: []string{"override cluster/staging"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var s snapshot.Snapshot
			g.Expect(yaml.UnmarshalStrict([]byte(waves), &s)).To(Succeed())
			if test.edit != nil {
				test.edit(&s)
			}
			prod := snapshot.Targets(s.All(), snapshot.KindCluster)[0]
			said, err := json.Marshal(Explain(prod, readableFleet{s.All(), test.forbidden}, hint.Commands{}, now))
			g.Expect(err).NotTo(HaveOccurred())
			for _, words := range test.says {
				g.Expect(string(said)).To(ContainSubstring(words))
			}
			for _, words := range test.omits {
				g.Expect(string(said)).NotTo(ContainSubstring(words))
			}
		})
	}
}
