// Package real_test tells operators' scenarios to drydock's image and chart, on real kubelets and kubeadm.
package real_test

import (
	"context"
	"flag"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/site"
)

// theSite is what this process runs in.
var theSite *site.Site

func TestMain(m *testing.M) {
	os.Exit(lab.RunInSite(func(s *site.Site) int {
		theSite = s
		return m.Run()
	}, onlyFor(postgresLabel, lab.PackPostgres), onlyFor(unattendedLabel, lab.PackPrometheus), onlyFor(unattendedLabel, lab.PackPlugin)))
}

// onlyFor spares the smoke specs and the benchmark what only the specs with a label need: minutes of building.
func onlyFor(label Labels, pack func(context.Context, *site.Kit) error) func(context.Context, *site.Kit) error {
	return func(ctx context.Context, kit *site.Kit) error {
		flag.Parse()
		if flag.Lookup("test.bench").Value.String() != "" || !label.MatchesLabelFilter(GinkgoLabelFilter()) {
			return nil
		}
		return pack(ctx, kit)
	}
}

func TestReal(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(3 * time.Minute)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(500 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "drydock on real machines")
}

// must fails the spec on an error. Inside Eventually, return the error instead.
func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// scenarioInUse is reported when a spec fails.
var scenarioInUse *lab.Scenario

var _ = JustAfterEach(func(ctx context.Context) {
	if CurrentSpecReport().Failed() && scenarioInUse != nil {
		AddReportEntry("the scenario", scenarioInUse.Report(ctx), ReportEntryVisibilityFailureOrVerbose)
	}
}, NodeTimeout(time.Minute))

// newScenario starts a lab and installs drydock. They end with the spec or, from BeforeAll, with the container.
func newScenario(ctx context.Context, name string, flags ...string) *lab.Scenario {
	GinkgoHelper()
	By("starting a management cluster")
	theLab := must(lab.StartReal(ctx, theSite))
	DeferCleanup(theLab.Close)
	scenario := must(theLab.NewScenario(ctx, name))
	scenarioInUse = scenario
	DeferCleanup(func(ctx context.Context) error {
		scenarioInUse = nil
		return scenario.Close(ctx)
	})
	By("installing drydock")
	must(scenario.StartDrydock(ctx, lab.DrydockOptions{Flags: flags}))
	return scenario
}

// showMisbehaviour matches a log of drydock's with a panic, or a request that its roles forbid.
var showMisbehaviour = MatchRegexp(`is forbidden: User \S+system:serviceaccount|[Pp]anic`)

// expectHealthyDrydock checks that drydock's pods have not crashed, and that the shipped roles were enough.
func expectHealthyDrydock(ctx context.Context, scenario *lab.Scenario) {
	GinkgoHelper()
	pods := must(scenario.Drydock.Pods(ctx))
	Expect(pods).To(HaveLen(2))
	for _, pod := range pods {
		Expect(pod.Status.ContainerStatuses).To(ConsistOf(And(HaveField("Ready", true), HaveField("RestartCount", BeZero()))))
		Expect(scenario.Kubectl(ctx, "logs", "--namespace="+pod.Namespace, pod.Name)).NotTo(showMisbehaviour)
	}
}
