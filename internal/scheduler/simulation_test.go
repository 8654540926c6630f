package scheduler_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// TestSimulation throws requests, rollouts, failures, restarts and clock jumps at the decision, and checks
// each grant by the simulated nodes, not by the decision's own counts.
func TestSimulation(t *testing.T) {
	grants := 0
	for seed := range uint64(150) {
		s := newSimulation(seed)
		if err := s.run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		grants += s.grants
	}
	if grants < 1000 {
		t.Errorf("only %d drains were granted, which proves little", grants)
	}
}

type simulation struct {
	*world
	*rand.Rand
	replicas map[string]int
	// The budgets are for the whole cluster, but for zoneDraining.
	maxDraining, zoneDraining, maxUnavailable int

	// emptied are the nodes whose pods have left.
	emptied map[string]bool
	// failed are the nodes that have ever been unready, and free the ones that went without a slot.
	failed, free map[string]bool
	grants       int
}

func newSimulation(seed uint64) *simulation {
	r := rand.New(rand.NewPCG(seed, 0))
	s := &simulation{
		Rand: r, replicas: map[string]int{"a": 2 + r.IntN(3), "b": 1 + r.IntN(4), controlPlane: 3},
		maxDraining: 1 + r.IntN(3), zoneDraining: 1 + r.IntN(2), maxUnavailable: 2 + r.IntN(3),
		emptied: map[string]bool{}, failed: map[string]bool{}, free: map[string]bool{},
	}
	s.world = newWorld(s.replicas)
	s.rules().Budgets = []v1alpha1.Budget{
		{MaxDraining: amount(fmt.Sprint(s.maxDraining)), MaxUnavailable: amount(fmt.Sprint(s.maxUnavailable))},
		{MaxDraining: amount(fmt.Sprint(s.zoneDraining)), TopologyKey: zoneLabel},
	}
	// The window is open in the first half of each hour.
	s.rules().Windows = []v1alpha1.Window{{Schedule: "0 * * * *", Duration: "30m"}}
	return s
}

func (s *simulation) run() error {
	for range 100 {
		s.disturb()
		if err := s.tick(); err != nil {
			return err
		}
	}
	s.rules().Windows, s.Foreign = nil, sources.Snapshot{}
	delete(s.Cluster.Annotations, v1alpha1.HoldAnnotation)
	s.observe(true)
	for range 600 {
		for _, n := range s.Nodes {
			s.setReady(n.Name, true)
		}
		if err := s.tick(); err != nil {
			return err
		}
		if len(s.Drains) == 0 && !s.active() && !slices.ContainsFunc(s.Machines, func(m clusterv1.Machine) bool { return outdated(m) || m.DeletionTimestamp != nil }) {
			return nil
		}
	}
	var waits []string
	for name := range s.Drains {
		waits = append(waits, fmt.Sprintf("%s: %s %s", name, s.action(name), s.waitingFor(name)))
	}
	return fmt.Errorf("the holds have ended and it does not finish: %s", strings.Join(waits, ", "))
}

func (s *simulation) anyMachine() string { return s.Machines[s.IntN(len(s.Machines))].Name }

func (s *simulation) disturb() {
	switch s.IntN(30) {
	case 0, 1:
		names := slices.Compact(slices.Sorted(slices.Values(nodes(s.anyMachine(), s.anyMachine(), s.anyMachine()))))
		s.maintain(fmt.Sprint("m", len(s.Maintenances)), names, func(m *v1alpha1.NodeMaintenance) {
			if s.IntN(2) == 0 {
				m.Spec.MaxUnavailable = amount("1")
			}
		})
	case 2:
		if len(s.Maintenances) > 0 {
			s.Maintenances[s.IntN(len(s.Maintenances))].Spec.Stage = []v1alpha1.Stage{v1alpha1.StageCordon, v1alpha1.StageDrain, v1alpha1.StageComplete}[s.IntN(3)]
		}
	case 3, 4:
		s.outdate(s.members(s.node(s.anyMachine()).Labels[zoneLabel])...)
	case 5:
		if name := s.anyMachine(); s.machine(name).DeletionTimestamp == nil {
			s.delete(name)
		}
	case 6:
		name := s.anyMachine()
		s.setReady(name, false)
		s.failed[name] = true
	case 7, 8:
		s.setReady(s.anyMachine(), true)
	case 9:
		s.Cluster.Annotations[v1alpha1.HoldAnnotation] = ""
	case 10, 11:
		delete(s.Cluster.Annotations, v1alpha1.HoldAnnotation)
	case 12:
		s.Foreign = foreign(s.anyMachine())
	case 13, 14:
		s.Foreign = sources.Snapshot{}
	case 15:
		s.observe(false)
	case 16, 17, 18:
		s.observe(true)
	case 19:
		// A restart, after a clusterctl move that dropped every status.
		s.Previous = v1alpha1.ClusterMaintenanceStatus{}
		for _, d := range s.Drains {
			d.Status = v1alpha1.NodeDrainStatus{}
		}
	case 20, 21:
		s.Now = s.Now.Add(time.Duration(s.IntN(120)-40) * time.Minute)
	}
}

