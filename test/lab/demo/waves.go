package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

const wavePolicies = `apiVersion: drydock.dev/v1alpha1
kind: MaintenancePolicy
metadata: {name: second-wave}
spec:
  clusterSelector: {matchLabels: {wave: staging}}
  rollout:
    after: {clusterSelector: {matchLabels: {wave: dev}}, soak: 3s}
  checks:
  - name: smoke-test
    objects: {apiVersion: v1, kind: ConfigMap, namespace: %s, name: smoke-test, expression: 'self.data.result == "ok"'}
---
apiVersion: drydock.dev/v1alpha1
kind: MaintenancePolicy
metadata: {name: third-wave}
spec:
  clusterSelector: {matchLabels: {wave: live}}
  rollout:
    after: {clusterSelector: {matchLabels: {wave: staging}}, soak: 3s}
    maxClusters: 1
`

// fleet is six clusters in three waves.
type fleet struct {
	narrator
	scenario           *lab.Scenario
	dev, staging, live []*lab.Cluster
	recorders          []*lab.Recorder
	// smokeTest is what the second wave's check reads. The lab's clusters share their ConfigMaps.
	smokeTest *corev1.ConfigMap
}

// Waves tells how one version bump goes through a fleet, stops at a failing check, and goes on after the fix.
// It returns an error as soon as that does not come true.
func Waves(ctx context.Context, scenario *lab.Scenario, out io.Writer) error {
	f := &fleet{scenario: scenario, narrator: narrator{out: out, start: time.Now()}}
	for _, chapter := range []struct {
		title string
		tell  func(context.Context) error
	}{
		{"Six clusters in three waves", f.setUp},
		{"All six get a new version at once, and a check fails in the second wave", f.bump},
		{"The third wave is untouched", f.stop},
		{"The fault is mended, and the rest goes by itself", f.finish},
	} {
		f.heading(chapter.title)
		if err := chapter.tell(ctx); err != nil {
			return fmt.Errorf("%s: %w", chapter.title, err)
		}
	}
	return nil
}

func (f *fleet) all() []*lab.Cluster { return slices.Concat(f.dev, f.staging, f.live) }

func (f *fleet) setUp(ctx context.Context) error {
	for wave, clusters := range map[string]*[]*lab.Cluster{"dev": &f.dev, "staging": &f.staging, "live": &f.live} {
		for _, suffix := range []string{"-1", "-2"} {
			c, err := f.scenario.CreateCluster(ctx, lab.ClusterSpec{Name: wave + suffix, Labels: map[string]string{"wave": wave}, Groups: []lab.Group{{Name: "a", Replicas: 1}}})
			if err != nil {
				return err
			}
			*clusters = append(*clusters, c)
		}
	}
	if err := settle(ctx, f.all()); err != nil {
		return err
	}
	for _, c := range f.live {
		recorder, err := c.Record(ctx)
		if err != nil {
			return err
		}
		f.recorders = append(f.recorders, recorder)
	}
	f.smokeTest = &corev1.ConfigMap{ObjectMeta: f.staging[0].Meta("smoke-test"), Data: map[string]string{"result": "ok"}}
	return errors.Join(f.staging[0].Client.Create(ctx, f.smokeTest), f.apply(ctx, f.scenario.API, fmt.Sprintf(wavePolicies, f.smokeTest.Namespace)))
}

func settle(ctx context.Context, clusters []*lab.Cluster) error {
	var errs []error
	for _, c := range clusters {
		errs = append(errs, c.WaitSettled(ctx))
	}
	return errors.Join(errs...)
}

func (f *fleet) setSmokeTest(ctx context.Context, result string) error {
	f.say("Staging's smoke test now reports %q", result)
	return lab.Update(ctx, f.staging[0].Client, f.smokeTest, func(m *corev1.ConfigMap) { m.Data["result"] = result })
}

func (f *fleet) bump(ctx context.Context) error {
	for _, c := range f.staging {
		c.PauseProvider(true)
	}
	f.say("Every Cluster asks for %s", lab.NextVersion)
	for _, c := range slices.Backward(f.all()) {
		if err := c.Upgrade(ctx, lab.NextVersion); err != nil {
			return err
		}
	}
	for _, c := range f.staging {
		err := lab.Until(ctx, c.Name+" to begin", func(ctx context.Context) error {
			if version, err := controlPlaneVersion(ctx, c); version != lab.NextVersion {
				return errors.Join(errors.New("its control plane has not been given the new version"), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, c := range f.dev {
		if err := c.Settled(ctx); err != nil {
			return fmt.Errorf("the second wave began before %s had finished: %w", c.Name, err)
		}
	}
	f.say("The first wave has finished and soaked, and staging's control planes are upgrading")
	err := f.setSmokeTest(ctx, "broken")
	for _, c := range f.staging {
		c.PauseProvider(false)
	}
	return err
}

func (f *fleet) stop(ctx context.Context) error {
	for _, c := range f.staging {
		err := lab.Until(ctx, c.Name+" to have been held for a while", func(ctx context.Context) error {
			_, err := f.failure(ctx, c, func(h v1alpha1.HistoryHold) bool { return h.Until == nil && time.Since(h.From.Time) > holdFor })
			return err
		})
		if err != nil {
			return err
		}
	}
	for i, c := range f.live {
		if version, err := controlPlaneVersion(ctx, c); version != lab.Version || f.recorders[i].MaxCordoned() > 0 || len(f.recorders[i].EverTainted(v1alpha1.OutdatedTaint)) > 0 {
			return errors.Join(errors.New(c.Name+" has been touched"), err)
		}
	}
	return errors.Join(f.plugin(ctx, "CheckFailed", "status"), f.plugin(ctx, "smoke-test", "why", f.live[0].Name))
}

// failure returns the entry of a cluster's history that tells of the failed check.
func (f *fleet) failure(ctx context.Context, c *lab.Cluster, also func(v1alpha1.HistoryHold) bool) (v1alpha1.HistoryEntry, error) {
	report := &v1alpha1.ClusterMaintenance{}
	err := f.scenario.Client.Get(ctx, c.Key(), report)
	for _, entry := range report.Status.History {
		if slices.ContainsFunc(entry.Holds, func(h v1alpha1.HistoryHold) bool { return h.Reason == v1alpha1.CheckFailedReason && also(h) }) {
			return entry, nil
		}
	}
	return v1alpha1.HistoryEntry{}, errors.Join(fmt.Errorf("its history is %+v", report.Status.History), err)
}

func (f *fleet) finish(ctx context.Context) error {
	if err := errors.Join(f.setSmokeTest(ctx, "ok"), settle(ctx, f.all())); err != nil {
		return err
	}
	if entry, err := f.failure(ctx, f.staging[0], func(h v1alpha1.HistoryHold) bool { return h.Until != nil }); err != nil || entry.EndedAt == nil {
		return errors.Join(errors.New("staging's history does not tell of the check and the end"), err)
	}
	return errors.Join(f.plugin(ctx, lab.NextVersion, "status"), f.plugin(ctx, "CheckFailed", "history", "--since", "1h"))
}

// plugin shows a command of kubectl drydock, whose output must have some words.
func (f *fleet) plugin(ctx context.Context, words string, args ...string) error {
	path, err := tools.Build(ctx, "kubectl-drydock")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+f.scenario.Kubeconfig)
	out, err := cmd.CombinedOutput()
	f.say("$ kubectl drydock %s", strings.Join(args, " "))
	if f.quote(string(out)); !strings.Contains(string(out), words) {
		return errors.Join(fmt.Errorf("kubectl drydock %s does not say %q", args[0], words), err)
	}
	return nil
}
