package chaos

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
)

const (
	// stepTimeout is how long a step is tried, and restTimeout how long a cluster has to come to rest.
	stepTimeout = 2 * time.Minute
	restTimeout = 5 * time.Minute

	stubborn = "stubborn"
)

// scenario is one seed's run.
type scenario struct {
	*lab.Scenario
	plan
	seed  uint64
	clock clock
	// cluster suffers the faults. It is the first of the members.
	cluster *lab.Cluster
	members []member
	// unsupervise is set once drydock runs.
	unsupervise func()
	restarts    *restarts
	// calmed is whether the storm has come to its end.
	calmed bool

	mu      sync.Mutex
	journal journal
}

func (s *scenario) say(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.journal = append(s.journal, entry{time.Now(), fmt.Sprintf(format, args...)})
}

// Record starts the checker's recording of a cluster, which lasts as long as ctx.
func Record(ctx context.Context, cluster *lab.Cluster) (*check.Recorder, error) {
	controlPlane, err := cluster.ControlPlane(ctx)
	if err != nil {
		return nil, err
	}
	resource, _ := meta.UnsafeGuessKindToResource(controlPlane.GroupVersionKind())
	return check.Record(ctx, check.Source{
		Management: cluster.Scenario.Config, Workload: cluster.Config, ControlPlane: resource,
		Namespace: cluster.Scenario.Namespace, Name: cluster.Name, LampNamespace: cluster.Namespace,
	})
}

// setUp leaves a managed cluster at rest, with its apps.
func (s *scenario) setUp(ctx context.Context, l *lab.Lab) (err error) {
	if s.Scenario, err = l.NewScenario(ctx, fmt.Sprint("chaos-", s.seed)); err != nil {
		return err
	}
	s.say("seed %d: %+v, kubeadm %t, stubborn %t, surge %t, checked %t, wave %q", s.seed, s.limits, s.kubeadm, s.stubborn, s.surge, s.checked, s.wave)
	if _, err := s.StartDrydock(ctx, lab.DrydockOptions{Replicas: 2}); err != nil {
		return err
	}
	s.unsupervise = supervise(ctx, s.Drydock.Replicas)
	spec := lab.ClusterSpec{Name: "prod", Labels: s.wave.labels(), HealthCheckSeconds: 15, Groups: []lab.Group{
		{Name: "a", Zone: "zone-a", Replicas: 2}, {Name: "b", Zone: "zone-b", Replicas: 2},
	}}
	if s.kubeadm {
		spec.KubeadmReplicas = 3
	}
	if err := s.createClusters(ctx, spec); err != nil {
		return err
	}
	for _, policy := range s.policies() {
		err = errors.Join(err, s.Client.Create(ctx, policy))
	}
	if err := errors.Join(err, s.deploy(ctx)); err != nil {
		return err
	}
	for i, m := range s.members {
		if s.members[i].recorder, err = Record(ctx, m.Cluster); err != nil {
			return err
		}
	}
	// Later on, the node might be cordoned already.
	if err := mark(check.Cordon, int(s.seed)).do(ctx, s); err != nil {
		return err
	}
	return s.awaitRest(ctx)
}

func (s *scenario) deploy(ctx context.Context) error {
	workers, err := s.cluster.NodeNames(ctx, "a", "b")
	if err != nil {
		return err
	}
	apps := []lab.App{
		{Name: "web", Replicas: 4, On: workers, MinAvailable: "3", Edit: slowToStop},
		{Name: "db", Kind: lab.StatefulSet, Replicas: 3, On: workers, MaxUnavailable: "1"},
		{Name: "agent", Kind: lab.DaemonSet},
	}
	if s.surge {
		apps = append(apps, lab.App{Name: "solo", MinAvailable: "1"})
	}
	if s.stubborn {
		apps = append(apps, lab.App{Name: stubborn, Kind: lab.StatefulSet, MinAvailable: "1"})
	}
	return s.cluster.Deploy(ctx, apps...)
}

