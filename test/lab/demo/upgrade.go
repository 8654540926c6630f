package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/traffic"
)

const (
	surgePolicy = `apiVersion: drydock.dev/v1alpha1
kind: MaintenancePolicy
metadata: {name: production}
spec:
  clusterSelector: {}
  drain: {singleReplicas: Surge}
`
	diskSwapName = "disk-swap"
	diskSwap     = `apiVersion: drydock.dev/v1alpha1
kind: NodeMaintenance
metadata: {name: ` + diskSwapName + `}
spec: {clusterName: prod, nodeNames: [%s], stage: Drain, reason: new disk}
`
	// memoryLimit is what each of drydock's pods must stay under.
	memoryLimit = 150 << 20
)

// Outcome is what RealUpgrade has measured, without asking drydock.
type Outcome struct {
	// Traffic has the tally of each client.
	Traffic []traffic.Tally
	// Moves counts the pods that were evicted or deleted, for the maintenance and the upgrade.
	Moves int
	// Violations are those of PodDisruptionBudgets.
	Violations []string
	// ControlPlane and Workers are how long each took to roll, from the end of the maintenance on.
	ControlPlane, Workers time.Duration
	// Memory has the peak of each of drydock's pods, in bytes.
	Memory []uint64
}

// Err says how the outcome falls short of what drydock promises.
func (o Outcome) Err() error {
	var errs []error
	for _, tally := range o.Traffic {
		if tally.Sent == 0 || tally.Failed > 0 || tally.Lost > 0 {
			errs = append(errs, fmt.Errorf("%s %q", tally, tally.Errors))
		}
	}
	for _, violation := range o.Violations {
		errs = append(errs, errors.New(violation))
	}
	if len(o.Memory) != 2 || slices.Max(o.Memory) >= memoryLimit {
		errs = append(errs, fmt.Errorf("drydock should have two pods under %d bytes, and has %v", memoryLimit, o.Memory))
	}
	return errors.Join(errs...)
}

type realUpgrade struct {
	narrator
	scenario *lab.Scenario
	cluster  *lab.Cluster
	recorder *lab.Recorder
	clients  []*traffic.Client
	// node is the one under maintenance.
	node    string
	outcome Outcome
}

// RealUpgrade is the main scenario in the real lab, under traffic, told to out. If the scenario has no
// drydock, the operator does its work: drains with kubectl, and asks for the upgrade only afterwards.
func RealUpgrade(ctx context.Context, scenario *lab.Scenario, out io.Writer) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	u := &realUpgrade{scenario: scenario, narrator: narrator{out: out, start: time.Now(), said: map[string]string{}}}
	maintain := u.maintain
	if scenario.Drydock == nil {
		maintain = u.maintainByHand
	}
	for _, chapter := range []struct {
		title string
		tell  func(context.Context) error
	}{
		{"kubeadm makes a cluster of three control-plane machines and three workers", u.createCluster},
		{"Two web services and an etcd take traffic", u.deploy},
		{"A node has maintenance, and an upgrade must wait for it", maintain},
		{"The upgrade rolls", u.roll},
		{"What the clients saw", u.conclude},
	} {
		u.heading(chapter.title)
		if err := chapter.tell(ctx); err != nil {
			return u.outcome, fmt.Errorf("%s: %w", chapter.title, err)
		}
	}
	return u.outcome, nil
}

// follow is lab.Until, and meanwhile tells what happens to the nodes.
func (u *realUpgrade) follow(ctx context.Context, what string, check func(context.Context) error) error {
	return lab.Until(ctx, what, func(ctx context.Context) error {
		defer u.noteNodes(ctx, u.cluster)
		return check(ctx)
	})
}

func (u *realUpgrade) createCluster(ctx context.Context) (err error) {
	u.cluster, err = u.scenario.CreateCluster(ctx, lab.ClusterSpec{KubeadmReplicas: 3, Groups: []lab.Group{{Name: "worker", Zone: "zone-a", Replicas: 3}}})
	if err != nil {
		return err
	}
	if u.scenario.Drydock != nil {
		if err := u.apply(ctx, u.scenario.API, surgePolicy); err != nil {
			return err
		}
	}
	return u.follow(ctx, "the cluster", u.cluster.Settled)
}

