// Package demo tells drydock's main scenario with real objects, and checks that it comes true:
// a zone goes into maintenance, an upgrade is asked for and held, the maintenance ends, the upgrade rolls.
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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

const (
	policy = `apiVersion: drydock.dev/v1alpha1
kind: MaintenancePolicy
metadata: {name: production}
spec:
  clusterSelector: {matchLabels: {env: prod}}
  budgets: [{maxDraining: 1}]
`
	maintenanceName = "rewire-zone-b"
	maintenance     = `apiVersion: drydock.dev/v1alpha1
kind: NodeMaintenance
metadata: {name: ` + maintenanceName + `}
spec:
  clusterName: prod
  nodeSelector: {matchLabels: {topology.kubernetes.io/zone: zone-b}}
  stage: Drain
  reason: new top-of-rack switches
`
	// holdFor is how long the held upgrade is watched.
	holdFor = 10 * time.Second
	// pods is the number of pods that a drain has to move.
	pods = 16
)

type demo struct {
	narrator
	scenario *lab.Scenario
	cluster  *lab.Cluster
	recorder *lab.Recorder
	oldNodes []string

	maintenanceEvictions int
	releasedAfter        time.Duration
}

// Run tells the scenario to out, in a lab scenario whose drydock is running.
// It returns an error as soon as the scenario does not come true.
func Run(ctx context.Context, scenario *lab.Scenario, out io.Writer) error {
	d := &demo{scenario: scenario, narrator: narrator{out: out, start: time.Now(), said: map[string]string{}}}
	for _, chapter := range []struct {
		title string
		tell  func(context.Context) error
	}{
		{"A cluster with two zones, and a policy for it", d.setUp},
		{"zone-b goes into maintenance", d.drainZone},
		{"An upgrade is asked for, and held", d.holdUpgrade},
		{"The maintenance ends", d.endMaintenance},
		{"The upgrade rolls through drydock's drains", d.roll},
		{"What was observed", d.conclude},
	} {
		d.heading(chapter.title)
		if err := chapter.tell(ctx); err != nil {
			return fmt.Errorf("%s: %w", chapter.title, err)
		}
	}
	return nil
}

func (d *demo) setUp(ctx context.Context) (err error) {
	d.say("Cluster API calls drydock for every namespace that has not opted out, so this one gets no label for it")
	if err := d.kubectl(ctx, d.scenario.API, "get", "extensionconfig", d.scenario.Drydock.Name, "--output=jsonpath={.spec.namespaceSelector}"); err != nil {
		return err
	}
	d.say("Cluster API is creating the cluster prod at %s", lab.Version)
	d.cluster, err = d.scenario.NewCluster(ctx, lab.ClusterSpec{
		Labels: map[string]string{"env": "prod"},
		Groups: []lab.Group{{Name: "a", Zone: "zone-a", Replicas: 2}, {Name: "b", Zone: "zone-b", Replicas: 2}},
	})
	if err != nil {
		return err
	}
	if d.oldNodes, err = d.cluster.NodeNames(ctx); err != nil {
		return err
	}
	err = d.cluster.Deploy(ctx,
		lab.App{Name: "web", Replicas: pods / 2, On: d.oldNodes, MaxUnavailable: "1"},
		lab.App{Name: "queue", Replicas: pods / 4, On: d.oldNodes, MaxUnavailable: "25%"},
		lab.App{Name: "db", Kind: lab.StatefulSet, Replicas: pods / 4, On: d.oldNodes, MinAvailable: "3"},
		lab.App{Name: "agent", Kind: lab.DaemonSet},
	)
	if err != nil {
		return err
	}
	if d.recorder, err = d.cluster.Record(ctx); err != nil {
		return err
	}
	d.noteNodes(ctx, d.cluster)
	if err := errors.Join(d.kubectl(ctx, d.cluster.API, "get", "poddisruptionbudgets"), d.apply(ctx, d.scenario.API, policy)); err != nil {
		return err
	}
	return lab.Until(ctx, "drydock's hooks on every Machine", func(ctx context.Context) error {
		machines, err := d.cluster.Machines(ctx)
		for _, m := range machines {
			if _, ok := m.Annotations[v1alpha1.PreDrainHookAnnotation]; !ok {
				return errors.New(m.Name + " has none")
			}
		}
		return err
	})
}

// follow is lab.Until, and meanwhile tells what happens to the nodes.
func (d *demo) follow(ctx context.Context, what string, check func(context.Context) error) error {
	return lab.Until(ctx, what, func(ctx context.Context) error {
		defer d.noteNodes(ctx, d.cluster)
		return check(ctx)
	})
}

