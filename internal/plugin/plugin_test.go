package plugin

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
)

func TestWrongUsageNamesItsCause(t *testing.T) {
	for commandLine, cause := range map[string]string{
		"drian a":                           "did you mean drain?",
		"drain":                             "name the nodes, or select them with -l",
		"drain a -l pool=db":                "not both",
		"drain a,b":                         `"a,b" is not the name of a node`,
		"drain pool=db":                     "labels with -l",
		"drain pod/a":                       `"pod/a" does not name a node`,
		"drain a a --count 2":               "--count 2 is above the 1 node named",
		"drain a --count 0":                 "must be a number from 1 to 2000",
		"drain --selector=":                 "must not be empty",
		"drain -l size>3":                   "< and > are not supported",
		"drain a --max-draining 101%":       "must be a number from 0 to 100",
		"drain a --timeout 30":              "must be a duration such as",
		"drain a --timeout -1s":             "must be a duration such as",
		"drain a --on-timeout never":        "must be one of Wait, GiveUp, Force",
		"drain a --callback-url https://":   "callback-secret",
		"drain --name x --count 2":          "name the nodes",
		"drain a --disable-eviction":        "--on-timeout Force",
		"drain a --pod-selector app=web":    "cluster.x-k8s.io/drain=skip",
		"drain a --ignore-daemonsets=0":     "DaemonSet pods always stay",
		"drain a --chunk-size 5":            "leave the flag out",
		"plan a -o table":                   "must be one of wide, json, yaml, name, jsonpath=",
		"status -o jsonpath={.a":            "error parsing jsonpath",
		"status --selector=":                "must not be empty",
		"drain a --at 02:00 --at=":          "must not be empty",
		"drain a --at 01/02/2028":           `--at "01/02/2028": cannot read`,
		"drain a --at 2020-01-01T00:00:00Z": "has passed",
		"drain --name x --until 2h":         "name the nodes",
		"drain a --replacement After":       "needs --done-when Replaced",
		"replace a --done-when Rebooted":    "unknown flag",
		"replace":                           "name the nodes",
		"hold":                              "give a name",
		"complete":                          "name the maintenances",
		"done -l pool=a":                    "does not know the labels of nodes",
		"history --since soon":              `cannot read "soon"`,
		"uninstall -c prod":                 "all clusters of a namespace",
		"workload prod get pods":            "after --",
		"workload prod --":                  "after --",
		"workload -- get pods":              "name one cluster",
		"workload prod -c dev -- get pods":  "name one cluster",
		"force db-0":                        "NAMESPACE/NAME",
		"force shop/a,shop/b":               "NAMESPACE/NAME",
		"override prod":                     `"for" not set`,
		"override prod --for 2d":            "48h",
		"uninstall --namespace=":            "--namespace is empty",
		"uninstall prod":                    "unknown command",
		"why --\x1b[2J":                     `--\x1b[2J`,

		"drain a --skip-wait-for-delete-timeout 5": "--timeout with --on-timeout",
	} {
		t.Run(commandLine, func(t *testing.T) {
			g := NewWithT(t)
			streams, _, out, errOut := genericiooptions.NewTestIOStreams()
			// A command line that is wrongly accepted must reach no cluster.
			args := append([]string{"kubectl-drydock", "--kubeconfig", t.TempDir() + "/none"}, strings.Fields(commandLine)...)
			g.Expect(Run(t.Context(), args, streams)).To(Equal(exitUsage), errOut.String())
			g.Expect(errOut.String()).To(ContainSubstring(cause))
			g.Expect(out.String()).To(BeEmpty())
		})
	}
}