func (u *realUpgrade) deploy(ctx context.Context) (err error) {
	for _, start := range []func() (*traffic.Client, error){
		func() (*traffic.Client, error) { return traffic.Etcd(ctx, u.cluster, "db") },
		func() (*traffic.Client, error) {
			return traffic.Web(ctx, u.cluster, lab.App{Name: "shop", Replicas: 3, MaxUnavailable: "1"})
		},
		func() (*traffic.Client, error) {
			return traffic.Web(ctx, u.cluster, lab.App{Name: "wiki", Edit: traffic.StartSlowly})
		},
		func() (*traffic.Client, error) { return traffic.ControlPlane(ctx, u.cluster) },
	} {
		client, err := start()
		if err != nil {
			return err
		}
		u.clients = append(u.clients, client)
	}
	wiki, err := u.cluster.Pods(ctx, "wiki")
	if err != nil {
		return err
	}
	u.node = wiki[0].Spec.NodeName
	if u.recorder, err = u.cluster.Record(ctx); err != nil {
		return err
	}
	return u.kubectl(ctx, u.cluster.API, "get", "pods", "--output=custom-columns=NAME:.metadata.name,NODE:.spec.nodeName")
}

func (u *realUpgrade) askForUpgrade(ctx context.Context) error {
	return u.kubectl(ctx, u.scenario.API, "patch", "cluster", "prod", "--type=merge", `--patch={"spec":{"topology":{"version":"`+lab.RealNextVersion+`"}}}`)
}

func (u *realUpgrade) maintain(ctx context.Context) error {
	if err := u.apply(ctx, u.scenario.API, fmt.Sprintf(diskSwap, u.node)); err != nil {
		return err
	}
	if err := u.kubectl(ctx, u.scenario.API, "wait", "--for=condition=Drained", "--timeout=3m", "nodemaintenance/"+diskSwapName); err != nil {
		return err
	}
	if err := u.askForUpgrade(ctx); err != nil {
		return err
	}
	if err := u.watchHold(ctx, u.cluster, diskSwapName, lab.RealVersion); err != nil {
		return err
	}
	return u.kubectl(ctx, u.scenario.API, "patch", "nodemaintenance", diskSwapName, "--type=merge", `--patch={"spec":{"stage":"Complete"}}`)
}

func (u *realUpgrade) maintainByHand(ctx context.Context) error {
	if err := u.kubectl(ctx, u.cluster.API, "drain", u.node, "--ignore-daemonsets", "--timeout=3m"); err != nil {
		return err
	}
	return errors.Join(u.kubectl(ctx, u.cluster.API, "uncordon", u.node), u.askForUpgrade(ctx))
}

func (u *realUpgrade) roll(ctx context.Context) error {
	began := time.Now()
	if err := u.follow(ctx, "the control plane to roll", func(ctx context.Context) error {
		nodes, err := u.cluster.Nodes(ctx, lab.ControlPlane)
		if slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Status.NodeInfo.KubeletVersion != lab.RealNextVersion }) {
			return errors.New("an old node is left")
		}
		return err
	}); err != nil {
		return err
	}
	u.outcome.ControlPlane = time.Since(began)
	if err := u.follow(ctx, "the workers to roll", u.cluster.Settled); err != nil {
		return err
	}
	u.outcome.Workers = time.Since(began) - u.outcome.ControlPlane
	return u.kubectl(ctx, u.cluster.API, "get", "nodes")
}

func (u *realUpgrade) conclude(ctx context.Context) (err error) {
	o := &u.outcome
	var lines []string
	for _, client := range u.clients {
		tally, err := client.Stop(ctx)
		if err != nil {
			return err
		}
		o.Traffic, lines = append(o.Traffic, tally), append(lines, tally.String())
	}
	o.Moves, o.Violations = len(u.recorder.Removals("db", "shop", "wiki")), u.recorder.Violations()
	lines = append(lines,
		fmt.Sprintf("%d pod moves, %d PodDisruptionBudget violations", o.Moves, len(o.Violations)),
		fmt.Sprintf("the control plane rolled in %.0f s, and the workers in %.0f s", o.ControlPlane.Seconds(), o.Workers.Seconds()))
	if u.scenario.Drydock != nil {
		o.Memory, err = u.scenario.Drydock.PeakMemory()
		for _, peak := range o.Memory {
			lines = append(lines, fmt.Sprintf("a pod of drydock had %d MiB at its peak", peak>>20))
		}
	}
	u.quote(strings.Join(lines, "\n"))
	return err
}
