package check

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// feed is the store of one resource's reflector.
type feed struct {
	recorder   *Recorder
	workload   bool
	known      map[types.UID]*unstructured.Unstructured
	loaded     chan struct{}
	markLoaded func()
}

func (f *feed) Add(object any) error    { return f.note(object, false) }
func (f *feed) Update(object any) error { return f.note(object, false) }
func (f *feed) Delete(object any) error { return f.note(object, true) }
func (f *feed) Resync() error           { return nil }

// Replace records the difference to a new list, which does not tell in what order that came about. An object
// is taken to have changed at its revision, and to have gone last. But a NodeDrain that has lost its grant
// comes first, since its place may be what another was granted.
func (f *feed) Replace(objects []any, version string) error {
	last, err := strconv.ParseUint(version, 10, 64)
	if err != nil {
		return fmt.Errorf("the resourceVersion of a list: %w", err)
	}
	first, gone := last, maps.Clone(f.known)
	var changes []Event
	for _, object := range objects {
		e, err := event(object, false)
		if err != nil {
			return err
		}
		delete(gone, e.Object.GetUID())
		if f.isNews(e) {
			changes, first = append(changes, e), min(first, e.Revision)
		}
	}
	for _, object := range gone {
		changes = append(changes, Event{Revision: last, Gone: true, Object: object})
	}
	var ends, others []Event
	for _, e := range changes {
		if grants(f.known[e.Object.GetUID()]) && (e.Gone || !grants(e.Object)) {
			e.Revision = first
			ends = append(ends, e)
		} else {
			others = append(others, e)
		}
	}
	for _, e := range append(ends, others...) {
		f.record(e)
	}
	f.markLoaded()
	return nil
}

func grants(object *unstructured.Unstructured) bool {
	if object == nil || object.GetKind() != "NodeDrain" {
		return false
	}
	action, _, _ := unstructured.NestedString(object.Object, "spec", "action")
	return action == cordon || action == drain
}

func (f *feed) note(object any, gone bool) error {
	e, err := event(object, gone)
	if err == nil && f.isNews(e) {
		f.record(e)
	}
	return err
}

func event(item any, gone bool) (Event, error) {
	object := item.(*unstructured.Unstructured)
	object.SetManagedFields(nil)
	revision, err := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	if err != nil {
		return Event{}, fmt.Errorf("the resourceVersion of %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return Event{Revision: revision, Gone: gone, Object: object}, nil
}

func (f *feed) isNews(e Event) bool {
	last := f.known[e.Object.GetUID()]
	return e.Gone || last == nil || last.GetResourceVersion() != e.Object.GetResourceVersion()
}

func (f *feed) record(e Event) {
	if e.Gone {
		delete(f.known, e.Object.GetUID())
	} else {
		f.known[e.Object.GetUID()] = e.Object
	}
	if cluster := clusterOf(e.Object); !f.workload && cluster != "" && cluster != f.recorder.cluster {
		return
	}
	f.recorder.mu.Lock()
	defer f.recorder.mu.Unlock()
	e.At, e.Workload = time.Now(), f.workload
	f.recorder.events = append(f.recorder.events, e)
}

// clusterOf returns the name of the Cluster that an object of the management cluster belongs to, or "".
func clusterOf(object *unstructured.Unstructured) string {
	if kind := object.GetKind(); kind == "Cluster" || kind == "ClusterMaintenance" {
		return object.GetName()
	}
	name, _, _ := unstructured.NestedString(object.Object, "spec", "clusterName")
	return cmp.Or(name, object.GetLabels()[clusterv1.ClusterNameLabel])
}