func (s *simulation) tick() error {
	s.Now = s.Now.Add(time.Second)
	before := maps.Clone(s.Drains)
	s.step()
	for _, name := range slices.Sorted(maps.Keys(s.Drains)) {
		if s.action(name) != v1alpha1.ActionWait && (before[name] == nil || before[name].Spec.Action != s.action(name) && before[name].Spec.Action != v1alpha1.ActionDrain) {
			if err := s.checkGrant(name, before); err != nil {
				return fmt.Errorf("%s of %s: %w", s.action(name), name, err)
			}
		}
	}
	for _, m := range s.Machines {
		if m.DeletionTimestamp != nil && s.has(m.Name, v1alpha1.PreDrainHookAnnotation) && s.reason(m.Name, v1alpha1.CAPIDrainedCondition) == "" {
			return fmt.Errorf("%s waits without saying why", m.Name)
		}
	}
	if s.Observed.Status == metav1.ConditionTrue {
		s.drain()
	}
	s.operate()
	return s.runClusterAPI()
}

// checkGrant checks a grant that has just been made.
func (s *simulation) checkGrant(name string, before map[string]*v1alpha1.NodeDrain) error {
	s.grants++
	spec, zone := s.Drains[name].Spec, s.node(name).Labels[zoneLabel]
	request := spec.Request(v1alpha1.RequestMachine, name)
	forMachine := request != nil && request.Action == v1alpha1.ActionDrain
	s.free[name] = forMachine && (!s.ready(name) || s.emptied[name])
	switch held := s.active() || s.rules().Windows != nil && s.Now.Minute() >= 30 || len(s.Foreign.Requests) > 0 || s.manuallyHeld(); {
	case s.Observed.Status != metav1.ConditionTrue:
		return fmt.Errorf("the cluster is not observed")
	case forMachine && held && zone != controlPlane && outdated(*s.machine(name)) && s.ready(name):
		return fmt.Errorf("the cluster is held")
	}

	var draining, inZone, controlPlanes []string
	unavailable := s.missing()
	for _, n := range s.Nodes {
		drains := s.action(n.Name) == v1alpha1.ActionDrain
		if drains && !s.emptied[n.Name] && !s.free[n.Name] {
			draining = append(draining, n.Name)
			if n.Labels[zoneLabel] == zone {
				inZone = append(inZone, n.Name)
			}
		}
		// Nodes that need no slot may have been granted after this one, in the same pass.
		grantedFreely := drains && s.Drains[n.Name].Spec.Requests[len(s.Drains[n.Name].Spec.Requests)-1].Exemption != "" &&
			(before[n.Name] == nil || before[n.Name].Spec.Action != v1alpha1.ActionDrain)
		if drains && !grantedFreely || !s.ready(n.Name) || s.theirs(n.Name) {
			unavailable++
		}
		if grantedFreely {
			draining, inZone = without(draining, n.Name), without(inZone, n.Name)
		}
		if n.Labels[zoneLabel] == controlPlane && s.action(n.Name) != v1alpha1.ActionWait && (!s.failed[n.Name] || s.machine(n.Name).DeletionTimestamp == nil) {
			controlPlanes = append(controlPlanes, n.Name)
		}
	}
	wasAvailable := s.ready(name) && !s.theirs(name) && (before[name] == nil || before[name].Spec.ReturningSince == nil)
	switch {
	case len(controlPlanes) > 1:
		return fmt.Errorf("control-plane nodes %v are out", controlPlanes)
	case spec.Action != v1alpha1.ActionDrain || s.free[name]:
		return nil
	case len(draining) > s.maxDraining || len(inZone) > s.zoneDraining:
		return fmt.Errorf("%v are draining, under limits of %d and %d a zone", draining, s.maxDraining, s.zoneDraining)
	case forMachine && zone == controlPlane:
		// No worker is replaced until it is gone, so it does not wait for them.
	case wasAvailable && unavailable > s.maxUnavailable:
		return fmt.Errorf("%d nodes are unavailable, under a limit of %d", unavailable, s.maxUnavailable)
	}
	return nil
}

