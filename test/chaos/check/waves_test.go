package check_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/chaos/check"
)

// waves is staging, and after it prod and twin, one at a time. Each script keeps its own time.
type waves struct{ staging, prod, twin *script }

func newWaves() waves {
	f := waves{newCluster("staging"), newCluster("prod"), newCluster("twin")}
	f.staging.set("Cluster/staging", `{"metadata": {"labels": {"env": "staging"}}}`).condition("Cluster/staging", "Available", "True").checked("0s")
	for name, s := range map[string]*script{"prod": f.prod, "twin": f.twin} {
		s.set("Cluster/"+name, `{"metadata": {"labels": {"env": "prod"}}}`).set("MaintenancePolicy/rules", `{"spec": {"clusterSelector": {"matchLabels": {"env": "prod"}},
			"rollout": {"maxClusters": 1, "after": {"clusterSelector": {"matchLabels": {"env": "staging"}}, "soak": "10m"}}}}`).wait(time.Hour)
	}
	return f
}

// passHook asks for v2, and has the control plane take it.
func (s *script) passHook(cluster string) *script {
	s.set("Cluster/"+cluster, `{"spec": {"topology": {"version": "v2"}}}`).upgrade()
	return s
}

// endUpgrade brings the workers to v2.
func (s *script) endUpgrade() {
	s.roll().set("MachineSet/old", `{"spec": {"template": {"spec": {"version": "v2"}}}}`)
}

func (s *script) newImage(ref string) *script {
	return s.set(ref, `{"spec": {"template": {"spec": {"infrastructureRef": {"name": "new"}}}}}`)
}

func TestWaves(t *testing.T) {
	const (
		soak      = 10 * time.Minute
		unchanged = "Cluster prod began to roll before Cluster staging had had the change"
		unsoaked  = "Cluster prod began to roll before Cluster staging was Available and had passed its checks for 10m"
		beside    = "Cluster prod began to roll beside [twin], past maxClusters 1"
	)
	proven := func(f waves) waves {
		f.staging.passHook("staging").endUpgrade()
		f.prod.wait(soak)
		f.twin.wait(soak)
		return f
	}
	for _, tale := range []struct {
		name string
		tell func(waves)
		want string
	}{
		{"in order", func(f waves) { proven(f).prod.passHook("prod") }, ""},
		{"before staging is asked", func(f waves) { f.prod.passHook("prod") }, unchanged},
		{"before staging's workers have it", func(f waves) { f.staging.passHook("staging"); f.prod.wait(soak).passHook("prod") }, unchanged},
		{"during the soak", func(f waves) { f.staging.passHook("staging").endUpgrade(); f.prod.wait(soak / 2).passHook("prod") }, unsoaked},
		{"while staging's check fails", func(f waves) { proven(f).staging.lamp(false); f.prod.passHook("prod") }, unsoaked},
		{"after a failure in the soak", func(f waves) {
			proven(f).staging.wait(soak / 2).lamp(false).showFailure("staging").lamp(true)
			f.prod.passHook("prod")
		}, unsoaked},
		{"while staging is not Available", func(f waves) {
			proven(f).staging.condition("Cluster/staging", "Available", "False")
			f.prod.passHook("prod")
		}, unsoaked},
		{"after a wave with no cluster", func(f waves) {
			proven(f).staging.set("Cluster/staging", `{"metadata": {"labels": null}}`)
			f.prod.passHook("prod")
		}, "has no cluster"},
		{"on an override", func(f waves) { f.prod.override("Cluster/prod", time.Hour).passHook("prod") }, ""},
		{"a worker's new version before staging's", func(f waves) { f.prod.roll().drainMachine("a") }, unchanged},
		{"a repair", func(f waves) { f.prod.roll().condition("Node/a", "Ready", "False").drainMachine("a") }, ""},
		{"a maintenance", func(f waves) { f.prod.roll().maintain("a") }, ""},
		{"a template, at once", func(f waves) { f.prod.newImage("MachineDeployment/workers").drainMachine("a") }, "after its templates changed"},
		{"a template that never reaches staging", func(f waves) { f.prod.newImage("MachineDeployment/workers").wait(soak).drainMachine("a") }, ""},
		{"a template that staging is rolling to", func(f waves) {
			f.staging.newImage("MachineDeployment/workers")
			f.prod.newImage("MachineDeployment/workers").wait(soak).drainMachine("a")
		}, unchanged},
		{"a template that staging is soaking", func(f waves) {
			f.staging.newImage("MachineDeployment/workers").wait(soak / 2).newImage("MachineSet/old")
			f.prod.newImage("MachineDeployment/workers").wait(soak).drainMachine("a")
		}, unsoaked},
		{"one after the other", func(f waves) {
			proven(f).twin.passHook("twin").settle().endUpgrade()
			f.prod.settle().passHook("prod")
		}, ""},
		{"two at once", func(f waves) { proven(f).twin.passHook("twin"); f.prod.settle().passHook("prod") }, beside},
		{"beside one whose workers still roll", func(f waves) {
			proven(f).twin.passHook("twin").roll().wait(time.Minute).endUpgrade()
			f.prod.settle().passHook("prod")
		}, beside},
		{"two at once under 100%", func(f waves) {
			proven(f).twin.passHook("twin")
			f.prod.set("MaintenancePolicy/rules", `{"spec": {"rollout": {"maxClusters": "100%%"}}}`).settle().passHook("prod")
		}, ""},
	} {
		t.Run(tale.name, func(t *testing.T) {
			g, f := NewWithT(t), newWaves()
			tale.tell(f)
			violations, _, err := check.JudgeFleet(f.prod.now.Add(time.Hour), f.staging.events, f.prod.events, f.twin.events)
			g.Expect(err).NotTo(HaveOccurred())
			if tale.want == "" {
				g.Expect(violations).To(BeEmpty())
			} else {
				g.Expect(violations).To(ConsistOf(And(HaveField("Rule", check.Waves), HaveField("What", ContainSubstring(tale.want)))))
			}
		})
	}
}