// weather plays the plan's tracks.
func (s *scenario) weather(ctx context.Context) error {
	errs, cuedErrs := make([]error, len(s.tracks)), make([]error, len(s.cued))
	var tracks sync.WaitGroup
	for i, track := range s.tracks {
		tracks.Go(func() {
			for _, next := range track {
				s.clock.sleepUntil(ctx, next.at)
				errs[i] = errors.Join(errs[i], s.take(ctx, next.what, next.do))
			}
		})
	}
	for i, track := range s.cued {
		tracks.Go(func() { cuedErrs[i] = s.follow(ctx, track) })
	}
	tracks.Wait()
	return errors.Join(append(errs, cuedErrs...)...)
}

func (s *scenario) follow(ctx context.Context, track []cued) error {
	for _, next := range track {
		wait, cancel := context.WithTimeout(ctx, restTimeout)
		err := next.cue(wait, s)
		if cancel(); err == nil {
			err = s.take(ctx, next.what, next.do)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scenario) take(ctx context.Context, what string, do action) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	start := time.Now()
	s.say("%s", what)
	err := lab.Until(ctx, "the step: "+what, func(ctx context.Context) error { return do(ctx, s) })
	if time.Since(start) > time.Second {
		s.say("  over: %s", what)
	}
	return err
}

// calm ends all that makes drydock wait for a person, and lets the clusters come to rest.
func (s *scenario) calm(ctx context.Context) error {
	if err := s.take(ctx, "the faults have stopped: end every maintenance that will not end by itself, and the stubborn pod's budget", func(ctx context.Context, s *scenario) error {
		maintenances := &v1alpha1.NodeMaintenanceList{}
		err := s.Client.List(ctx, maintenances, client.InNamespace(s.Namespace))
		for _, m := range maintenances.Items {
			if !m.IsActive() || !m.Spec.IsUnattended() {
				err = errors.Join(err, endMaintenance(m.Name, v1alpha1.StageComplete)(ctx, s))
			}
		}
		return errors.Join(err, client.IgnoreNotFound(s.cluster.Client.Delete(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: s.cluster.Meta(stubborn)})))
	}); err != nil {
		return err
	}
	return s.awaitRest(ctx)
}

// unmanage lets the clusters come to rest with no policy.
func (s *scenario) unmanage(ctx context.Context) error {
	if err := s.take(ctx, "at rest: delete the policies", func(ctx context.Context, s *scenario) error {
		return s.Client.DeleteAllOf(ctx, &v1alpha1.MaintenancePolicy{}, client.InNamespace(s.Namespace))
	}); err != nil {
		return err
	}
	return s.awaitRest(ctx)
}

// awaitRest waits until the checker has seen the policies as they are now, and finds nothing unfinished.
func (s *scenario) awaitRest(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, restTimeout)
	defer cancel()
	return lab.Until(ctx, "the clusters to come to rest", func(ctx context.Context) error {
		err := s.atRest(ctx)
		if err != nil {
			sleep(ctx, 500*time.Millisecond)
		}
		return err
	})
}

// atRest asks the recordings first, which costs the API servers nothing, and again last.
func (s *scenario) atRest(ctx context.Context) error {
	if err := s.finished(); err != nil {
		return err
	}
	policies := &v1alpha1.MaintenancePolicyList{}
	if err := s.Client.List(ctx, policies, client.InNamespace(s.Namespace)); err != nil {
		return err
	}
	for _, m := range s.members {
		if policiesIn(m.recorder.Events()) != len(policies.Items) {
			return errors.New("the checker is behind")
		}
		if err := m.Settled(ctx); err != nil {
			return fmt.Errorf("cluster %s: %w", m.Name, err)
		}
	}
	return s.finished()
}

func (s *scenario) finished() error {
	for _, m := range s.members {
		unfinished, err := check.Unfinished(m.recorder.Events(), time.Now())
		if len(unfinished) > 0 {
			return errors.New(unfinished[0].What)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func policiesIn(events []check.Event) int {
	names := sets.New[string]()
	for _, e := range events {
		switch {
		case e.Object.GetKind() != "MaintenancePolicy":
		case e.Gone:
			names.Delete(e.Object.GetName())
		default:
			names.Insert(e.Object.GetName())
		}
	}
	return names.Len()
}