func TestFlagsBecomeTheSpec(t *testing.T) {
	type options = v1alpha1.DrainOptions
	for commandLine, want := range map[string]v1alpha1.NodeMaintenanceSpec{
		"":                                      {},
		"--ignore-daemonsets --grace-period=-1": {},
		"--disable-eviction=false":              {},
		"--force --delete-emptydir-data":        {Drain: options{BarePods: v1alpha1.LossEvict, EmptyDirData: v1alpha1.LossEvict}},
		"--force=false":                         {Drain: options{BarePods: v1alpha1.LossBlock}},
		"--delete-emptydir-data=false":          {Drain: options{EmptyDirData: v1alpha1.LossBlock}},
		"--grace-period 90 --timeout 0":         {Drain: options{GracePeriod: "1m30s", Timeout: "0s"}},
		"--timeout 30m --on-timeout giveup":     {Drain: options{Timeout: "30m0s", OnTimeout: v1alpha1.TimeoutGiveUp}},
		"--jobs Wait --single-replicas Surge":   {Drain: options{Jobs: v1alpha1.JobsWait, SingleReplicas: v1alpha1.SingleReplicasSurge}},
		"--max-draining 2 --max-unavailable 50% --count 1 node/a": {
			Count: 1, MaxDraining: new(intstr.FromInt32(2)), MaxUnavailable: new(intstr.FromString("50%")),
		},
		"--windows respect --done-when replaced --replacement after --max-delay 1h": {
			Schedule: v1alpha1.Schedule{Windows: v1alpha1.WindowsRespect}, DoneWhen: v1alpha1.DoneWhenReplaced, Replacement: v1alpha1.ReplaceAfter,
			Drain: options{MaxDelay: "1h0m0s"},
		},
		"--at 2999-03-02T02:00:00Z --until 06:00": {Schedule: v1alpha1.Schedule{
			From: new(metav1.Date(2999, 3, 2, 2, 0, 0, 0, time.UTC)), Until: new(metav1.Date(2999, 3, 2, 6, 0, 0, 0, time.UTC)),
		}},
		"--callback-url https://ops.example --callback-secret key": {
			Callback: &v1alpha1.Callback{URL: "https://ops.example", SecretRef: v1alpha1.SecretReference{Name: "key"}},
		},
	} {
		t.Run(commandLine, func(t *testing.T) {
			g := NewWithT(t)
			r, cmd := &request{}, &cobra.Command{}
			r.addFlags(cmd)
			g.Expect(cmd.ParseFlags(strings.Fields("a " + commandLine))).To(Succeed())
			g.Expect(r.readArgs(cmd, cmd.Flags().Args())).To(Succeed())
			want.NodeNames = []string{"a"}
			g.Expect(r.spec).To(Equal(want))
		})
	}
}

func TestSelectorsMeanWhatTheyDoToKubectl(t *testing.T) {
	g := NewWithT(t)
	terms := []string{"a=1", "a==2", "a!=1", "a=", "a", "!a", "b in (1,2)", "b notin (2)"}
	nodes := []labels.Set{{}, {"a": "1"}, {"a": "2"}, {"a": ""}, {"b": "1"}, {"a": "1", "b": "2"}, {"a": "2", "b": "3"}}
	for _, first := range terms {
		for _, second := range terms {
			text := first + "," + second
			want, err := labels.Parse(text)
			g.Expect(err).NotTo(HaveOccurred())
			parsed, err := parseSelector(text)
			g.Expect(err).NotTo(HaveOccurred())
			got, err := parsed.Selector()
			g.Expect(err).NotTo(HaveOccurred())
			for _, node := range nodes {
				g.Expect(got.Matches(node)).To(Equal(want.Matches(node)), "%s on %v", text, node)
			}
		}
	}
}

