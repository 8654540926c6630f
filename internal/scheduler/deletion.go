package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// remediationGrace is how long Cluster API gets to remove a failed Machine of an old MachineSet by
// itself, before a deleting sibling is taken to be in its way.
const remediationGrace = 15 * time.Second

// deletion is where a deleting Machine stands. At most one of skip, held and waitingFor is set; with
// none, it has a claim on its node.
type deletion struct {
	*inventory.Machine
	// preDrain and preTerminate are whether it still has each hook.
	preDrain, preTerminate bool

	// skip is why it goes without a drain by drydock.
	skip *v1alpha1.Wait
	// held is whether the cluster's hold keeps it.
	held bool
	// inTheWay is whether a failed Machine of its MachineDeployment cannot be replaced until it is gone.
	inTheWay bool
	// waitingFor is what else keeps it from asking for its drain.
	waitingFor *v1alpha1.Wait

	claim *claim
}

// leaving reports whether nothing of drydock's keeps the Machine's node in service any more.
func (d *deletion) leaving() bool {
	return !d.preDrain || d.skip != nil || d.claim != nil && d.claim.Action == v1alpha1.ActionDrain
}

// gatherDeletions decides, for each deleting Machine, whether it asks for a drain.
func (p *pass) gatherDeletions() {
	p.deletions = map[string]*deletion{}
	var all []*deletion
	for _, m := range p.inv.Machines {
		if m.Deleting() {
			d := &deletion{Machine: m, preDrain: has(m, v1alpha1.PreDrainHookAnnotation), preTerminate: has(m, v1alpha1.PreTerminateHookAnnotation)}
			p.deletions[m.Name] = d
			all = append(all, d)
		}
	}
	slices.SortStableFunc(all, func(a, b *deletion) int { return a.DeletionTimestamp.Compare(b.DeletionTimestamp.Time) })

	for _, d := range all {
		d.skip = p.noDrainNeeded(d)
		d.held = d.skip == nil && d.preDrain && p.startedAt(d).IsZero() && p.holds(d.Machine)
	}
	for _, d := range all {
		d.inTheWay = p.blocksRemediation(d)
		d.held = d.held && !d.inTheWay
		if d.skip == nil {
			p.advance(d)
		}
	}
}

func (p *pass) advance(d *deletion) {
	started := !p.startedAt(d).IsZero()
	others := otherPreDrainHooks(d.Machine)
	switch {
	case annotations.HasPaused(d) || !d.preDrain && !d.preTerminate:
		// Its node stays out until the Machine is gone.
		if started {
			p.claimForMachine(d)
		}
	case p.timedOut(d):
		d.held, d.skip = false, timedOut()
		// The request has the only record of the start, until the Machine says that it has timed out.
		if started && !has(d.Machine, clusterv1.ExcludeNodeDrainingAnnotation) {
			p.claimForMachine(d)
		}
	case d.held:
	case len(others) > 0 && !started:
		// Their owners count on running before any drain.
		d.waitingFor = kube.Wait(v1alpha1.WaitingForHookReason, "the drain starts when other owners' pre-drain hooks are gone: "+text.List(others, 3))
	case has(d.Machine, clusterv1.ExcludeNodeDrainingAnnotation):
		p.advanceExcluded(d)
	case d.Node == nil:
		d.waitingFor = p.notObserved()
	default:
		p.claimForMachine(d)
	}
}

// advanceExcluded lets a Machine go undrained, as its annotation asks. It takes no place in a budget, but
// a control-plane node still waits for the others.
func (p *pass) advanceExcluded(d *deletion) {
	if d.Annotations[clusterv1.ExcludeNodeDrainingAnnotation] == v1alpha1.OwnerValue {
		d.skip = timedOut()
		return
	}
	if d.ControlPlane && d.preDrain && p.startedAt(d).IsZero() && !p.unhealthy(d.Machine) {
		if out := slices.DeleteFunc(p.controlPlaneOut(), func(name string) bool { return name == d.Status.NodeRef.Name }); len(out) > 0 {
			d.waitingFor = kube.Wait(v1alpha1.ControlPlaneReason, oneControlPlaneNode+": "+text.List(out, 3))
			return
		}
	}
	d.skip = kube.Wait(v1alpha1.SkippedReason, "the Machine has the annotation "+clusterv1.ExcludeNodeDrainingAnnotation)
}

func timedOut() *v1alpha1.Wait {
	return kube.Wait(v1alpha1.TimedOutReason, "the Machine's nodeDrainTimeoutSeconds has passed")
}

func (p *pass) claimForMachine(d *deletion) {
	options := p.rules.DrainOptions(v1alpha1.DrainOptions{})
	if options.OnTimeout == v1alpha1.TimeoutGiveUp {
		options.OnTimeout = v1alpha1.TimeoutWait
	}
	d.claim = p.nodes[d.Node.Name].claim(v1alpha1.RequestMachine, d.Name, v1alpha1.ActionDrain, options)
	// No MachineSet makes or remediates a Machine while the control plane is not stable.
	d.claim.blocksRepair = d.ControlPlane || d.inTheWay
	if d.claim.QueuedAt.IsZero() {
		d.claim.QueuedAt, d.claim.Hook = *p.stamp(), v1alpha1.HookPreDrain
	}
	// The changed spec voids the NodeDrain's last word, which may be from before drydock was down.
	if d.DeletionStep() == clusterv1.MachineDeletingWaitingForPreTerminateHookReason {
		d.claim.Hook = v1alpha1.HookPreTerminate
	}
}

