package wave

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// maxListed is how many earlier clusters a policy's status names.
const maxListed = 1000

// Describe adds to a policy's status its wave, and what is wrong with its place in the fleet. The
// directory is that of these objects.
func (o Objects) Describe(d *Directory, p *v1alpha1.MaintenancePolicy, status *v1alpha1.MaintenancePolicyStatus) {
	invalid := func(reason, message string) {
		if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ValidCondition) {
			*meta.FindStatusCondition(status.Conditions, v1alpha1.ValidCondition) = kube.Condition(v1alpha1.ValidCondition, false, reason, message)
		}
	}
	if p.Spec.NamespaceSelector != nil && !policy.IsFleetWide(p, o.Shard.FleetNamespace) {
		invalid(v1alpha1.NotFleetNamespaceReason,
			"spec.namespaceSelector is ignored, and the policy applies to its own namespace only: that is not the one that drydock's --fleet-namespace names")
	}
	if p.Spec.Rollout.After == nil {
		return
	}
	r := d.Rule(p)
	if r == nil {
		return
	}
	status.Wave = r.Wave
	for _, earlier := range r.Earlier[:min(len(r.Earlier), maxListed)] {
		name := policy.NameFor(&metav1.ObjectMeta{Namespace: earlier.Namespace, Name: earlier.Name}, p.Namespace)
		status.EarlierClusters = append(status.EarlierClusters, name)
	}
	if r.Problem != "" {
		invalid(v1alpha1.InvalidWaveReason, "spec.rollout.after "+r.Problem+". Upgrades and rollouts are held")
	}
}
