package simulation

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

const (
	zoneLabel = "topology.kubernetes.io/zone"
	waveLabel = "wave"
	// The policies, which have the names of the waves that they select.
	earlier, later = "earlier", "later"

	firstMinor, firstImage = 33, "image0"
)

// cluster is one Cluster, with the state of its controllers and of its hardware.
type cluster struct {
	*world
	ClusterSpec
	name, wave string
	groups     []*group
	// hosts are in the order in which they were made.
	hosts []*host
	made  int

	controlPlane inventory.ControlPlane
	memberImage  string
	upgrade      upgrade
	rescues      []*rescue

	// outages and checkFaults count the events that are under way.
	outages, checkFaults int
	history
}

func (c *cluster) object() *clusterv1.Cluster { return get[*clusterv1.Cluster](&c.tables, c.name) }
func (c *cluster) isPaused() bool             { return ptr.Deref(c.object().Spec.Paused, false) }
func (c *cluster) reachable() bool            { return c.outages == 0 }

func (c *cluster) host(name string) *host {
	if i := slices.IndexFunc(c.hosts, func(h *host) bool { return h.name == name }); i >= 0 {
		return c.hosts[i]
	}
	return nil
}

// step runs the cluster's hosts and Cluster API's controllers once.
func (c *cluster) step() {
	for _, h := range c.hosts {
		h.step()
	}
	if c.isPaused() {
		return
	}
	for _, h := range slices.Clone(c.hosts) {
		h.reconcileMachine()
	}
	c.reconcileTopology()
	c.reconcileControlPlane()
	for _, g := range c.groups {
		g.reconcile()
	}
}

func version(minor int) string { return fmt.Sprintf("v1.%d.0", minor) }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

// build makes a fleet that is at rest, and its policies.
func (w *world) build(specs []ClusterSpec) {
	for i, spec := range specs {
		c := &cluster{world: w, ClusterSpec: spec, name: fmt.Sprint("c", i), wave: later, memberImage: firstImage}
		c.falseSince, c.said = map[string]time.Time{}, map[string]saying{}
		if i == 0 {
			c.wave = earlier
		}
		w.clusters = append(w.clusters, c)
		c.build()
	}
	w.put(w.policy(earlier))
	if len(specs) > 1 {
		w.put(w.policy(later))
	}
}

func (c *cluster) build() {
	c.upgrade.minor = firstMinor
	c.controlPlane = inventory.ControlPlane{Version: version(firstMinor), RunningVersion: version(firstMinor)}
	object := &clusterv1.Cluster{ObjectMeta: named(c.name)}
	object.Labels = map[string]string{waveLabel: c.wave}
	object.Spec.Topology = clusterv1.Topology{ClassRef: clusterv1.ClusterClassRef{Name: "class"}, Version: version(firstMinor)}
	object.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: "controlplane.cluster.x-k8s.io", Kind: "KubeadmControlPlane", Name: c.name}
	object.Status.ControlPlane = &clusterv1.ClusterControlPlaneStatus{DesiredReplicas: &c.Members}
	object.Status.Conditions = []metav1.Condition{{Type: clusterv1.ClusterAvailableCondition, Status: metav1.ConditionTrue}}
	c.put(object)
	for range c.Members {
		c.addMember()
	}
	for i, replicas := range c.Workers {
		c.addGroup(i, replicas)
	}
	for _, h := range c.hosts {
		h.joinAt, h.pods = time.Time{}, podsPerNode
	}
}

func (w *world) policy(wave string) *v1alpha1.MaintenancePolicy {
	selector := func(wave v1alpha1.LabelValue) v1alpha1.LabelSelector {
		return v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{waveLabel: wave}}
	}
	p, r := &v1alpha1.MaintenancePolicy{ObjectMeta: named(wave)}, w.rules
	p.Spec.ClusterSelector = selector(v1alpha1.LabelValue(wave))
	p.Spec.Budgets = []v1alpha1.Budget{{MaxDraining: limit(r.MaxDraining), MaxUnavailable: limit(r.MaxUnavailable)}}
	if r.ZoneDraining > 0 {
		p.Spec.Budgets = append(p.Spec.Budgets, v1alpha1.Budget{TopologyKey: zoneLabel, MaxDraining: limit(r.ZoneDraining)})
	}
	if r.OneZone {
		p.Spec.Budgets = append(p.Spec.Budgets, v1alpha1.Budget{TopologyKey: zoneLabel, MaxDomains: 1})
	}
	if r.Windows {
		p.Spec.Windows = []v1alpha1.Window{{Schedule: "*/5 * * * *", Duration: "3m"}}
	}
	switch {
	case r.CheckEvery == 0:
	case r.Workloads:
		p.Spec.Checks = []v1alpha1.Check{{Name: "apps", Workloads: &v1alpha1.WorkloadsCheck{}}}
	default:
		p.Spec.Checks = []v1alpha1.Check{{Name: "alerts", Prometheus: &v1alpha1.PrometheusCheck{Query: "ALERTS"}}}
	}
	if p.Spec.Soak = v1alpha1.NewDuration(r.Soak.duration()); wave == later {
		p.Spec.Rollout.After = &v1alpha1.Wave{ClusterSelector: selector(earlier), Soak: v1alpha1.NewDuration(r.WaveSoak.duration())}
		p.Spec.Rollout.MaxClusters = limit(r.MaxClusters)
	}
	return p
}

// windowIsClosed is the policies' calendar, worked out without drydock's.
func (w *world) windowIsClosed() bool { return w.rules.Windows && time.Now().UTC().Minute()%5 >= 3 }

// limit returns nil for 0.
func limit(n int) *intstr.IntOrString {
	if n == 0 {
		return nil
	}
	return new(intstr.FromInt(n))
}

// retire deletes all that has drydock manage the fleet.
func (w *world) retire() {
	w.logf("the fleet is at rest; its policies and maintenances are deleted")
	for _, o := range slices.Concat(w.tables[policyKind], w.tables[maintenanceKind]) {
		w.delete(o)
	}
}