func TestDrainOutcome(t *testing.T) {
	const going = -1
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	type (
		maintenance = *v1alpha1.NodeMaintenance
		drain       = *v1alpha1.NodeDrain
	)
	condition := func(m maintenance, conditionType string, status metav1.ConditionStatus, reason string) {
		m.Status.Conditions = append(m.Status.Conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason})
	}
	timedOut := func(d drain, timeout v1alpha1.Duration, then v1alpha1.TimeoutAction) {
		d.Spec.Requests[0].Drain = v1alpha1.DrainOptions{Timeout: timeout, OnTimeout: then}
		d.Status.Blockers = []v1alpha1.Blocker{{Cause: v1alpha1.BlockerTimedOut}}
	}
	for name, test := range map[string]struct {
		edit func(maintenance, drain)
		want int
	}{
		"draining": {func(maintenance, drain) {}, going},
		"drained":  {func(m maintenance, _ drain) { condition(m, "Drained", "True", "Drained") }, exitOK},
		"drained under an older spec": {func(m maintenance, _ drain) {
			condition(m, "Drained", "True", "Drained")
			m.Generation = 1
		}, going},
		"blocked":                   {func(m maintenance, _ drain) { condition(m, "Blocked", "True", "DrainBlocked") }, going},
		"unreachable":               {func(m maintenance, _ drain) { condition(m, "Blocked", "True", "Unreachable") }, going},
		"its cluster is gone":       {func(m maintenance, _ drain) { condition(m, "Blocked", "True", "ClusterNotFound") }, exitFailed},
		"a node has left undrained": {func(m maintenance, _ drain) { condition(m, "Blocked", "True", "NodeGone") }, exitFailed},
		"one has, and another drains": {func(m maintenance, _ drain) {
			condition(m, "Blocked", "True", "NodeGone")
			m.Status.Counts.Draining = 1
		}, going},
		"proving its last step":   {func(m maintenance, _ drain) { condition(m, "Blocked", "False", "Soaking") }, going},
		"a check fails":           {func(m maintenance, _ drain) { condition(m, "Blocked", "True", "CheckFailed") }, going},
		"no window opens in time": {func(m maintenance, _ drain) { condition(m, "Blocked", "True", "NoOpening") }, exitFailed},
		"its time ran out": {func(m maintenance, _ drain) {
			condition(m, "Drained", "True", "Done")
			condition(m, "Blocked", "True", "Missed")
			m.Status.EndedAt = &metav1.Time{Time: now}
		}, exitBlocked},
		"drained, and not replaced yet": {func(m maintenance, _ drain) {
			condition(m, "Drained", "True", "Drained")
			m.Spec.DoneWhen = v1alpha1.DoneWhenReplaced
		}, going},
		"replaced": {func(m maintenance, _ drain) {
			condition(m, "Drained", "True", "Done")
			m.Spec.DoneWhen, m.Status.EndedAt = v1alpha1.DoneWhenReplaced, &metav1.Time{Time: now}
		}, exitOK},
		"given up":                      {func(m maintenance, _ drain) { condition(m, "Drained", "False", "GaveUp") }, exitBlocked},
		"handed back undrained":         {func(m maintenance, _ drain) { condition(m, "Drained", "False", "Done") }, exitCancelled},
		"completed":                     {func(m maintenance, _ drain) { m.Spec.Stage = v1alpha1.StageComplete }, exitCancelled},
		"being deleted":                 {func(m maintenance, _ drain) { m.DeletionTimestamp = &metav1.Time{Time: now} }, exitCancelled},
		"timed out":                     {func(_ maintenance, d drain) { timedOut(d, "5m", "") }, exitBlocked},
		"about to give up":              {func(_ maintenance, d drain) { timedOut(d, "5m", v1alpha1.TimeoutGiveUp) }, going},
		"another request timed out":     {func(_ maintenance, d drain) { timedOut(d, "1h", "") }, going},
		"timed out by this clock alone": {func(_ maintenance, d drain) { d.Spec.Requests[0].Drain.Timeout = "5m" }, going},
	} {
		t.Run(name, func(t *testing.T) {
			m := &v1alpha1.NodeMaintenance{
				ObjectMeta: metav1.ObjectMeta{Name: "rewire"},
				Spec:       v1alpha1.NodeMaintenanceSpec{Stage: v1alpha1.StageDrain},
				Status:     v1alpha1.NodeMaintenanceStatus{Nodes: []v1alpha1.MaintenanceNode{{Name: "a"}}},
			}
			d := &v1alpha1.NodeDrain{Spec: v1alpha1.NodeDrainSpec{Requests: []v1alpha1.DrainRequest{
				{Kind: v1alpha1.RequestNodeMaintenance, Name: m.Name, StartedAt: &metav1.Time{Time: now.Add(-10 * time.Minute)}},
			}}}
			test.edit(m, d)
			got := going
			if done, exit := drainOutcome(m, map[string]drain{"a": d}, now); exit != nil {
				got = exit.code
			} else if done {
				got = exitOK
			}
			NewWithT(t).Expect(got).To(Equal(test.want))
		})
	}
}

