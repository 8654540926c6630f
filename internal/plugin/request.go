package plugin

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/plugin/when"
	"github.com/capi-drydock/drydock/internal/text"
)

// request is what plan and drain share: the flags that make up a NodeMaintenance.
type request struct {
	spec     v1alpha1.NodeMaintenanceSpec
	callback v1alpha1.Callback
	// at and until are as typed. They are read together, into the spec.
	at, until string
}

func (r *request) addFlags(cmd *cobra.Command) {
	flags, drain := cmd.Flags(), &r.spec.Drain
	flags.VarP(&parsedFlag{kind: "selector", parse: func(text string) (err error) {
		r.spec.NodeSelector, err = parseSelector(text)
		return err
	}}, "selector", "l", "The nodes by their labels, in place of names")
	flags.Var(&parsedFlag{kind: "N", parse: func(text string) (err error) {
		r.spec.Count, err = parseNumber(text, 1, v1alpha1.MaxNodes)
		return err
	}}, "count", "Take only this many of the nodes: those whose drain hurts least")
	flags.Var(limitFlag(&r.spec.MaxDraining), "max-draining", "How many may be in the middle of a drain; the policies' budgets apply as well")
	flags.Var(limitFlag(&r.spec.MaxUnavailable), "max-unavailable", "How many may be out at once; the next goes when one is handed back with done")
	flags.StringVar(&r.spec.Reason, "reason", "", "Why; shown wherever the maintenance holds something")
	flags.Var(specDurationFlag(&r.spec.ExpectedDuration), "expected-duration", "After this long the maintenance is Overdue")
	flags.Var(specDurationFlag(&drain.Timeout), "timeout", "How long each node's drain may take, counted from its turn; 0 for no limit")
	addChoice(cmd, &drain.OnTimeout, "on-timeout", "", "After the timeout: go on trying, give the node back, or delete pods past their budgets",
		v1alpha1.TimeoutWait, v1alpha1.TimeoutGiveUp, v1alpha1.TimeoutForce)
	addChoice(cmd, &drain.Jobs, "jobs", "", "Evict running Job pods, or wait for them", v1alpha1.JobsEvict, v1alpha1.JobsWait)
	addChoice(cmd, &drain.SingleReplicas, "single-replicas", "", "Evict a Deployment's only pod, or have a replacement Ready first",
		v1alpha1.SingleReplicasEvict, v1alpha1.SingleReplicasSurge)
	flags.Var(specDurationFlag(&drain.LoadBalancerDelay), "load-balancer-delay", "Take each node out of external load balancers this long before the first eviction")
	flags.Var(specDurationFlag(&drain.MaxDelay), "max-delay", "Pass over a node for up to this long while one of its pods has "+v1alpha1.DoNotDisruptAnnotation)
	flags.Var(textFlag(&r.at), "at", `When to start: 02:00, "tue 02:00", "2027-03-02 02:00 Europe/Berlin" or 2h. Without a zone, it is this machine's`)
	flags.Var(textFlag(&r.until), "until", "When to stop and give the Ready nodes back: a time as for --at, or how long after the start")
	addChoice(cmd, &r.spec.Schedule.Windows, "windows", "", "Whether nodes start only in the policies' windows (default Ignore)", v1alpha1.WindowsRespect, v1alpha1.WindowsIgnore)
	if r.spec.DoneWhen == "" {
		addChoice(cmd, &r.spec.DoneWhen, "done-when", "", "What ends a node's maintenance (default HandedBack)",
			v1alpha1.DoneWhenHandedBack, v1alpha1.DoneWhenRebooted, v1alpha1.DoneWhenReplaced)
	}
	addChoice(cmd, &r.spec.Replacement, "replacement", "", "Whether a replaced node's new Machine comes before the drain, or after it where there is no spare host (default First)",
		v1alpha1.ReplaceFirst, v1alpha1.ReplaceAfter)
	flags.StringVar(&r.callback.URL, "callback-url", "", "Where signed callbacks are posted")
	flags.StringVar(&r.callback.SecretRef.Name, "callback-secret", "", "The Secret that callbacks are signed with")
	cmd.MarkFlagsRequiredTogether("callback-url", "callback-secret")
	r.addKubectlFlags(cmd)
}

// addKubectlFlags adds the other flags of kubectl drain. Each works, or names what to use in its place.
func (r *request) addKubectlFlags(cmd *cobra.Command) {
	flags, drain := cmd.Flags(), &r.spec.Drain
	boolean := func(name, usage string, set func(bool) error) {
		flags.VarPF(&parsedFlag{kind: "bool", text: "false", parse: func(text string) error {
			on, err := strconv.ParseBool(text)
			if err != nil {
				return errors.New("must be true or false")
			}
			return set(on)
		}}, name, "", usage).NoOptDefVal = "true"
	}
	loss := func(into *v1alpha1.LossAction) func(bool) error {
		return func(evict bool) error {
			if *into = v1alpha1.LossBlock; evict {
				*into = v1alpha1.LossEvict
			}
			return nil
		}
	}
	boolean("force", "Evict pods without a controller. Unset, they stay unless a policy says Evict; =false keeps them even then", loss(&drain.BarePods))
	boolean("delete-emptydir-data", "Evict pods with emptyDir data on disk. Unset, they stay unless a policy says Evict; =false keeps them even then", loss(&drain.EmptyDirData))
	flags.Var(&parsedFlag{kind: "seconds", parse: func(text string) error {
		seconds, err := parseNumber(text, math.MinInt32, math.MaxInt32)
		if err != nil {
			return errors.New("must be a number of seconds")
		}
		if drain.GracePeriod = ""; seconds >= 0 {
			drain.GracePeriod = v1alpha1.NewDuration(time.Duration(seconds) * time.Second)
		}
		return nil
	}}, "grace-period", "An upper limit on each pod's own grace period; if negative, the policies decide")

	boolean("ignore-daemonsets", "", func(on bool) error {
		return refuseIf(!on, "DaemonSet pods always stay on the node and never block it; leave the flag out")
	})
	boolean("disable-eviction", "", func(on bool) error {
		return refuseIf(on, "drydock always tries to evict first; --timeout 1s --on-timeout Force then deletes pods past their budgets, and kubectl drydock force does so for one pod")
	})
	for name, equivalent := range map[string]string{
		"pod-selector":                 "label the pods that should stay with cluster.x-k8s.io/drain=skip, or write a MachineDrainRule with behavior Skip",
		"skip-wait-for-delete-timeout": "drydock stops waiting by itself for the pods of an unreachable node; to bound any other wait, use --timeout with --on-timeout",
		"chunk-size":                   "drydock watches the pods and lists none from here; leave the flag out",
	} {
		flags.Var(&parsedFlag{kind: "string", parse: func(string) error { return errors.New(equivalent) }}, name, "")
	}
	flags.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Usage == "" })
}

