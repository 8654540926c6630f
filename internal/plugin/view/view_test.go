package view

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/hint"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/why"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	now    = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
)

// everything renders every view of a snapshot that is written as YAML.
func everything(g Gomega, scenario []byte, color bool) string {
	var s snapshot.Snapshot
	g.Expect(yaml.UnmarshalStrict(scenario, &s)).To(Succeed())
	var out strings.Builder
	t := &Terminal{out: &out, color: color}
	out.WriteString("$ status -A\n")
	t.Fleet(s.All(), true, now)
	var history History
	for _, c := range s.All() {
		for _, entry := range c.Report().History {
			history.Items = append(history.Items, HistoryItem{c.Namespace, c.Name, entry})
		}
	}
	if len(history.Items) > 0 {
		out.WriteString("\n$ history\n")
		t.History(history, false, now)
	}
	for _, target := range snapshot.Targets(s.All(), snapshot.KindCluster, snapshot.KindMaintenance, snapshot.KindDeployment, snapshot.KindMachine, snapshot.KindNode) {
		if target.Kind == snapshot.KindCluster {
			out.WriteString("\n$ status " + target.Name + "\n")
			t.Cluster(target.Cluster, now)
		}
		if m := target.Cluster.Maintenance(target.Name); m != nil && (m.Spec.Stage == v1alpha1.StageIdle || snapshot.IsAnnounced(m)) {
			out.WriteString("\n$ plan\n")
			t.Plan(m, now)
			t.Announced(target.Cluster, m, now)
		}
		out.WriteString("\n$ why " + target.String() + "\n")
		t.Chain(why.Explain(target, wholeFleet(s.All()), hint.Commands{}, now))
	}
	return out.String()
}

type wholeFleet []snapshot.Cluster

func (f wholeFleet) Summary(key client.ObjectKey) (*v1alpha1.ClusterMaintenance, error) {
	c, err := f.Cluster(key)
	return c.Summary, err
}

func (f wholeFleet) Cluster(key client.ObjectKey) (snapshot.Cluster, error) {
	target, err := snapshot.Find(f, key.Name, snapshot.KindCluster)
	return target.Cluster, err
}

func eachScenario(t *testing.T, test func(g Gomega, path string, scenario []byte)) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.yaml")
	NewWithT(t).Expect(paths, err).NotTo(BeEmpty())
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			g := NewWithT(t)
			scenario, err := os.ReadFile(path)
			g.Expect(err).NotTo(HaveOccurred())
			test(g, path, scenario)
		})
	}
}

func TestViews(t *testing.T) {
	eachScenario(t, func(g Gomega, path string, scenario []byte) {
		got, golden := everything(g, scenario, false), strings.TrimSuffix(path, "yaml")+"golden"
		if *update {
			g.Expect(os.WriteFile(golden, []byte(got), 0o600)).To(Succeed())
		}
		want, err := os.ReadFile(golden)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(got).To(Equal(string(want)))
	})
}

func TestColorChangesNoText(t *testing.T) {
	eachScenario(t, func(g Gomega, _ string, scenario []byte) {
		colored := everything(g, scenario, true)
		g.Expect(colored).To(ContainSubstring("\x1b["))
		g.Expect(regexp.MustCompile("\x1b\\[[0-9]+m").ReplaceAllString(colored, "")).To(Equal(everything(g, scenario, false)))
	})
}

// hostile clears the screen, forges a line and a column, and has a C1 control, a DEL, a change of writing
// direction and an invisible character beyond the basic plane.
const hostile = "\x1b[2J\nforged\tcell\r\u009b\x7f\u202e\U000e0041"

func TestNoControlCharacterIsPrinted(t *testing.T) {
	quoted, err := json.Marshal(hostile)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	eachScenario(t, func(g Gomega, _ string, scenario []byte) {
		document, err := yaml.YAMLToJSON(scenario)
		g.Expect(err).NotTo(HaveOccurred())
		words := regexp.MustCompile(`("(?:message|reason|remedy|pod|cause|drydock.dev/hold|phase)":"(?:[^"\\]|\\.)*)"`)
		spoiled := words.ReplaceAllString(string(document), "${1}"+escape(YAML, string(quoted[1:])))

		got := everything(g, []byte(spoiled), false)
		g.Expect(got).To(ContainSubstring(`\x1b[2J\nforged`))
		g.Expect(strings.IndexFunc(got, unprintable)).To(Equal(-1))
		g.Expect(got).NotTo(ContainSubstring("\nforged"))
	})
}

