package checks

import (
	"net/http"
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// manualChecks returns the checks in docs/checks.md by name. All are valid.
func manualChecks(t *testing.T) map[string]v1alpha1.Check {
	g := NewWithT(t)
	page, err := os.ReadFile("../../../docs/checks.md")
	g.Expect(err).NotTo(HaveOccurred())
	byName := map[string]v1alpha1.Check{}
	for _, block := range regexp.MustCompile("(?ms)^```yaml\n(.*?)^```").FindAllSubmatch(page, -1) {
		var document struct {
			Checks []v1alpha1.Check
			Spec   struct{ Checks []v1alpha1.Check }
		}
		g.Expect(yaml.Unmarshal(block[1], &document)).To(Succeed())
		for _, check := range append(document.Checks, document.Spec.Checks...) {
			g.Expect(Validate(check)).To(Succeed(), check.Name)
			byName[check.Name] = check
		}
	}
	return byName
}

// The objects are shaped as in CloudNativePG's api/v1/cluster_types.go, Rook's pkg/apis/ceph.rook.io/v1/types.go
// and Longhorn's k8s/pkg/apis/longhorn/v1beta2/volume.go. The first two leave out fields that are zero.
func TestTheManualsExamplesOfObjects(t *testing.T) {
	heads := map[string]string{
		"postgres": "apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: x}, spec: {instances: 3}",
		"ceph":     "apiVersion: ceph.rook.io/v1, kind: CephCluster, metadata: {namespace: rook-ceph, name: x}",
		"longhorn": "apiVersion: longhorn.io/v1beta2, kind: Volume, metadata: {namespace: longhorn-system, name: x}",
		"etcd":     "apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: shop, name: etcd}, spec: {replicas: 3}",
	}
	checks := manualChecks(t)
	for _, tc := range []struct {
		check, status string
		want          v1alpha1.CheckResult
	}{
		{"postgres", "status: {instances: 3, readyInstances: 3, phase: Cluster in healthy state}", isPassed},
		{"postgres", "status: {instances: 3, readyInstances: 2, phase: Cluster in healthy state}", isFailed},
		{"postgres", "status: {instances: 3, readyInstances: 3, phase: Switchover in progress}", isFailed},
		{"postgres", "status: {instances: 3}", isFailed},
		{"postgres", "", isFailed},
		{"ceph", "status: {ceph: {health: HEALTH_OK}}", isPassed},
		{"ceph", "status: {ceph: {health: HEALTH_WARN, details: {PG_DEGRADED: {severity: HEALTH_WARN, message: degraded}}}}", isFailed},
		{"ceph", "status: {state: Creating}", isFailed},
		{"longhorn", "status: {state: attached, robustness: healthy}", isPassed},
		{"longhorn", "status: {state: detached, robustness: unknown}", isPassed},
		{"longhorn", "status: {state: attached, robustness: degraded}", isFailed},
		{"longhorn", "status: {state: attaching, robustness: unknown}", isFailed},
		{"longhorn", "status: {state: detached, robustness: faulted}", isFailed},
		{"etcd", "status: {replicas: 3, readyReplicas: 3}", isPassed},
		{"etcd", "status: {replicas: 3}", isFailed},
	} {
		NewWithT(t).Expect(newServer(t, "{"+heads[tc.check]+", "+tc.status+"}").evaluate(t, checks[tc.check])).To(be(tc.want), "%s with %s", tc.check, tc.status)
	}
}

func TestTheManualsExampleOfAlerts(t *testing.T) {
	g, s, check := NewWithT(t), newServer(t), manualChecks(t)["alerts"]
	s.service = answer(http.StatusOK, vector())
	g.Expect(s.evaluate(t, check)).To(Equal(passed()))
	s.service = answer(http.StatusOK, vector(`{"alertname": "KubeAPIDown", "namespace": "default"}`))
	g.Expect(s.evaluate(t, check)).To(be(isFailed, "KubeAPIDown"))
}
