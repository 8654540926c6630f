package sources

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxText bounds what is quoted from another tool.
const maxText = 256

// entry is all that is kept of one object: its claim, or why that cannot be read.
type entry struct {
	metav1.ObjectMeta
	claim claim
	err   error
}

// view is what is known of one API. With a fault, its entries are the last that were seen, so that
// their nodes keep their shields and their slots in the budgets.
type view struct {
	api     string
	entries []*entry
	fault   error
}

func snapshot(views []view, nodes []*corev1.Node) Snapshot {
	var s Snapshot
	existing := sets.New[string]()
	for _, node := range nodes {
		if len(views) > 0 {
			existing.Insert(node.Name)
		}
		if request, ok := fromConditions(node); ok {
			s.Requests = append(s.Requests, request)
		}
	}
	for _, v := range views {
		s.APIs = append(s.APIs, v.api)
		for _, e := range v.entries {
			if names := e.claim.nodes(nodes, existing); len(names) > 0 {
				s.Requests = append(s.Requests, Request{
					Source: v.api, Name: e.name(), Reason: text.Clip(e.claim.reason, maxText), Nodes: names, State: e.claim.state,
				})
			}
		}
		if message := v.problem(); message != "" {
			s.Problems = append(s.Problems, Problem{Source: v.api, Message: message})
		}
	}
	slices.Sort(s.APIs)
	slices.SortFunc(s.Requests, func(a, b Request) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Name, b.Name))
	})
	slices.SortFunc(s.Problems, func(a, b Problem) int { return cmp.Compare(a.Source, b.Source) })
	return s
}

func (e *entry) name() string { return cache.NewObjectName(e.Namespace, e.Name).String() }

// nodes returns the sorted names of those nodes of a claim that exist.
func (c claim) nodes(all []*corev1.Node, existing sets.Set[string]) []string {
	if existing.Has(c.nodeName) {
		return []string{c.nodeName}
	}
	if c.selector == nil {
		return nil
	}
	var names []string
	for _, node := range all {
		if c.selector.Match(node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (v view) problem() string {
	if v.fault != nil {
		return "it cannot be listed and watched: " + describe(v.fault)
	}
	var first *entry
	for _, e := range v.entries {
		if e.err != nil && (first == nil || e.name() < first.name()) {
			first = e
		}
	}
	if first == nil {
		return ""
	}
	return fmt.Sprintf("%s has a shape that drydock does not know: %s", text.Clip(first.name(), maxText), text.Clip(first.err.Error(), maxText))
}

// conditionStates are the maintenance conditions of a Node, the most advanced first.
var conditionStates = []struct {
	conditionType corev1.NodeConditionType
	state         State
}{
	{state.Drained, Drained},
	{state.DrainInProgress, Active},
	{state.MaintenanceInProgress, Active},
	{state.MaintenancePlanned, Planned},
}

func fromConditions(node *corev1.Node) (r Request, found bool) {
	for _, known := range conditionStates {
		for _, c := range node.Status.Conditions {
			if c.Type != known.conditionType || c.Status != corev1.ConditionTrue || state.IsOurCondition(c) {
				continue
			}
			if !found {
				// The condition's message is left out: tools put their progress there.
				reason := string(c.Type)
				if c.Reason != "" {
					reason += ": " + text.Clip(c.Reason, maxText/2)
				}
				r, found = Request{Source: NodeConditions, Name: node.Name, Reason: reason, Nodes: []string{node.Name}, State: known.state}, true
			}
			if known.state != Planned && c.LastTransitionTime.After(r.Since) {
				r.Since = c.LastTransitionTime.Time
			}
		}
	}
	return r, found
}
