package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/plugin/edit"
	"github.com/capi-drydock/drydock/internal/text"
)

// Kind is a kind of thing that a command can name.
type Kind string

// The Kinds, as people type them.
const (
	KindCluster     Kind = "cluster"
	KindMaintenance Kind = "maintenance"
	KindMachine     Kind = "machine"
	KindNode        Kind = "node"

	KindDeployment Kind = "machinedeployment"
	KindSet        Kind = "machineset"
	KindPool       Kind = "machinepool"
)

var spellings = map[string]Kind{
	"cluster": KindCluster, "cl": KindCluster, "clustermaintenance": KindCluster, "cmaint": KindCluster,
	"maintenance": KindMaintenance, "nodemaintenance": KindMaintenance, "nmaint": KindMaintenance,
	"machine": KindMachine, "ma": KindMachine,
	"node": KindNode, "no": KindNode,
	"machinedeployment": KindDeployment, "md": KindDeployment,
	"machineset": KindSet, "ms": KindSet,
	"machinepool": KindPool, "mp": KindPool,
}

// KindOf returns the kind that a word spells in any of kubectl's ways, or "".
func KindOf(spelling string) Kind {
	resource, _, _ := strings.Cut(strings.ToLower(spelling), ".")
	return cmp.Or(spellings[resource], spellings[strings.TrimSuffix(resource, "s")])
}

// Target is something of a cluster that a command names.
type Target struct {
	Kind    Kind
	Name    string
	Cluster Cluster
	// Object is nil for a node, which the management cluster does not have.
	Object client.Object
}

// String returns the target as it can be typed.
func (t Target) String() string { return string(t.Kind) + "/" + t.Name }

// Parse splits NAME or KIND/NAME, with a kind spelled in any of kubectl's ways, and returns those of the
// allowed kinds that it may mean.
func Parse(arg string, allowed ...Kind) ([]Kind, string, error) {
	spelling, name, qualified := strings.Cut(arg, "/")
	if !qualified {
		return allowed, arg, nil
	}
	kind := KindOf(spelling)
	if !slices.Contains(allowed, kind) {
		return nil, "", fmt.Errorf("%q does not name a %s", arg, either(allowed))
	}
	return []Kind{kind}, name, nil
}

// Targets returns everything of the given kinds in the given clusters.
func Targets(clusters []Cluster, kinds ...Kind) []Target {
	var targets []Target
	for _, c := range clusters {
		for _, kind := range kinds {
			if kind == KindNode {
				for _, name := range c.Nodes() {
					targets = append(targets, Target{Kind: kind, Name: name, Cluster: c})
				}
			}
			for _, object := range c.objects(kind) {
				targets = append(targets, Target{Kind: kind, Name: object.GetName(), Cluster: c, Object: object})
			}
		}
	}
	return targets
}

func (c Cluster) objects(kind Kind) []client.Object {
	switch kind {
	case KindCluster:
		return []client.Object{c.Cluster}
	case KindMaintenance:
		return asObjects(c.Maintenances)
	case KindMachine:
		return asObjects(c.Machines)
	case KindDeployment:
		return asObjects(c.Deployments)
	case KindSet:
		return asObjects(c.Sets)
	case KindPool:
		return asObjects(c.Pools)
	default:
		return nil
	}
}

func asObjects[T any, P edit.Pointer[T]](items []T) []client.Object {
	objects := make([]client.Object, len(items))
	for i := range items {
		objects[i] = P(&items[i])
	}
	return objects
}

// ErrNotFound means that nothing has the name that was asked for.
var ErrNotFound = errors.New("not found")

// Find returns the one thing that NAME or KIND/NAME means.
func Find(clusters []Cluster, arg string, allowed ...Kind) (Target, error) {
	kinds, name, err := Parse(arg, allowed...)
	if err != nil {
		return Target{}, err
	}
	found := slices.DeleteFunc(Targets(clusters, kinds...), func(t Target) bool { return t.Name != name })
	// Most providers name a node after its Machine, and the Machine's explanation includes the node's.
	if len(found) == 2 && found[0].Kind == KindMachine && found[1].Kind == KindNode && found[0].Cluster.Cluster == found[1].Cluster.Cluster &&
		found[0].Cluster.MachineOf(name) == found[0].Cluster.Machine(name) {
		found = found[:1]
	}
	switch len(found) {
	case 0:
		return Target{}, fmt.Errorf("%s %q %w", either(kinds), name, ErrNotFound)
	case 1:
		return found[0], nil
	}
	var meanings []string
	for _, t := range found {
		meanings = append(meanings, fmt.Sprintf("%s in cluster %s/%s", t, t.Cluster.Namespace, t.Cluster.Name))
	}
	return Target{}, fmt.Errorf("%q could be %s: narrow it down with KIND/NAME, --cluster or --namespace", name, text.List(meanings, 5))
}

// Owner returns the cluster that the given nodes belong to: the only one, or the only one known to have
// any of them. Without nodes there is nothing to tell clusters apart by.
func Owner(clusters []Cluster, nodes []string) (Cluster, error) {
	if len(clusters) == 0 {
		return Cluster{}, fmt.Errorf("cluster %w", ErrNotFound)
	}
	if len(clusters) == 1 {
		return clusters[0], nil
	}
	wanted := sets.New(nodes...)
	owners := slices.DeleteFunc(slices.Clone(clusters), func(c Cluster) bool { return !wanted.HasAny(c.Nodes()...) })
	if len(owners) == 1 {
		return owners[0], nil
	}
	if len(owners) == 0 {
		owners = clusters
	}
	var names []string
	for _, c := range owners {
		names = append(names, c.Name)
	}
	return Cluster{}, fmt.Errorf("say with --cluster which cluster is meant: %s", text.List(names, 10))
}

func either(kinds []Kind) string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