func TestVersionNeedsNoCluster(t *testing.T) {
	for _, commandLine := range []string{"version", "version --client -c prod -o json", "version -o jsonpath={.clientVersion.gitVersion}", "--version", "-v"} {
		g := NewWithT(t)
		t.Setenv("KUBECONFIG", t.TempDir()+"/none")
		streams, _, out, errOut := genericiooptions.NewTestIOStreams()
		g.Expect(Run(t.Context(), append([]string{"kubectl-drydock"}, strings.Fields(commandLine)...), streams)).To(Equal(exitOK), errOut.String())
		g.Expect(out.String()).To(ContainSubstring(kube.VersionString()), commandLine)
	}
}

func TestHistoryHasWhatWentOnSinceThen(t *testing.T) {
	g := NewWithT(t)
	hour := func(n int) metav1.Time { return metav1.Date(2027, 3, 1, n, 0, 0, 0, time.UTC) }
	cluster := func(name string, entries ...v1alpha1.HistoryEntry) snapshot.Cluster {
		return snapshot.Cluster{
			Cluster: &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}},
			Summary: &v1alpha1.ClusterMaintenance{Status: v1alpha1.ClusterMaintenanceStatus{History: entries}},
		}
	}
	history, cutShort := historyOf([]snapshot.Cluster{
		cluster("a", v1alpha1.HistoryEntry{Name: "before", StartedAt: hour(0), EndedAt: new(hour(1))}, v1alpha1.HistoryEntry{Name: "across", StartedAt: hour(2), EndedAt: new(hour(6))}),
		cluster("b", v1alpha1.HistoryEntry{Name: "running", StartedAt: hour(1)}),
	}, hour(5).Time)
	g.Expect(history.Items).To(HaveExactElements(HaveField("Name", "running"), HaveField("Name", "across")))
	g.Expect(cutShort).To(BeEmpty())

	full := cluster("full", slices.Repeat([]v1alpha1.HistoryEntry{{StartedAt: hour(6), EndedAt: new(hour(7))}}, keptEntries)...)
	_, cutShort = historyOf([]snapshot.Cluster{full}, hour(5).Time)
	g.Expect(cutShort).To(ConsistOf("full"))
}

func TestAKubeconfigThatLeadsNowhereIsRefused(t *testing.T) {
	const contexts = "current-context: a\ncontexts: [{name: a, context: {cluster: mgmt}}]\n"
	for kubeconfig, cause := range map[string]string{
		"": "no kubeconfig with a current context",
		contexts + "clusters: [{name: MGMT, cluster: {server: 'https://mgmt.example'}}]":  `names the cluster "mgmt"`,
		contexts + "clusters: [{name: mgmt, cluster: {server: 'http://localhost:8080'}}]": "",
	} {
		g, path := NewWithT(t), t.TempDir()+"/kubeconfig"
		t.Setenv("KUBERNETES_SERVICE_HOST", "")
		g.Expect(os.WriteFile(path, []byte(kubeconfig), 0o600)).To(Succeed())
		s := newSession(genericiooptions.NewTestIOStreamsDiscard())
		g.Expect(newRoot(s).ParseFlags([]string{"--kubeconfig", path})).To(Succeed())
		// connect sends no request.
		if err := s.connect(); cause == "" {
			g.Expect(err).NotTo(HaveOccurred())
		} else {
			g.Expect(err).To(MatchError(ContainSubstring(cause)))
		}
	}
}
