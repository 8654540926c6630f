package simulation

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
)

const namespace = "fleet"

type kind int

const (
	clusterKind kind = iota
	policyKind
	maintenanceKind
	drainKind
	reportKind
	deploymentKind
	setKind
	machineKind
	nodeKind
	kinds
)

func (k kind) String() string {
	return [...]string{
		"Cluster", "MaintenancePolicy", "NodeMaintenance", "NodeDrain", "ClusterMaintenance", "MachineDeployment", "MachineSet", "Machine", "Node",
	}[k]
}

func kindOf(o client.Object) kind {
	switch o.(type) {
	case *clusterv1.Cluster:
		return clusterKind
	case *v1alpha1.MaintenancePolicy:
		return policyKind
	case *v1alpha1.NodeMaintenance:
		return maintenanceKind
	case *v1alpha1.NodeDrain:
		return drainKind
	case *v1alpha1.ClusterMaintenance:
		return reportKind
	case *clusterv1.MachineDeployment:
		return deploymentKind
	case *clusterv1.MachineSet:
		return setKind
	case *clusterv1.Machine:
		return machineKind
	case *corev1.Node:
		return nodeKind
	default:
		panic(fmt.Sprintf("the store has no %T", o))
	}
}

// clusterOf returns the name of an object's cluster. The Nodes of all clusters share one table.
func clusterOf(o client.Object) string {
	if node, ok := o.(*corev1.Node); ok {
		return node.Labels[clusterv1.ClusterNameLabel]
	}
	return kube.ClusterOf(o).Name
}

// tables has the objects of each kind, sorted by name. Neither a table nor an object is ever changed, so a copy is a
// snapshot.
type tables [kinds][]client.Object

func (t *tables) index(k kind, name string) (int, bool) {
	return slices.BinarySearchFunc(t[k], name, func(o client.Object, name string) int { return cmp.Compare(o.GetName(), name) })
}

func (t *tables) find(k kind, name string) client.Object {
	if i, found := t.index(k, name); found {
		return t[k][i]
	}
	return nil
}

// get returns an object, or nil.
func get[T client.Object](t *tables, name string) (object T) {
	object, _ = t.find(kindOf(object), name).(T)
	return object
}

// list returns a cluster's objects of a kind.
func list[T client.Object](t *tables, cluster string) (objects []T) {
	var example T
	for _, o := range t[kindOf(example)] {
		if clusterOf(o) == cluster {
			objects = append(objects, o.(T))
		}
	}
	return objects
}

// change is one write. Before is nil for a creation, and after for a removal.
type change struct{ before, after client.Object }

func (c change) object() client.Object { return cmp.Or(c.after, c.before) }

// store is the API servers. It does what they do to every write; client adds their checks.
type store struct {
	tables
	// unseen are the changes that the leader's cache has yet to get.
	unseen [kinds][]change
	writes int
}

// put stores an object, which belongs to the store from then on. Versions and UIDs come from the clock, so that they
// do not depend on the order of concurrent writes.
func (s *store) put(o client.Object) change {
	k, now := kindOf(o), time.Now()
	i, found := s.index(k, o.GetName())
	c, version := change{after: o}, now.UnixMicro()
	if found {
		c.before = s.tables[k][i]
		last, _ := strconv.ParseInt(c.before.GetResourceVersion(), 10, 64)
		version = max(version, last+1)
		if o.SetGeneration(c.before.GetGeneration()); k != reportKind && !reflect.DeepEqual(field(o, "Spec").Interface(), field(c.before, "Spec").Interface()) {
			o.SetGeneration(o.GetGeneration() + 1)
		}
	} else {
		o.SetUID(types.UID(fmt.Sprint(o.GetName(), "-", version)))
		o.SetCreationTimestamp(stamp())
		o.SetGeneration(1)
	}
	if o.GetDeletionTimestamp() != nil && len(o.GetFinalizers()) == 0 {
		return s.remove(o)
	}
	o.SetResourceVersion(strconv.FormatInt(version, 10))
	truncateTimes(o)
	if s.tables[k] = slices.Clone(s.tables[k]); found {
		s.tables[k][i] = o
	} else {
		s.tables[k] = slices.Insert(s.tables[k], i, o)
	}
	return s.note(c)
}

// delete removes an object, or marks it if it has finalizers.
func (s *store) delete(o client.Object) change {
	if len(o.GetFinalizers()) == 0 {
		return s.remove(o)
	}
	o = clone(o)
	o.SetDeletionTimestamp(cmp.Or(o.GetDeletionTimestamp(), new(stamp())))
	return s.put(o)
}

func (s *store) remove(o client.Object) change {
	k := kindOf(o)
	i, _ := s.index(k, o.GetName())
	c := change{before: s.tables[k][i]}
	s.tables[k] = slices.Concat(s.tables[k][:i], s.tables[k][i+1:])
	return s.note(c)
}

func (s *store) note(c change) change {
	k := kindOf(c.object())
	s.unseen[k] = append(s.unseen[k], c)
	s.writes++
	return c
}

// edit stores a changed copy of an object.
func edit[T client.Object](s *store, o T, change func(T)) {
	o = clone(o)
	change(o)
	s.put(o)
}

func clone[T client.Object](o T) T { return o.DeepCopyObject().(T) }

func field(o client.Object, name string) reflect.Value {
	return reflect.ValueOf(o).Elem().FieldByName(name)
}

// stamp returns the present as the API stores it.
func stamp() metav1.Time { return metav1.NewTime(time.Now().Truncate(time.Second)) }

func truncateTimes(o client.Object) {
	if o, ok := o.(interface{ GetConditions() []metav1.Condition }); ok {
		for i, c := range o.GetConditions() {
			if c.LastTransitionTime.Nanosecond() != 0 {
				o.GetConditions()[i].LastTransitionTime.Time = c.LastTransitionTime.Truncate(time.Second)
			}
		}
	}
}