func (d *demo) drainZone(ctx context.Context) error {
	if err := d.apply(ctx, d.scenario.API, maintenance); err != nil {
		return err
	}
	err := d.follow(ctx, "the zone to be drained", func(ctx context.Context) error {
		m := &v1alpha1.NodeMaintenance{}
		if err := d.scenario.Client.Get(ctx, client.ObjectKey{Namespace: d.scenario.Namespace, Name: maintenanceName}, m); err != nil {
			return err
		}
		if !conditions.IsTrue(m, v1alpha1.DrainedCondition) {
			return fmt.Errorf("its status is %+v", m.Status)
		}
		return nil
	})
	if err != nil {
		return err
	}
	nodes, err := d.cluster.Nodes(ctx, "b")
	if err != nil {
		return err
	}
	for _, node := range nodes {
		left, err := d.cluster.PodsOn(ctx, node.Name)
		if err != nil {
			return err
		}
		if !node.Spec.Unschedulable || len(left) != 1 || left[0].Labels[lab.AppLabel] != "agent" {
			return fmt.Errorf("node %s is called drained, and is not cordoned with its DaemonSet's pod alone", node.Name)
		}
	}
	return d.kubectl(ctx, d.scenario.API, "get", "drydock")
}

func (d *demo) holdUpgrade(ctx context.Context) error {
	if err := d.kubectl(ctx, d.scenario.API, "patch", "cluster", "prod", "--type=merge", `--patch={"spec":{"topology":{"version":"`+lab.NextVersion+`"}}}`); err != nil {
		return err
	}
	return d.watchHold(ctx, d.cluster, maintenanceName, lab.Version)
}

// watchHold checks that a maintenance keeps the control plane at its old version, and that the Cluster says so.
func (n *narrator) watchHold(ctx context.Context, c *lab.Cluster, maintenance, old string) error {
	err := lab.Until(ctx, "the Cluster to say what holds it", func(ctx context.Context) error {
		cluster, err := c.Get(ctx)
		if err != nil {
			return err
		}
		message := conditions.GetMessage(cluster, clusterv1.ClusterTopologyReconciledCondition)
		cause := conditions.GetMessage(cluster, v1alpha1.CAPIRolloutHeldCondition)
		if !strings.Contains(message, "BeforeClusterUpgrade") || !strings.Contains(cause, maintenance) {
			return fmt.Errorf("it says %q and %q", message, cause)
		}
		n.say("The Cluster's condition %s says:", clusterv1.ClusterTopologyReconciledCondition)
		n.quote(message)
		n.say("And %s says:", v1alpha1.CAPIRolloutHeldCondition)
		n.quote(cause)
		return nil
	})
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(holdFor):
	}
	version, err := controlPlaneVersion(ctx, c)
	if err != nil {
		return err
	}
	if version != old {
		return errors.New("the upgrade began during the maintenance")
	}
	n.say("%s later the control plane is still at %s", holdFor, version)
	return nil
}

func controlPlaneVersion(ctx context.Context, c *lab.Cluster) (string, error) {
	controlPlane, err := c.ControlPlane(ctx)
	if err != nil {
		return "", err
	}
	version, _, err := unstructured.NestedString(controlPlane.Object, "spec", "version")
	return version, err
}

func (d *demo) endMaintenance(ctx context.Context) error {
	d.maintenanceEvictions = len(d.recorder.Evictions())
	if err := d.kubectl(ctx, d.scenario.API, "patch", "nodemaintenance", maintenanceName, "--type=merge", `--patch={"spec":{"stage":"Complete"}}`); err != nil {
		return err
	}
	ended := time.Now()
	err := d.follow(ctx, "the upgrade to begin", func(ctx context.Context) error {
		if version, err := controlPlaneVersion(ctx, d.cluster); version != lab.NextVersion {
			return errors.Join(errors.New("the control plane has not been given the new version"), err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	d.releasedAfter = time.Since(ended)
	d.say("Cluster API is upgrading the control plane")

	// zone-b rolls last, so its nodes are not yet cordoned for the upgrade.
	return d.follow(ctx, "zone-b's nodes to be given back", func(ctx context.Context) error {
		nodes, err := d.cluster.Nodes(ctx, "b")
		if slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Spec.Unschedulable || !slices.Contains(d.oldNodes, node.Name) }) {
			return errors.New("one is still cordoned, or was replaced without coming back")
		}
		return err
	})
}

func (d *demo) roll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	if err := d.follow(ctx, "the upgrade to finish", d.cluster.Settled); err != nil {
		return err
	}
	return d.kubectl(ctx, d.cluster.API, "get", "nodes")
}