func TestEncodeKeepsValuesAndPrintsNoControlCharacter(t *testing.T) {
	for _, value := range []string{"plain", "two\nlines", "grüße 🚢", hostile, "\u202e", "a\n\tb", "\u0085", "\x7f"} {
		for format, decode := range map[Format]func([]byte, any) error{
			JSON: json.Unmarshal,
			YAML: func(data []byte, into any) error { return yaml.Unmarshal(data, into) },
		} {
			g := NewWithT(t)
			var out strings.Builder
			g.Expect(NewTerminal(&out).Encode(format, why.Step{Message: value})).To(Succeed())
			g.Expect(strings.IndexFunc(out.String(), unprintable)).To(Equal(-1), "%s of %q", format, value)
			var decoded why.Step
			g.Expect(decode([]byte(out.String()), &decoded)).To(Succeed())
			g.Expect(decoded.Message).To(Equal(value), "%s", format)
		}
	}
}

func TestProgressShowsOnlyWhatIsNew(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	progress := NewTerminal(&out).Progress()
	m := &v1alpha1.NodeMaintenance{Status: v1alpha1.NodeMaintenanceStatus{
		Counts: v1alpha1.NodeCounts{Selected: 2},
		Nodes:  []v1alpha1.MaintenanceNode{{Name: "a", Phase: v1alpha1.NodeDraining}, {Name: "b", Phase: v1alpha1.NodePending, Message: "one at a time"}},
	}}
	drain := &v1alpha1.NodeDrain{Status: v1alpha1.NodeDrainStatus{Phase: v1alpha1.NodeDraining, Pods: &v1alpha1.PodCounts{Remaining: 2}}}
	news := func() string {
		out.Reset()
		progress.Update(m, map[string]*v1alpha1.NodeDrain{"a": drain}, now)
		return strings.ReplaceAll(out.String(), "12:00:00  ", "")
	}
	g.Expect(news()).To(Equal("a  Draining, 2 pods left\nb  Pending: one at a time\n0 of 2 drained or handed back\n"))
	g.Expect(news()).To(BeEmpty())

	m.Status.Nodes[0].Blockers = []v1alpha1.Blocker{{Pod: "shop/db-0", Message: "no room", Remedy: "relax it"}}
	g.Expect(news()).To(Equal("a  pod shop/db-0: no room; relax it\n"))
	drain.Status.Pods.Remaining = 1
	g.Expect(news()).To(Equal("a  Draining, 1 pod left\n"))

	m.Generation, m.Status.Nodes[1].Phase = 1, v1alpha1.NodeDrained
	g.Expect(news()).To(BeEmpty(), "the status is behind")
}

func TestTemplatesPrintNoControlCharacter(t *testing.T) {
	for _, format := range []Format{`jsonpath={.message}{"\t"}{"\n"}`, `go-template={{.message}}{{"\t\n"}}`} {
		g := NewWithT(t)
		var out strings.Builder
		g.Expect(NewTerminal(&out).Encode(format, why.Step{Message: "a\x1b[2J\r"})).To(Succeed())
		g.Expect(out.String()).To(Equal(`a\x1b[2J\r` + "\t\n"))
	}
}

func TestJSONPathReadsArraysAndComparesNumbers(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	g.Expect(NewTerminal(&out).Encode("jsonpath={[*].name}", []v1alpha1.CheckStatus{{Name: "a"}, {Name: "b"}})).To(Succeed())
	history := History{Items: []HistoryItem{{Cluster: "c"}, {Cluster: "d", HistoryEntry: v1alpha1.HistoryEntry{Evictions: 2}}}}
	g.Expect(NewTerminal(&out).Encode("jsonpath= {.items[?(@.evictions>1)].cluster}", history)).To(Succeed())
	g.Expect(out.String()).To(Equal("a b d"))
}

func TestScreen(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	picture := func(names ...string) Picture {
		return func(t *Terminal, now time.Time) error {
			rows := newTable("NAME", "PROGRESS", "CLOCK")
			for _, name := range names {
				rows.add(Normal, name, t.progress(&v1alpha1.RolloutStatus{StartedAt: &metav1.Time{}, Total: 4, Replaced: 2}), now.Second())
			}
			t.table(rows)
			return nil
		}
	}
	screen, clock := NewTerminal(&out).Screen(""), now
	show := func(warning string, names ...string) string {
		out.Reset()
		clock = clock.Add(time.Second)
		g.Expect(screen.Show(picture(names...), warning, clock)).To(Succeed())
		return out.String()
	}
	g.Expect(show("", "a", "b")).To(MatchRegexp(`^NAME.*\na +2/4 +1\nb +2/4 +1\n$`))
	g.Expect(show("", "a", "b")).To(BeEmpty(), "only time has passed")
	g.Expect(show("", "a", "much-longer")).To(MatchRegexp(`^much-longer +2/4 +3\n$`))

	screen.height = func() int { return 5 }
	g.Expect(show("", "a")).To(And(ContainSubstring("█████░░░░░ 2/4"), Not(MatchRegexp(`\x1b\[\d+A`))))
	g.Expect(show("no answer", "a", "b", "c")).To(And(HavePrefix("\x1b[2A"), ContainSubstring("warning: no answer"), ContainSubstring("and 2 more lines")))
	g.Expect(show("", "a")).To(HavePrefix("\x1b[4A"))
}
