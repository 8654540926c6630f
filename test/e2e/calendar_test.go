package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("A policy's calendar", Ordered, ContinueOnFailure, Label("calendar"), func() {
	var scenario *lab.Scenario
	manifest := func(name, rules string) string {
		return fmt.Sprintf("---\n{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {namespace: %s, name: %s}, spec: {clusterSelector: {}, %s}}",
			scenario.Namespace, name, rules)
	}
	policy := func(name string) *v1alpha1.MaintenancePolicy {
		return &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta(name)}
	}
	valid := haveCondition(v1alpha1.ValidCondition, metav1.ConditionTrue)
	window := func(schedule string) string { return fmt.Sprintf(`windows: [{schedule: %q, duration: 1h}]`, schedule) }
	zone := func(name string) string {
		return fmt.Sprintf(`windows: [{schedule: "@daily", duration: 1h, timeZone: %q}]`, name)
	}

	BeforeAll(func(ctx context.Context) { scenario = newScenario(ctx, "calendar") })

	It("takes days and zones as people type them", func(ctx context.Context) {
		var windows []string
		zones := []string{"utc", "europe/berlin", "America/New York", "CET", "Etc/GMT+1"}
		for i, schedule := range []string{
			"0 22 * * SAT#1", "0 22 * * Sat-Sun", "0 22 * * 6-7", "0 22 * * 7", "0 22 * * FRI-MON", "0 22 * * Saturday", "@Weekly", "0 22 ? * thurs#L",
			"0 22 L February *", "*/15 22-2 1,15 JAN-jun ?", " 05 08 */2 * * ", "59 23 29 2 *", "0 0 1-31 * 0-6", "0 0 */1 * 1-5/2",
		} {
			windows = append(windows, fmt.Sprintf(`{schedule: %q, duration: 1h, timeZone: %s}`, schedule, zones[i%len(zones)]))
		}
		must(scenario.Apply(ctx, manifest("days", "windows: ["+strings.Join(windows, ", ")+"]")))
		p := policy("days")
		Eventually(ctx, fetch(scenario.Client, p)).Should(And(valid,
			HaveField("Status.Windows", And(HaveLen(len(windows)), HaveEach(HaveField("NextOpenings", HaveLen(3)))))))
		p = must(fetch(scenario.Client, p)(ctx))
		for _, opening := range p.Status.Windows[0].NextOpenings {
			Expect(opening.UTC().Format("Mon 02 15:04")).To(MatchRegexp("^Sat 0[1-7] 22:00$"))
		}
		Expect(p.Status.Windows[1].TimeZone).To(Equal("Europe/Berlin"))
	})

	DescribeTable("refuses with one message and a good example", func(ctx context.Context, rules, example string) {
		out, err := scenario.Apply(ctx, manifest("bad", rules), "--dry-run=server")
		Expect(err).To(MatchError(ContainSubstring(example)))
		Expect(strings.Count(out, "Invalid value")).To(Equal(1), out)
	},
		EntryDescription("%s (%s)"),
		Entry(nil, window("0 22 1-7 * SAT"), "SAT#1"),
		Entry(nil, window("0 22 */2 * 1"), "is ambiguous"),
		Entry(nil, window("22 30 * * *"), "'30 22 * * *' for 22:30"),
		Entry(nil, window("61 * * * *"), "the minute (0-59)"),
		Entry(nil, window("*/0 * * * *"), "a step of 1 or more"),
		Entry(nil, window("0 22 * * 1-3-5"), "MON-FRI"),
		Entry(nil, window("0 22 0 * *"), "the day of the month (1-31"),
		Entry(nil, window("0 22 * SAT *"), "JAN-DEC"),
		Entry(nil, window("0 22 * * 8"), "SAT-SUN"),
		Entry(nil, window("0 22 * * Samstag"), "SAT-SUN"),
		Entry(nil, window("0 22 * * SAT#6"), "SAT#1"),
		Entry(nil, window("0 22 30 2 *"), "never comes"),
		Entry(nil, zone("Berlin"), "Europe/Berlin"),
		Entry(nil, zone("CEST"), "Europe/Berlin"),
		Entry(nil, zone("UTC+1"), "Europe/Berlin"),
		Entry(nil, `freezes: [{from: 2027-12-24, until: 2027-12-26}]`, "timeZone: Europe/Berlin"),
		Entry(nil, `freezes: [{from: "2027-12-24 00:00", until: "2028-01-03T00:00:00Z"}]`, "timeZone: Europe/Berlin"),
		Entry(nil, `freezes: [{from: "2027-12-24T00:00:00Z", until: "2027-12-26T00:00:00Z", timeZone: CET}]`, "local and in quotes"),
		Entry(nil, `freezes: [{from: 24.12.2027, until: 2027-12-26, timeZone: UTC}]`, "'2027-12-24 18:00'"),
		Entry(nil, `freezes: [{from: 2027-02-29, until: 2027-12-26, timeZone: UTC}]`, "'2027-12-24 18:00'"),
		Entry(nil, `freezes: [{from: "2027-12-24T10:00", until: "2027-12-24 10:00:00", timeZone: UTC}]`, "until must be later"),
		Entry(nil, `freezes: [{from: "2027-12-24T10:00:00Z", until: "2027-12-24T10:30:00+01:00"}]`, "until must be later"),
	)

	It("freezes local days, and keeps them as they were written", func(ctx context.Context) {
		now := time.Now().In(must(time.LoadLocation("Asia/Tokyo")))
		today, tomorrow := now.Format(time.DateOnly), now.AddDate(0, 0, 1).Format(time.DateOnly)
		must(scenario.Apply(ctx, manifest("holiday", fmt.Sprintf(`freezes: [{from: %s, until: %s, timeZone: asia/tokyo}, {from: "%[1]s 08:00", until: %[1]s, timeZone: Asia/Tokyo}]`, today, tomorrow))))
		p := policy("holiday")
		Eventually(ctx, fetch(scenario.Client, p)).Should(And(valid,
			haveCondition(v1alpha1.OpenCondition, metav1.ConditionFalse, withReason(v1alpha1.FreezeReason)),
			HaveField("Status.NextOpening.Time", BeTemporally("==", time.Date(now.Year(), now.Month(), now.Day()+2, 0, 0, 0, 0, now.Location())))))

		p = must(fetch(scenario.Client, p)(ctx))
		Expect(scenario.Client.Update(ctx, p)).To(Succeed())
		Expect(p.Generation).To(BeEquivalentTo(1), "a Go client has changed the spec by writing it back")
	})

	It("leaves a stored policy writable that the new rules would refuse", func(ctx context.Context) {
		// The lab is shared, so a copy of the CRD is upgraded, in a group of its own.
		group := scenario.Namespace + ".example"
		install := func(folder ...string) {
			definition := must(os.ReadFile(filepath.Join(append(folder, "drydock.dev_maintenancepolicies.yaml")...)))
			must(scenario.Apply(ctx, strings.NewReplacer("drydock.dev", group, "- drydock\n", "- copies\n", "- mpol\n", "- mpolcopy\n",
				"maintenancepolic", "copiedpolic", "MaintenancePolicy", "CopiedPolicy", "clusterctl.cluster.x-k8s.io", group).Replace(string(definition)), "--server-side"))
		}
		copied := func(name, rules string) string {
			return strings.NewReplacer("drydock.dev", group, "MaintenancePolicy", "CopiedPolicy").Replace(manifest(name, rules))
		}
		stored := window("0 22 1-7 * SAT") + `, freezes: [{from: "2027-12-24T00:00:00.5+01:00", until: "2028-01-03T00:00:00Z"}]`
		install("..", "compatibility", "testdata", "crds")
		DeferCleanup(func(ctx context.Context) { must(scenario.Kubectl(ctx, "delete", "crd", "copiedpolicies."+group)) })
		Eventually(scenario.Apply).WithContext(ctx).WithArguments(copied("old", stored)).Should(ContainSubstring("created"))

		install("..", "..", "config", "crd", "bases")
		Eventually(func() error {
			_, err := scenario.Apply(ctx, copied("new", stored), "--dry-run=server")
			return err
		}).Should(MatchError(ContainSubstring("SAT#1")))
		must(scenario.Kubectl(ctx, "patch", "copiedpolicies."+group, "old", "--subresource=status", "--type=merge", "--patch", `{"status": {"clusterCount": 1}}`))
		Expect(scenario.Apply(ctx, copied("old", stored+", mode: Observe"))).To(ContainSubstring("configured"))
	})

	It("warns of a freeze that is over and of selecting no cluster", func(ctx context.Context) {
		admission := string(must(os.ReadFile(filepath.Join("..", "..", "config", "manager", "warnings_policy.yaml"))))
		// The lab is shared, so the policy gets a name of its own and sees only this namespace.
		admission = strings.ReplaceAll(admission, "drydock-warnings", scenario.Namespace) +
			fmt.Sprintf("  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}}\n", scenario.Namespace)
		must(scenario.Apply(ctx, admission))
		DeferCleanup(func(ctx context.Context) {
			must(scenario.Kubectl(ctx, "delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", scenario.Namespace))
		})
		const lastYear = `freezes: [{from: 2025-12-24, until: 2025-12-26, timeZone: UTC}]`
		Eventually(scenario.Apply).WithContext(ctx).WithArguments(manifest("past", lastYear), "--dry-run=server").
			Should(And(ContainSubstring("Warning"), ContainSubstring("the freeze until 2025-12-26 is over")))

		ahead := fmt.Sprintf(`freezes: [{from: "2025-12-24T00:00:00Z", until: %q}]`, time.Now().Add(time.Hour).Format(time.RFC3339))
		Expect(scenario.Apply(ctx, manifest("past", ahead))).NotTo(ContainSubstring("Warning"))
		warning := func(reason string) OmegaMatcher { return HaveField("Reason", reason) }
		Eventually(ctx, fetch(scenario.Client, policy("past"))).Should(HaveField("Status.Warnings", ConsistOf(warning(v1alpha1.NoClusterSelectedReason))))

		By("editing it, once drydock has found no cluster")
		Expect(scenario.Apply(ctx, manifest("past", lastYear))).To(And(ContainSubstring("is over"), ContainSubstring("selects no Cluster")))
		Eventually(ctx, fetch(scenario.Client, policy("past"))).Should(And(valid,
			HaveField("Status.Warnings", ConsistOf(warning(v1alpha1.NoClusterSelectedReason), warning(v1alpha1.FreezeOverReason)))))
	})
})
