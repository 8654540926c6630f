package dryrun

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/text"
)

// The bounds of a NodeMaintenance's status.
const (
	maxNodes    = 100
	maxBlockers = 5
	maxPods     = 10
)

// notConsidered ends every summary, so that nobody takes a plan for a promise.
const notConsidered = "Not considered: pod affinity, topology spread, host ports, volume limits, device claims, preemption, autoscaling"

// Plan is what a maintenance would do.
type Plan struct {
	// Order is the nodes that it would take, in the order in which they would go.
	Order []string
	// Nodes are the first of them, for the status. Counts and Summary are of all.
	Nodes   []v1alpha1.MaintenanceNode
	Counts  v1alpha1.NodeCounts
	Summary string
	// Labels are those of each node in Order.
	Labels []labels.Set
	// Steps is in how many steps the budgets would let the nodes go, and Hold the one that is full now, if all would wait.
	Steps int32
	Hold  *v1alpha1.Hold
	// Stall, if set, is the first thing that would keep the maintenance from getting through.
	Stall *Problem
	// Problem, if set, is why it could not have the nodes that it asks for.
	Problem *Problem
}

// Make plans a maintenance.
func Make(s *Snapshot, spec *v1alpha1.NodeMaintenanceSpec) Plan {
	names, problem := Candidates(spec, s.Nodes)
	if problem != nil && (len(names) == 0 || spec.Count > 0) {
		return Plan{Problem: problem}
	}
	nodes := make(map[string]*corev1.Node, len(s.Nodes))
	for _, node := range s.Nodes {
		nodes[node.Name] = node
	}

	p := Plan{Problem: problem}
	predictor := newPredictor(s, spec.Drain)
	var chosen []*impact
	for _, name := range names {
		if node := nodes[name]; node != nil {
			chosen = append(chosen, predictor.impact(node))
		} else {
			p.Nodes = append(p.Nodes, v1alpha1.MaintenanceNode{Name: name, Phase: v1alpha1.NodeMissing, Message: "The cluster has no such node"})
		}
	}
	if spec.Count > 0 {
		rank(chosen)
		chosen = chosen[:min(len(chosen), int(spec.Count))]
	}
	p.Counts = v1alpha1.NodeCounts{Selected: count(chosen) + count(p.Nodes), Missing: count(p.Nodes)}

	fitter, why, explained := newFitter(predictor), map[string]string{}, maxNodes
	// A node that is replaced first has a new one of its kind for its pods.
	if !spec.ReplacesFirst() {
		for wave := range slices.Chunk(chosen, outAtOnce(spec, len(chosen))) {
			maps.Copy(why, fitter.evacuate(wave, explained))
			explained -= len(wave)
		}
	}
	stepOf := steps(s, spec, chosen)
	p.Hold = budgetHold(s, spec, chosen)
	for _, im := range chosen {
		step := stepOf[im.node.Name]
		p.Order, p.Labels, p.Steps = append(p.Order, im.node.Name), append(p.Labels, im.node.Labels), max(p.Steps, step)
		if p.Stall == nil {
			p.Stall = im.stall(step)
		}
		if len(p.Nodes) < maxNodes {
			node := im.describe(why[im.node.Name])
			node.Plan.Step = step
			p.Nodes = append(p.Nodes, node)
		}
	}
	p.Nodes, p.Summary = p.Nodes[:min(len(p.Nodes), maxNodes)], summarize(chosen)
	return p
}

func (im *impact) stall(step int32) *Problem {
	switch {
	case len(im.blocked) > 0 && len(im.blockers) > 0:
		return Problemf(v1alpha1.DrainBlockedReason, "As things stand, node %s would not empty: %s", im.node.Name, im.blockers[0].Message)
	case step == 0:
		return Problemf(v1alpha1.MaxUnavailableReason, "As things stand, the node budgets would never let node %s go", im.node.Name)
	default:
		return nil
	}
}

// outAtOnce returns how many of a maintenance's nodes are out of service together.
func outAtOnce(spec *v1alpha1.NodeMaintenanceSpec, nodes int) int {
	out := spec.MaxUnavailable
	if spec.DoneWhen == v1alpha1.DoneWhenReplaced {
		out = new(spec.MaxReplacing())
	}
	if limit, err := intstr.GetScaledValueFromIntOrPercent(out, nodes, true); err == nil {
		nodes = limit
	}
	return max(nodes, 1)
}

func (im *impact) describe(message string) v1alpha1.MaintenanceNode {
	return v1alpha1.MaintenanceNode{
		Name: im.node.Name, Phase: v1alpha1.NodePlanned, Message: text.Clip(message, 1024),
		Blockers: slices.Clone(im.blockers[:min(len(im.blockers), maxBlockers)]),
		Plan: &v1alpha1.NodePlan{
			Evicted: sample(im.evicted), Blocked: sample(im.blocked), LosesData: sample(im.losesData),
			OnlyReplica: sample(im.onlyReplica), Unschedulable: sample(im.unschedulable),
			LeftToOperator: sample(im.leftToOperator), DoNotDisrupt: sample(im.doNotDisrupt),
		},
	}
}

func sample(pods []Pod) v1alpha1.PodSample {
	var names []string
	for _, pod := range pods {
		names = append(names, drain.Name(pod))
	}
	slices.Sort(names)
	return v1alpha1.PodSample{Count: count(pods), Pods: names[:min(len(names), maxPods)]}
}

func summarize(nodes []*impact) string {
	var evicted, blocked, losesData, onlyReplica, unschedulable int
	for _, im := range nodes {
		evicted += len(im.evicted)
		blocked += len(im.blocked)
		losesData += len(im.losesData)
		onlyReplica += len(im.onlyReplica)
		unschedulable += len(im.unschedulable)
	}
	return fmt.Sprintf("Draining %s would evict %s; %d would block, %d lose data, %d have no other replica, %d fit nowhere else. %s",
		text.Count(len(nodes), "node"), text.Count(evicted, "pod"), blocked, losesData, onlyReplica, unschedulable, notConsidered)
}

func count[T any](items []T) int32 { return int32(len(items)) } // Bounded by a cluster's size.