func refuseIf(refused bool, message string) error {
	if refused {
		return errors.New(message)
	}
	return nil
}

// parseSelector reads kubectl's selector syntax. metav1.ParseToLabelSelector refuses !=, and keeps only the
// last of two values for one key, which would select more than was asked for.
func parseSelector(text string) (*v1alpha1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, err
	}
	if len(requirements) == 0 {
		return nil, errors.New("must not be empty; kubernetes.io/hostname selects every node")
	}
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	var selector metav1.LabelSelector
	for _, r := range requirements {
		operator, ok := operators[r.Operator()]
		if !ok {
			return nil, fmt.Errorf("%s: < and > are not supported", r.String())
		}
		selector.MatchExpressions = append(selector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: r.Values().List()})
	}
	return v1alpha1.NewLabelSelector(selector), nil
}

// nodeNames checks arguments that name nodes, as NAME or node/NAME, and returns each name once.
func nodeNames(args []string) ([]string, error) {
	var names []string
	for _, arg := range args {
		_, name, err := snapshot.Parse(arg, snapshot.KindNode)
		if err != nil {
			return nil, err
		}
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("%q is not the name of a node; give names as separate arguments, and labels with -l", name)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// isEmpty reports whether no flag has asked for anything.
func (r *request) isEmpty() bool {
	return r.at == "" && r.until == "" && r.callback == v1alpha1.Callback{} && equality.Semantic.DeepEqual(r.spec, v1alpha1.NodeMaintenanceSpec{})
}

// readArgs completes the spec from the arguments, and checks it as far as that needs no server.
func (r *request) readArgs(_ *cobra.Command, args []string) (err error) {
	if r.spec.NodeNames, err = nodeNames(args); err != nil {
		return err
	}
	switch named := len(r.spec.NodeNames); {
	case named == 0 && r.spec.NodeSelector == nil:
		return errors.New("name the nodes, or select them with -l")
	case named > 0 && r.spec.NodeSelector != nil:
		return errors.New("name the nodes or select them with -l, not both")
	case named > 0 && int(r.spec.Count) > named:
		return fmt.Errorf("--count %d is above the %s named", r.spec.Count, text.Count(named, "node"))
	case r.spec.Replacement != "" && r.spec.DoneWhen != v1alpha1.DoneWhenReplaced:
		return errors.New("--replacement needs --done-when Replaced")
	}
	from, until, err := when.Schedule(r.at, r.until, time.Now().Truncate(time.Second))
	if err != nil {
		return err
	}
	if !from.IsZero() {
		r.spec.Schedule.From = &metav1.Time{Time: from}
	}
	if !until.IsZero() {
		r.spec.Schedule.Until = &metav1.Time{Time: until}
	}
	if r.callback != (v1alpha1.Callback{}) {
		r.spec.Callback = &r.callback
	}
	return nil
}

// echoSchedule says how --at and --until were understood.
func (s *session) echoSchedule(r *request) {
	echo := func(label string, t *metav1.Time) {
		if t != nil {
			// Times are in whole seconds, and --until 1h should not read as 59m.
			s.errOut.Linef(view.Strong, "%-6s %s, in %s", label, when.Format(t.Time), duration.HumanDuration(time.Until(t.Time)+time.Second))
		}
	}
	echo("From:", r.spec.Schedule.From)
	echo("Until:", r.spec.Schedule.Until)
}

// maintenance returns the request as an Idle NodeMaintenance, named <cluster>-<purpose>-<random>, and its cluster.
func (s *session) maintenance(ctx context.Context, r *request, purpose string) (*v1alpha1.NodeMaintenance, snapshot.Cluster, error) {
	s.echoSchedule(r)
	load := snapshot.Load
	if s.cluster == "" && len(r.spec.NodeNames) > 0 {
		load = snapshot.LoadMachines
	}
	clusters, err := s.clusters(ctx, load)
	if err != nil {
		return nil, snapshot.Cluster{}, err
	}
	cluster, err := snapshot.Owner(clusters, r.spec.NodeNames)
	if err != nil {
		return nil, cluster, s.located(err)
	}
	m := &v1alpha1.NodeMaintenance{
		// Not generateName: a create whose answer is lost must leave a name to clean up.
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: strings.Join([]string{cluster.Name, purpose, rand.String(5)}, "-")},
		Spec:       r.spec,
	}
	m.Spec.ClusterName, m.Spec.Stage, m.Spec.NewNodes = cluster.Name, v1alpha1.StageIdle, v1alpha1.NewNodesIgnore
	return m, cluster, nil
}
