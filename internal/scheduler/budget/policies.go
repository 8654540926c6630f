package budget

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// defaultMaxDraining is shared by the nodes for which no budget sets maxDraining.
var defaultMaxDraining = intstr.FromString("10%")

// Node is a node as the budgets see it.
type Node struct {
	Name                  string
	Labels                labels.Set
	Draining, Unavailable bool
	// QueuedAt is when its running drain queued.
	QueuedAt time.Time
}

// Gap is the nodes that a group lacks. They have no labels, so they count wherever one of the group's
// other nodes does.
type Gap struct {
	Group    string
	Missing  int
	Siblings []labels.Set
}

// String names the gap as the holder of slots.
func (g Gap) String() string {
	return fmt.Sprintf("%s missing from %s", text.Count(g.Missing, "node"), g.Group)
}

// Limits returns the limits that the policies' budgets put on each node, with their present holders.
func Limits(budgets []policy.Budget, nodes []Node, gaps []Gap) map[string][]*Limit {
	limits := make(map[string][]*Limit, len(nodes))
	capped := map[string]bool{}
	add := func(l *Limit, members []Node, holds func(Node) bool) {
		for _, n := range members {
			limits[n.Name] = append(limits[n.Name], l)
			if holds(n) {
				l.Take(n.Name, n.QueuedAt)
			}
		}
	}
	draining := func(n Node) bool { return n.Draining }

	for _, b := range budgets {
		for value, d := range domains(b, nodes, gaps) {
			name := b.Name
			if b.TopologyKey != "" {
				name += fmt.Sprintf(" for %s=%s", b.TopologyKey, value)
			}
			if b.MaxUnavailable != nil {
				l := MaxUnavailable(name, *b.MaxUnavailable, d.size())
				add(l, d.nodes, func(n Node) bool { return n.Unavailable })
				for _, gap := range d.gaps {
					l.Take(gap.String(), time.Time{})
					l.extra += gap.Missing - 1
				}
			}
			if b.MaxDraining != nil {
				add(MaxDraining(name, *b.MaxDraining, d.size()), d.nodes, draining)
				for _, n := range d.nodes {
					capped[n.Name] = true
				}
			}
		}
	}

	var rest []Node
	for _, n := range nodes {
		if !capped[n.Name] {
			rest = append(rest, n)
		}
	}
	add(MaxDraining("the default budget", defaultMaxDraining, len(rest)), rest, draining)
	return limits
}

// MaxDraining returns the limit on drains that source sets.
func MaxDraining(source string, value intstr.IntOrString, size int) *Limit {
	return newLimit(Draining,
		fmt.Sprintf("%s has no room under maxDraining %s; it goes when another drain ends", source, value.String()), value, size)
}

// MaxUnavailable returns the limit on nodes out of service that source sets.
func MaxUnavailable(source string, value intstr.IntOrString, size int) *Limit {
	return newLimit(Unavailable,
		fmt.Sprintf("%s has no room under maxUnavailable %s; it goes when another node is back in service and Ready", source, value.String()), value, size)
}

// domain is the nodes that a budget counts together.
type domain struct {
	nodes []Node
	gaps  []Gap
}

func (d domain) size() int {
	size := len(d.nodes)
	for _, gap := range d.gaps {
		size += gap.Missing
	}
	return size
}

// domains splits a budget's nodes by the value of its topology key. Those without the label form one.
func domains(b policy.Budget, nodes []Node, gaps []Gap) map[string]domain {
	all := map[string]domain{}
	for _, n := range nodes {
		if b.Nodes.Matches(n.Labels) {
			value := n.Labels[string(b.TopologyKey)]
			all[value] = domain{nodes: append(all[value].nodes, n)}
		}
	}
	for _, gap := range gaps {
		for value, d := range all {
			if gap.countsIn(b, value) {
				d.gaps = append(d.gaps, gap)
				all[value] = d
			}
		}
	}
	return all
}

func (g Gap) countsIn(b policy.Budget, value string) bool {
	if len(g.Siblings) == 0 {
		return b.Nodes.Empty() && value == ""
	}
	for _, sibling := range g.Siblings {
		if b.Nodes.Matches(sibling) && sibling[string(b.TopologyKey)] == value {
			return true
		}
	}
	return false
}
