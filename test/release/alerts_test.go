package release_test

import (
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/test/release"
)

const monitoring = root + "/config/monitoring/"

func TestAlertsWithPromtool(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		t.Skip("promtool is not installed, and takes minutes to build; make test-alerts builds it and runs this")
	}
	g := NewWithT(t)
	for _, args := range [][]string{{"check", "rules", monitoring + "alerts.yaml"}, {"test", "rules", monitoring + "alerts_test.yaml"}} {
		g.Expect(release.Output(exec.CommandContext(t.Context(), promtool, args...))).To(ContainSubstring("SUCCESS"))
	}
}

func TestEveryAlertHasATest(t *testing.T) {
	g := NewWithT(t)
	var file struct {
		Groups []struct {
			Rules []struct{ Alert string }
		}
	}
	g.Expect(yaml.Unmarshal(read(g, monitoring, "alerts.yaml"), &file)).To(Succeed())
	g.Expect(file.Groups).To(ConsistOf(HaveField("Rules", Not(BeEmpty()))))
	for _, rule := range file.Groups[0].Rules {
		g.Expect(string(read(g, monitoring, "alerts_test.yaml"))).To(ContainSubstring("alertname: " + rule.Alert + "\n"))
	}
}
