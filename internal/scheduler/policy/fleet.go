package policy

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Reaching returns the policies that may select a namespace's clusters: its own, and those of the fleet's
// namespace that select it. They may share memory with a cache, and must not be changed.
func Reaching(ctx context.Context, c client.Reader, namespace, fleetNamespace string) ([]v1alpha1.MaintenancePolicy, error) {
	visible, err := Visible(ctx, c, namespace, fleetNamespace)
	if err != nil {
		return nil, err
	}
	return KeepReaching(ctx, c, visible, namespace, fleetNamespace)
}

// Visible returns the policies of a namespace and of the fleet's. Only those can select its clusters, or wait for them.
func Visible(ctx context.Context, c client.Reader, namespace, fleetNamespace string) ([]v1alpha1.MaintenancePolicy, error) {
	var own, fleet v1alpha1.MaintenancePolicyList
	if err := c.List(ctx, &own, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil || fleetNamespace == "" || fleetNamespace == namespace {
		return own.Items, err
	}
	if err := c.List(ctx, &fleet, client.InNamespace(fleetNamespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the fleet's policies: %w", err)
	}
	return slices.Concat(own.Items, fleet.Items), nil
}

// KeepReaching deletes from visible policies those that do not reach a namespace.
func KeepReaching(ctx context.Context, c client.Reader, visible []v1alpha1.MaintenancePolicy, namespace, fleetNamespace string) ([]v1alpha1.MaintenancePolicy, error) {
	if fleetNamespace == "" {
		return visible, nil
	}
	var ns corev1.Namespace
	if err := c.Get(ctx, client.ObjectKey{Name: namespace}, &ns, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("reading the labels of namespace %s: %w", namespace, err)
	}
	return slices.DeleteFunc(visible, func(p v1alpha1.MaintenancePolicy) bool { return !Reaches(&p, namespace, ns.Labels, fleetNamespace) }), nil
}

// Reaches reports whether a policy may select clusters in a namespace with the given labels.
func Reaches(p *v1alpha1.MaintenancePolicy, namespace string, namespaceLabels labels.Set, fleetNamespace string) bool {
	if !IsFleetWide(p, fleetNamespace) {
		return p.Namespace == namespace
	}
	return mayMatch(p.Spec.NamespaceSelector, namespaceLabels)
}

// IsFleetWide reports whether a policy has a namespaceSelector that is honoured.
func IsFleetWide(p *v1alpha1.MaintenancePolicy, fleetNamespace string) bool {
	return p.Spec.NamespaceSelector != nil && p.Namespace == fleetNamespace
}
