package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// group is a MachineDeployment with the strategy RollingUpdate.
type group struct {
	*cluster
	name, zone, version, image string
	replicas                   int32
	// sets are its MachineSets, the oldest first.
	sets []*set
}

// set is a MachineSet.
type set struct {
	name, version, image string
	// wanted is its spec.replicas. hosts are those of its Machines, the deleting ones too, and available counts some.
	wanted, available int32
	hosts             []*host
}

func (s *set) size() int32 { return int32(len(s.hosts)) }

func (c *cluster) addGroup(index int, replicas int32) {
	zone := string(rune('a' + index))
	g := &group{cluster: c, name: c.name + "-" + zone, zone: zone, version: version(firstMinor), image: firstImage, replicas: replicas}
	c.groups = append(c.groups, g)
	d := &clusterv1.MachineDeployment{ObjectMeta: named(g.name)}
	d.Labels = map[string]string{clusterv1.ClusterTopologyOwnedLabel: ""}
	d.Spec.ClusterName, d.Spec.Rollout.Strategy.RollingUpdate.MaxSurge = c.name, new(intstr.FromInt32(c.MaxSurge))
	c.put(d)
	g.apply()
	g.reconcile()
	g.reconcile()
}

// apply writes the group's replicas and template to its MachineDeployment.
func (g *group) apply() {
	g.lastEdit = time.Now()
	edit(&g.store, get[*clusterv1.MachineDeployment](&g.tables, g.name), func(d *clusterv1.MachineDeployment) {
		d.Spec.Replicas, d.Spec.Template = new(g.replicas), g.template()
	})
}

func (g *group) template() clusterv1.MachineTemplateSpec {
	return clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{Version: g.version, InfrastructureRef: clusterv1.ContractVersionedObjectReference{Name: g.image}}}
}

// reconcile is the MachineSet controller for each set, and then the MachineDeployment controller.
func (g *group) reconcile() {
	current := g.currentSet()
	for _, s := range g.sets {
		g.read(s)
		g.reconcileSet(s, s == current)
		g.read(s)
	}
	g.roll(current)
	for _, s := range g.sets {
		if object := get[*clusterv1.MachineSet](&g.tables, s.name); *object.Spec.Replicas != s.wanted {
			edit(&g.store, object, func(object *clusterv1.MachineSet) { object.Spec.Replicas = new(s.wanted) })
		}
	}
}

func (g *group) currentSet() *set {
	if i := slices.IndexFunc(g.sets, func(s *set) bool { return s.version == g.version && s.image == g.image }); i >= 0 {
		return g.sets[i]
	}
	s := &set{name: fmt.Sprintf("%s-set%d", g.name, len(g.sets)), version: g.version, image: g.image}
	object := &clusterv1.MachineSet{ObjectMeta: named(s.name), Spec: clusterv1.MachineSetSpec{ClusterName: g.cluster.name, Replicas: new(int32), Template: g.template()}}
	object.OwnerReferences = []metav1.OwnerReference{{Kind: "MachineDeployment", Name: g.name}}
	object.Spec.Selector.MatchLabels = map[string]string{clusterv1.MachineDeploymentUniqueLabel: s.name}
	g.put(object)
	g.sets = append(g.sets, s)
	return s
}

// read takes a set's replicas and Machines from the store, because drydock changes both.
func (g *group) read(s *set) {
	s.wanted, s.hosts, s.available = *get[*clusterv1.MachineSet](&g.tables, s.name).Spec.Replicas, s.hosts[:0], 0
	for _, h := range g.hosts {
		if h.group == g && h.machine().Labels[clusterv1.MachineDeploymentUniqueLabel] == s.name {
			if s.hosts = append(s.hosts, h); h.isAvailable() {
				s.available++
			}
		}
	}
}

func (g *group) reconcileSet(s *set, isCurrent bool) {
	// These are the preflight checks ControlPlaneIsStable and ControlPlaneVersionSkew.
	mayCreate := g.mayMakeMachines() && g.controlPlane.RunningVersion == g.controlPlane.Version && s.version == g.controlPlane.Version
	for _, h := range s.hosts {
		if h.failed.now && !h.deleted.now && isCurrent && mayCreate {
			g.counts[repairs]++
			h.deleteMachine("for a repair")
		}
	}
	for i := s.size(); i < s.wanted && mayCreate; i++ {
		labels := map[string]string{clusterv1.MachineDeploymentUniqueLabel: s.name, clusterv1.MachineDeploymentNameLabel: g.name}
		g.addMachine(&host{group: g, zone: g.zone, version: s.version, image: s.image}, labels, metav1.OwnerReference{Kind: "MachineSet", Name: s.name})
	}
	if s.size() <= s.wanted {
		return
	}
	slices.SortStableFunc(s.hosts, func(a, b *host) int { return cmp.Compare(a.deletionOrder(), b.deletionOrder()) })
	for _, h := range s.hosts[:s.size()-s.wanted] {
		if !h.deleted.now {
			h.forRollout = !isCurrent
			h.deleteMachine("by " + s.name)
		}
	}
}

func (h *host) deletionOrder() int {
	return slices.Index([]bool{h.deleted.now, has(h.machine(), clusterv1.DeleteMachineAnnotation), !h.isAvailable(), true}, true)
}

// roll sets the replicas that Cluster API's rollout planner would.
func (g *group) roll(current *set) {
	var wanted, counted, available, leaving int32
	settled := true
	for _, s := range g.sets {
		wanted, counted, available = wanted+s.wanted, counted+max(s.wanted, s.size()), available+s.available
		leaving, settled = leaving+max(s.size()-s.wanted, 0), settled && s.size() == s.wanted
	}
	if next := min(g.replicas, current.wanted+max(g.replicas+g.MaxSurge-counted, 0)); next != current.wanted {
		current.wanted = next
		return
	}

	floor := g.replicas
	if g.MaxSurge == 0 {
		floor--
	}
	room := wanted - leaving - floor - max(current.wanted-current.available, 0)
	old := slices.DeleteFunc(slices.Clone(g.sets), func(s *set) bool { return s == current })
	for _, onlyUnavailable := range []bool{true, false} {
		for _, s := range old {
			n := min(s.wanted, room)
			if onlyUnavailable {
				n = min(n, s.wanted-s.available)
			}
			if n > 0 && s.available > 0 {
				// Any Machine that goes may be an available one.
				n = min(n, s.wanted-s.size()+max(available-floor, 0))
				available -= min(s.available, max(s.size()-s.wanted+max(n, 0), 0))
			}
			if n > 0 {
				s.wanted, room, settled = s.wanted-n, room-n, false
			}
		}
	}
	// Unavailable old Machines would keep the rollout below its floor for good.
	if i := slices.IndexFunc(old, func(s *set) bool { return s.available < s.size() }); i >= 0 && settled && current.available == current.size() {
		old[i].wanted--
	}
}
