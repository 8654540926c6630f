package bench_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

const rolloutApps, rolloutReplicas = 40, 6

// BenchmarkRollout upgrades three MachineDeployments of four nodes, whose pods are all on the first two: with
// Cluster API alone, with drydock's default policy, and with no pods at all, which is the floor. The three
// clusters are upgraded at the same moment, so that they meet the same load. DRYDOCK_BENCH_UPGRADES=drydock,no-pods
// leaves out the first, which takes the longest.
func BenchmarkRollout(b *testing.B) {
	ctx := b.Context()
	alone, managed, empty := &upgrade{name: "capi", apps: rolloutApps}, &upgrade{name: "drydock", apps: rolloutApps, managed: true}, &upgrade{name: "no-pods"}
	all := []*upgrade{alone, managed, empty}
	if picked := os.Getenv("DRYDOCK_BENCH_UPGRADES"); picked != "" {
		all = slices.DeleteFunc(all, func(u *upgrade) bool { return !slices.Contains(strings.Split(picked, ","), u.name) })
	}
	for _, step := range []func(*upgrade) error{
		func(u *upgrade) error { return u.prepare(ctx, b) },
		func(u *upgrade) error { return u.run(ctx) },
	} {
		var group errgroup.Group
		for _, u := range all {
			group.Go(func() error { return step(u) })
		}
		if err := group.Wait(); err != nil {
			b.Fatal(err)
		}
	}

	b.ReportMetric(0, "ns/op")
	for _, u := range all {
		b.ReportMetric(u.took.Seconds(), u.name+"-s")
		for stage, spent := range u.deletions {
			b.ReportMetric(spent.Seconds(), u.name+"-"+string(stage)+"-s")
		}
		if u.apps > 0 {
			b.ReportMetric(float64(len(u.recorder.Evictions()))/(rolloutApps*rolloutReplicas), u.name+"-evictions/pod")
		}
		if violations := u.recorder.Violations(); len(violations) > 0 {
			b.Errorf("%s broke budgets: %v", u.name, violations)
		}
	}
	for _, other := range []*upgrade{alone, empty} {
		if other.took > 0 {
			b.ReportMetric(managed.took.Seconds()/other.took.Seconds(), "of-"+other.name)
		}
	}
}

// upgrade is one cluster's upgrade.
type upgrade struct {
	name    string
	apps    int
	managed bool

	cluster   *lab.Cluster
	recorder  *lab.Recorder
	took      time.Duration
	deletions map[deletionStage]time.Duration
}

func (u *upgrade) prepare(ctx context.Context, b *testing.B) error {
	scenario, err := theLab.NewScenario(ctx, "rollout-"+u.name)
	if err != nil {
		return err
	}
	b.Cleanup(func() {
		if err := scenario.Close(context.WithoutCancel(ctx)); err != nil {
			b.Error(err)
		}
	})
	if u.managed {
		_, err := scenario.StartDrydock(ctx, lab.DrydockOptions{})
		if err := errors.Join(err, scenario.Client.Create(ctx, &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("default")})); err != nil {
			return err
		}
	}
	u.cluster, err = scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 4}, {Name: "b", Replicas: 4}, {Name: "c", Replicas: 4}}})
	if err != nil {
		return err
	}
	nodes, err := u.cluster.NodeNames(ctx, "a", "b")
	if err != nil {
		return err
	}
	var apps []lab.App
	for i := range u.apps {
		// Each app begins on another node, so that every node has 30 pods.
		first := i * rolloutReplicas % len(nodes)
		apps = append(apps, lab.App{Name: fmt.Sprint("app", i), Replicas: rolloutReplicas, MaxUnavailable: "1", On: slices.Concat(nodes[first:], nodes[:first])})
	}
	if err := u.cluster.Deploy(ctx, apps...); err != nil {
		return err
	}
	if u.managed {
		if _, err := scenario.Kubectl(ctx, "wait", "--for=condition=Observed", "--timeout=2m", "clustermaintenance/"+u.cluster.Name); err != nil {
			return err
		}
	}
	u.recorder, err = u.cluster.Record(ctx)
	return err
}

func (u *upgrade) run(ctx context.Context) error {
	stop, err := timeDeletions(ctx, u.cluster.Scenario)
	if err != nil {
		return err
	}
	defer func() { u.deletions = stop() }()
	start := time.Now()
	if err := u.cluster.Upgrade(ctx, lab.NextVersion); err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, time.Second, 20*time.Minute, false, func(ctx context.Context) (bool, error) {
		return u.cluster.Settled(ctx) == nil, nil
	})
	u.took = time.Since(start)
	return err
}