// noDrainNeeded returns why Cluster API itself would not drain a Machine, or nil.
func (p *pass) noDrainNeeded(d *deletion) *v1alpha1.Wait {
	infrastructure := meta.FindStatusCondition(d.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition)
	switch {
	case !p.enforced:
		return kube.Wait(v1alpha1.SkippedReason, "drydock does not manage the Machine's drain")
	case !d.Status.NodeRef.IsDefined():
		return kube.Wait(v1alpha1.SkippedReason, "the Machine never had a Node")
	case p.observed && !d.Node.Exists():
		return kube.Wait(v1alpha1.NodeGoneReason, fmt.Sprintf("Node %s is gone", d.Status.NodeRef.Name))
	case d.preDrain && d.DeletionStep() == clusterv1.MachineDeletingWaitingForPreTerminateHookReason:
		return kube.Wait(v1alpha1.SkippedReason, "Cluster API skipped the drain, because the control plane is going or gone")
	case infrastructure != nil && infrastructure.Reason == clusterv1.MachineInfrastructureDeletedReason:
		return kube.Wait(v1alpha1.SkippedReason, "the Machine's infrastructure is gone")
	default:
		return nil
	}
}

// startedAt returns when drydock began to drain a Machine's node for it, or zero.
func (p *pass) startedAt(d *deletion) time.Time {
	if d.Node == nil {
		return time.Time{}
	}
	n := p.nodes[d.Node.Name]
	if r := n.previous.Request(v1alpha1.RequestMachine, d.Name); r != nil && r.StartedAt != nil {
		return r.StartedAt.Time
	}
	// The NodeDrain was deleted by hand while drydock was down, and no maintenance explains the marks.
	if n.drain == nil && len(n.claims) == 0 && n.marks.StartedAt != nil && !n.marks.StartedAt.Before(d.DeletionTimestamp) {
		return n.marks.StartedAt.Time
	}
	return time.Time{}
}

// timedOut reports whether a Machine's nodeDrainTimeoutSeconds has passed. It runs from the start of the
// drain and, as in Cluster API, while the cluster cannot be reached; not while the Machine queues or is
// held for another reason.
func (p *pass) timedOut(d *deletion) bool {
	timeout := time.Duration(ptr.Deref(d.Spec.Deletion.NodeDrainTimeoutSeconds, 0)) * time.Second
	start := p.startedAt(d)
	if d.Status.Deletion != nil {
		start = policy.Earlier(start, d.Status.Deletion.NodeDrainStartTime.Time)
	}
	onlyUnobserved := !p.observed && (!d.held || p.hold.Reason == v1alpha1.NotObservedReason) && len(otherPreDrainHooks(d.Machine)) == 0
	if start.IsZero() && onlyUnobserved {
		start = slices.MaxFunc([]time.Time{d.DeletionTimestamp.Time, p.Observed.LastTransitionTime.Time}, time.Time.Compare)
	}
	return timeout > 0 && !start.IsZero() && p.passed(start.Add(timeout))
}

// holds reports whether the cluster's hold applies to a deleting Machine: a healthy worker that a
// rollout is replacing.
func (p *pass) holds(m *inventory.Machine) bool {
	return p.hold.Held() && m.Outdated && !m.ControlPlane && m.Owner.Kind != inventory.KindPool && !m.Owner.Deleting &&
		!p.unhealthy(m) && !has(m, clusterv1.DeleteMachineAnnotation) && !p.overridden(m)
}

// unhealthy looks at the node too, because a Machine that is already deleting is never marked for
// remediation.
func (p *pass) unhealthy(m *inventory.Machine) bool {
	return m.Failed() != nil || annotations.HasRemediateMachine(m) || p.observed && !m.Node.Ready()
}

// blocksRemediation reports whether a waiting Machine keeps a failed one from being replaced. Old MachineSets
// are not remediated: their failed Machines go with the rollout, which waits for the deleting one. That is
// said of one Machine of a MachineDeployment at a time.
func (p *pass) blocksRemediation(d *deletion) bool {
	if !p.observed || !d.Outdated || d.Owner.Parent == nil {
		return false
	}
	failed := false
	for _, sibling := range d.Owner.Parent.Machines {
		if other := p.deletions[sibling.Name]; other != nil {
			goes := other.inTheWay || other.leaving() || p.unhealthy(sibling) || !p.startedAt(other).IsZero()
			if other != d && (goes || d.held && !other.held) {
				return false
			}
		} else if c := sibling.Failed(); c != nil && sibling.Outdated && !annotations.HasSkipRemediation(sibling) {
			failed = p.passed(c.LastTransitionTime.Add(remediationGrace)) || failed
		}
	}
	return failed
}

func otherPreDrainHooks(m *inventory.Machine) []string {
	var hooks []string
	for key := range m.Annotations {
		if strings.HasPrefix(key, clusterv1.PreDrainDeleteHookAnnotationPrefix) && key != v1alpha1.PreDrainHookAnnotation {
			hooks = append(hooks, key)
		}
	}
	slices.Sort(hooks)
	return hooks
}

func has(m *inventory.Machine, annotation string) bool {
	_, found := m.Annotations[annotation]
	return found
}
