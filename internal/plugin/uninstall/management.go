package uninstall

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/plugin/edit"
	"github.com/capi-drydock/drydock/internal/state"
)

// undo applies strip, which returns what it has taken off an object, unless that is nothing. It reports
// whether the object is then clean.
func undo[T any, P edit.Pointer[T]](ctx context.Context, r *run, c client.Client, where string, object P, strip func(P) []string) bool {
	stripped := strip(object.DeepCopyObject().(P))
	return len(stripped) == 0 || r.do(ctx, where, "remove "+strings.Join(stripped, ", "), func() error {
		return edit.Object(ctx, c, object.DeepCopyObject().(P), func(o P) error { strip(o); return nil })
	})
}

// cleanManagement undoes what needs no workload cluster, so that it does not wait for one.
func (r *run) cleanManagement(ctx context.Context) {
	in := r.found
	for i := range in.machines.Items {
		m := &in.machines.Items[i]
		undo(ctx, r, r.client, describe("Machine", m), m, func(m *clusterv1.Machine) []string {
			return stripMachine(m, r.kept[kube.ClusterOf(m)].Has(m.Status.NodeRef.Name))
		})
	}
	for i := range in.clusters.Items {
		c := &in.clusters.Items[i]
		undo(ctx, r, r.client, describe("Cluster", c), c, func(c *clusterv1.Cluster) []string { return stripAnnotation(c, v1alpha1.CheckAnnotation) })
	}
	removeConditions(ctx, r, "Machine", in.machines.Items)
	removeConditions(ctx, r, "MachineSet", in.sets.Items)
	removeConditions(ctx, r, "MachineDeployment", in.deployments.Items)
	removeConditions(ctx, r, "MachinePool", in.pools.Items)
	removeConditions(ctx, r, "Cluster", in.clusters.Items)
	for i := range in.maintenances.Items {
		m := &in.maintenances.Items[i]
		undo(ctx, r, r.client, describe("NodeMaintenance", m), m, stripFinalizer)
	}
	for i := range in.drains.Items {
		r.remove(ctx, "NodeDrain", &in.drains.Items[i])
	}
	for i := range in.summaries.Items {
		r.remove(ctx, "ClusterMaintenance", &in.summaries.Items[i])
	}
}

// optOut takes a namespace out of the ExtensionConfigs that stay, and reports whether it has.
func (r *run) optOut(ctx context.Context, namespace *corev1.Namespace) bool {
	return r.do(ctx, describe("Namespace", namespace), "label "+v1alpha1.EnabledLabel+"=false", func() error {
		return edit.Object(ctx, r.client, namespace.DeepCopy(), func(n *corev1.Namespace) error {
			n.Labels = optedOut(n)
			return nil
		})
	})
}

// liftGuards lets helm uninstall go ahead. Admission refuses to delete such a ConfigMap while it has data.
func (r *run) liftGuards(ctx context.Context) {
	for i := range r.found.inUse.Items {
		guard := &r.found.inUse.Items[i]
		r.do(ctx, describe("ConfigMap", guard), "delete", func() error {
			if err := edit.Object(ctx, r.client, guard, func(c *corev1.ConfigMap) error { c.Data = nil; return nil }); err != nil {
				return err
			}
			return r.client.Delete(ctx, guard)
		})
	}
}

// keptShield is the value of a shield that is now its user's. A later drydock does not take it for its own.
const keptShield = "kept for maintenance"

func stripMachine(m *clusterv1.Machine, keepShield bool) []string {
	var stripped []string
	if keepShield && m.Annotations[clusterv1.MachineSkipRemediationAnnotation] == v1alpha1.OwnerValue {
		m.Annotations[clusterv1.MachineSkipRemediationAnnotation] = keptShield
		stripped = append(stripped, "drydock's name from the shield (which stays)")
	}
	for _, a := range []struct {
		key, name string
		// shared is whether people and other tools set the annotation too.
		shared bool
	}{
		{v1alpha1.PreDrainHookAnnotation, "pre-drain hook", false},
		{v1alpha1.PreTerminateHookAnnotation, "pre-terminate hook", false},
		{clusterv1.MachineSkipRemediationAnnotation, "shield", true},
		{clusterv1.ExcludeNodeDrainingAnnotation, "exclusion from draining", true},
		{state.ReplacementAnnotation, "note of its replacement", false},
		{clusterv1.DeleteMachineAnnotation, "priority for deletion", true},
	} {
		if value, ok := m.Annotations[a.key]; ok && (!a.shared || value == v1alpha1.OwnerValue) {
			delete(m.Annotations, a.key)
			stripped = append(stripped, a.name)
		}
	}
	return stripped
}

func stripFinalizer(m *v1alpha1.NodeMaintenance) []string {
	i := slices.Index(m.Finalizers, v1alpha1.NodeMaintenanceFinalizer)
	if i < 0 {
		return nil
	}
	m.Finalizers = slices.Delete(m.Finalizers, i, i+1)
	return []string{"finalizer"}
}

func removeConditions[T any, P interface {
	edit.Pointer[T]
	GetConditions() []metav1.Condition
	SetConditions([]metav1.Condition)
}](ctx context.Context, r *run, kind string, objects []T) {
	isOurs := func(c metav1.Condition) bool { return kube.IsOurCondition(c.Type) }
	for _, item := range objects {
		if object := P(&item); slices.ContainsFunc(object.GetConditions(), isOurs) {
			r.do(ctx, describe(kind, object), "remove conditions", func() error {
				return edit.Status(ctx, r.client, object, func(o P) error {
					conditions := o.GetConditions()
					deleteAll(&conditions, isOurs)
					o.SetConditions(conditions)
					return nil
				})
			})
		}
	}
}

// end completes a maintenance, so that a later installation does not take it up again.
func (r *run) end(ctx context.Context, m *v1alpha1.NodeMaintenance) bool {
	if !m.IsActive() {
		return undo(ctx, r, r.client, describe("NodeMaintenance", m), m, stripRecord)
	}
	return r.do(ctx, describe("NodeMaintenance", m), "set stage to Complete", func() error {
		return edit.Object(ctx, r.client, m.DeepCopy(), func(m *v1alpha1.NodeMaintenance) error {
			m.Spec.Stage = v1alpha1.StageComplete
			stripRecord(m)
			return nil
		})
	})
}

func stripRecord(m *v1alpha1.NodeMaintenance) []string {
	return stripAnnotation(m, state.RecordAnnotation)
}

func stripAnnotation(o metav1.Object, key string) []string {
	if _, ok := o.GetAnnotations()[key]; !ok {
		return nil
	}
	delete(o.GetAnnotations(), key)
	return []string{"annotation " + key}
}
