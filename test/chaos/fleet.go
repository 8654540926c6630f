package chaos

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
)

// wave is a cluster's label waveLabel, or "" outside a fleet.
type wave string

const (
	earlierWave wave = "earlier"
	laterWave   wave = "later"

	waveLabel = "wave"
	nameLabel = "name"
	waveSoak  = 8 * time.Second
	// staging is the earlier wave, unless the scenario's own cluster is.
	staging = "staging"
)

// twins are always in the later wave. Nothing else holds them, so they ask for the one slot at the same moment.
var twins = []string{"castor", "pollux"}

func (w wave) labels() map[string]string {
	if w == "" {
		return nil
	}
	return map[string]string{waveLabel: string(w)}
}

func (w wave) selector() v1alpha1.LabelSelector {
	return v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{waveLabel: v1alpha1.LabelValue(w)}}
}

// neighbours returns the other clusters of a fleet in which the scenario's own is in this wave.
func (w wave) neighbours() (specs []lab.ClusterSpec) {
	add := func(name string, w wave) {
		specs = append(specs, lab.ClusterSpec{Name: name, Labels: w.labels(), Groups: []lab.Group{{Name: "a", Replicas: 1}}})
	}
	if w == laterWave {
		add(staging, earlierWave)
	}
	if w != "" {
		for _, name := range twins {
			add(name, laterWave)
		}
	}
	return specs
}

// changeNeighbour upgrades a cluster, or gives it a new image.
func changeNeighbour(name string, upgrades bool) action {
	return func(ctx context.Context, s *scenario) error {
		if upgrades {
			return s.member(name).Upgrade(ctx, lab.NextVersion)
		}
		return s.member(name).ChangeTemplate(ctx)
	}
}

// changeTwins comes first, so that the later wave has to wait.
func changeTwins(upgrades bool) (steps []step) {
	for _, name := range twins {
		steps = append(steps, step{0, "the change reaches " + name, changeNeighbour(name, upgrades)})
	}
	return steps
}

// changeStaging has staging's check fail from early in its soak until after that would have ended. It is a
// companion, because staging's rollout may outlast the storm.
func changeStaging(d dice, upgrades bool) action {
	at, dark := d.between(5, 25), waveSoak+d.between(2, 8)
	return func(ctx context.Context, s *scenario) error {
		cluster := s.member(staging).Cluster
		s.clock.sleepUntil(ctx, at)
		if err := s.take(ctx, "the change reaches staging", changeNeighbour(staging, upgrades)); err != nil {
			return err
		}
		if err := cluster.WaitSettled(ctx); err != nil {
			return err
		}
		if err := s.take(ctx, "staging has had it, and its check fails", setLamp(cluster, false)); err != nil {
			return err
		}
		sleep(ctx, dark)
		return s.take(ctx, "staging's check passes", setLamp(cluster, true))
	}
}

// member is one of a scenario's clusters, with its recording.
type member struct {
	*lab.Cluster
	recorder *check.Recorder
}

func (s *scenario) member(name string) member {
	return s.members[slices.IndexFunc(s.members, func(m member) bool { return m.Name == name })]
}

// policies returns the budgets, which are all clusters', and each further rule in a policy of its own.
func (s *scenario) policies() []*v1alpha1.MaintenancePolicy {
	budgets := &v1alpha1.MaintenancePolicy{ObjectMeta: s.Meta("chaos")}
	budgets.Spec.Budgets = []v1alpha1.Budget{{
		MaxDraining: new(intstr.FromInt(s.limits.MaxDraining)), MaxUnavailable: new(intstr.FromInt(s.limits.MaxUnavailable)),
	}}
	budgets.Spec.Drain.LoadBalancerDelay = "1s"
	if s.surge {
		budgets.Spec.Drain.SingleReplicas = v1alpha1.SingleReplicasSurge
	}
	all := []*v1alpha1.MaintenancePolicy{budgets}
	for _, m := range s.members {
		if m.Name == staging || m.Cluster == s.cluster && s.checked {
			checks := &v1alpha1.MaintenancePolicy{ObjectMeta: s.Meta("checks-" + m.Name)}
			checks.Spec.ClusterSelector.MatchLabels = map[string]v1alpha1.LabelValue{nameLabel: v1alpha1.LabelValue(m.Name)}
			checks.Spec.Checks, checks.Spec.Soak = []v1alpha1.Check{lampCheck(m.Cluster)}, v1alpha1.Duration(stepSoak.String())
			all = append(all, checks)
		}
	}
	if s.wave != "" {
		waves := &v1alpha1.MaintenancePolicy{ObjectMeta: s.Meta("waves")}
		waves.Spec.ClusterSelector, waves.Spec.Rollout.MaxClusters = laterWave.selector(), new(intstr.FromInt32(1))
		waves.Spec.Rollout.After = &v1alpha1.Wave{ClusterSelector: earlierWave.selector(), Soak: v1alpha1.Duration(waveSoak.String())}
		all = append(all, waves)
	}
	return all
}

// createClusters makes the scenario's own cluster and its neighbours, each with a lamp.
func (s *scenario) createClusters(ctx context.Context, own lab.ClusterSpec) error {
	for _, spec := range append([]lab.ClusterSpec{own}, s.wave.neighbours()...) {
		spec.Labels = labels.Merge(spec.Labels, labels.Set{nameLabel: spec.Name})
		cluster, err := s.CreateCluster(ctx, spec)
		if err != nil {
			return err
		}
		s.members = append(s.members, member{Cluster: cluster})
	}
	s.cluster = s.members[0].Cluster
	var err error
	for _, m := range s.members {
		err = errors.Join(err, m.WaitSettled(ctx), m.Client.Create(ctx, lamp(m.Cluster, true)))
	}
	return err
}
