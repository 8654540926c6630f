package e2e_test

import (
	"context"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

var _ = Describe("A drain of pods that cannot come back", Label("drain"), Ordered, ContinueOnFailure, func() {
	var site *drainSite
	withEmptyDir := func(name string, medium corev1.StorageMedium, annotations map[string]string) lab.App {
		return lab.App{Name: name, Edit: func(t *corev1.PodTemplateSpec) {
			t.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}}}}
			for key, value := range annotations {
				t.Annotations[key] = value
			}
		}}
	}
	debug, cache := lab.App{Name: "debug", Kind: lab.BarePods}, withEmptyDir("cache", corev1.StorageMediumDefault, nil)

	BeforeAll(func(ctx context.Context) { site = newDrainSite(ctx, newScenario(ctx, "loss"), 1) })

	It("keeps them when no option is set, until the command in each blocker is run", func(ctx context.Context) {
		site.deploy(ctx, debug, cache, lab.App{Name: "web"})
		m := site.drain(ctx, v1alpha1.DrainOptions{})
		Eventually(ctx, site.nodeDrain).Should(Or(drainBlocked(), drainDone()))
		Expect(site.nodeDrain(ctx)).To(And(site.blocker("debug-0", v1alpha1.BlockerBarePod), site.blocker("cache-0", v1alpha1.BlockerEmptyDirData, "scratch")))
		Eventually(ctx, site.left).Should(ConsistOf("debug-0", "cache-0"))

		for _, blocker := range must(site.nodeDrain(ctx)).Status.Blockers {
			_, command, _ := strings.Cut(blocker.Remedy, ": kubectl ")
			must(site.Kubectl(ctx, strings.Fields(command)...))
		}
		Eventually(ctx, fetch(site.Scenario.Client, m)).Should(drainDone())
		Eventually(ctx, site.recorder.Evictions).WithArguments("debug", "cache").Should(HaveLen(2))
	})

	It("keeps them under kubectl drydock drain, until the commands that it prints are run", func(ctx context.Context) {
		site.deploy(ctx, debug, cache)
		operator := newPluginUser(ctx, site.Scenario, "operator", false)
		session := operator.start("drain", site.node, "--name", "disk")
		DeferCleanup(site.cancel, &v1alpha1.NodeMaintenance{ObjectMeta: site.Scenario.Meta("disk"), Spec: v1alpha1.NodeMaintenanceSpec{NodeNames: site.nodes}})
		Eventually(ctx, session).Should(gbytes.Say(`(?s)kubectl patch .*kubectl patch .*\n`))
		output := string(session.Out.Contents())
		Expect(output).To(pluginSays("/debug-0", "/cache-0"))
		Expect(site.left(ctx)).To(ConsistOf("debug-0", "cache-0"))

		for _, command := range regexp.MustCompile(`kubectl (patch .*)`).FindAllStringSubmatch(output, -1) {
			pluginExit(ctx, operator.exec("sh", "-c", `"$0" `+command[1], must(tools.Path(ctx, "kubectl"))), 0)
		}
		pluginExit(ctx, session, 0)
		Expect(site.left(ctx)).To(BeEmpty())
	})

	It("does not wait for data in memory, or for what its owner has marked safe to evict", func(ctx context.Context) {
		safe := map[string]string{drain.SafeToEvictAnnotation: "true"}
		safeBare := withEmptyDir("probe", corev1.StorageMediumDefault, safe)
		safeBare.Kind = lab.BarePods
		site.deploy(ctx, safeBare, withEmptyDir("sidecar", corev1.StorageMediumMemory, nil), withEmptyDir("render", corev1.StorageMediumDefault, safe),
			withEmptyDir("metrics", corev1.StorageMediumDefault, map[string]string{drain.SafeVolumesAnnotation: "scratch"}))
		site.drain(ctx, v1alpha1.DrainOptions{BarePods: v1alpha1.LossBlock, EmptyDirData: v1alpha1.LossBlock})
		Eventually(ctx, site.nodeDrain).Should(Or(drainBlocked(), drainDone()))
		Expect(site.left(ctx)).To(BeEmpty())
	})

	It("evicts them from a Machine that is deleted", func(ctx context.Context) {
		site.deploy(ctx, debug, cache)
		machine := must(site.MachineOf(ctx, site.node))
		Eventually(ctx, fetch(site.Scenario.Client, machine)).Should(HaveField("Annotations", HaveKey(v1alpha1.PreDrainHookAnnotation)))
		Expect(site.Scenario.Client.Delete(ctx, machine)).To(Succeed())
		Eventually(ctx, site.Machines).WithArguments("a").ShouldNot(ContainElement(HaveField("Name", machine.Name)))
		Expect(site.evictionCalls("debug-0")).To(HaveLen(1))
		Expect(site.evictionCalls("cache-0")).To(HaveLen(1))
	})
})