// drain is the node reconciler.
func (s *simulation) drain() {
	for _, n := range s.Nodes {
		s.emptied[n.Name] = s.action(n.Name) == v1alpha1.ActionDrain && (s.emptied[n.Name] || s.IntN(3) == 0)
		if s.Drains[n.Name] == nil {
			continue
		}
		if s.report(n.Name, 1); s.emptied[n.Name] {
			s.report(n.Name, 0)
		}
	}
}

// operate hands back the nodes that are out, and completes a maintenance that has none left.
func (s *simulation) operate() {
	for i := range s.Maintenances {
		m := &s.Maintenances[i]
		r, _ := state.ReadRecord(m)
		left := slices.DeleteFunc(r.Wanted(), func(name string) bool { return s.node(name) == nil && s.Drains[name] == nil })
		if len(left) == 0 {
			m.Spec.Stage = v1alpha1.StageComplete
		}
		for _, name := range left {
			if m.IsActive() && s.IntN(4) == 0 && (s.node(name) == nil || s.emptied[name] || m.Spec.Stage == v1alpha1.StageCordon && s.action(name) != v1alpha1.ActionWait) {
				s.handBack(m.Name, name)
			}
		}
	}
}

// runClusterAPI deletes, replaces and rolls Machines, with a surge of one.
func (s *simulation) runClusterAPI() error {
	for _, m := range slices.Clone(s.Machines) {
		switch {
		case m.DeletionTimestamp == nil || s.has(m.Name, v1alpha1.PreDrainHookAnnotation):
		case s.has(m.Name, v1alpha1.PreTerminateHookAnnotation):
			s.setCondition(m.Name, clusterv1.MachineDeletingCondition, metav1.ConditionTrue, clusterv1.MachineDeletingWaitingForPreTerminateHookReason)
		case s.maintained(m.Name):
			return fmt.Errorf("%s was released while its node is out for maintenance", m.Name)
		case !s.emptied[m.Name]:
			return fmt.Errorf("%s was released with pods on it", m.Name)
		default:
			s.remove(m.Name)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(s.replicas)) {
		members := s.members(group)
		old := slices.IndexFunc(members, func(name string) bool { return outdated(*s.machine(name)) })
		switch {
		case len(members) < s.replicas[group], len(members) == s.replicas[group] && old >= 0:
			s.addMachine(group)
			// A Machine that is deleted before it has the hooks is not drydock's to hold.
			s.machine(s.members(group)[len(members)]).Annotations = map[string]string{v1alpha1.PreDrainHookAnnotation: "", v1alpha1.PreTerminateHookAnnotation: ""}
		case len(members) > s.replicas[group] && !slices.ContainsFunc(members, func(name string) bool { return s.machine(name).DeletionTimestamp != nil }):
			s.delete(members[max(old, 0)])
		}
	}
	return nil
}

func (s *simulation) members(group string) (names []string) {
	for _, m := range s.Machines {
		if _, detached := state.ReadGroup(&m); m.Labels[zoneLabel] == group && !detached {
			names = append(names, m.Name)
		}
	}
	return names
}

func (s *simulation) missing() (missing int) {
	for group, replicas := range s.replicas {
		for _, m := range s.Machines {
			if m.Labels[zoneLabel] == group {
				replicas--
			}
		}
		missing += max(replicas, 0)
	}
	return missing
}

func (s *simulation) active() bool {
	return slices.ContainsFunc(s.Maintenances, func(m v1alpha1.NodeMaintenance) bool { return m.IsActive() })
}

// maintained reports whether a maintenance of any tool had a node when it was last looked at.
func (s *simulation) maintained(node string) bool {
	return s.Observed.Status == metav1.ConditionTrue && s.theirs(node) || s.Drains[node] != nil &&
		slices.ContainsFunc(s.Drains[node].Spec.Requests, func(r v1alpha1.DrainRequest) bool {
			return r.Kind == v1alpha1.RequestNodeMaintenance && r.Action != v1alpha1.ActionWait
		})
}

func (s *simulation) manuallyHeld() bool {
	_, held := s.Cluster.Annotations[v1alpha1.HoldAnnotation]
	return held
}

func (s *simulation) theirs(node string) bool {
	return len(s.Foreign.Requests) > 0 && s.Foreign.Requests[0].Nodes[0] == node
}

func outdated(m clusterv1.Machine) bool {
	return meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineUpToDateCondition)
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(names, func(n string) bool { return n == name })
}
