package policy

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxListed is how many clusters a policy's status names.
const maxListed = 1000

// Status returns what a policy amounts to among the clusters of its namespace, and when time alone
// changes that. It is the same in every shard.
func Status(p *v1alpha1.MaintenancePolicy, clusters []clusterv1.Cluster, now time.Time) (s v1alpha1.MaintenancePolicyStatus, next time.Time) {
	for i := range clusters {
		if Selects(p, &clusters[i]) {
			s.Clusters = append(s.Clusters, clusters[i].Name)
			s.ClusterCount++
		}
	}
	slices.Sort(s.Clusters)
	s.Clusters = s.Clusters[:min(len(s.Clusters), maxListed)]

	policy := Read(p)
	if len(policy.Problems) > 0 {
		s.Conditions = []metav1.Condition{
			kube.Condition(v1alpha1.ValidCondition, false, v1alpha1.InvalidPolicyReason, "spec."+strings.Join(policy.Problems, "; spec.")),
			kube.Condition(v1alpha1.OpenCondition, false, v1alpha1.InvalidPolicyReason, "upgrades and rollouts are held until the policy is valid"),
		}
		return s, time.Time{}
	}

	calendars := Calendars{policy.Calendar}
	open := kube.Condition(v1alpha1.OpenCondition, true, v1alpha1.OpenReason, "")
	if opening := calendars.NextOpening(now); !opening.Equal(now) {
		reason, message := v1alpha1.OutsideWindowReason, "no window is open"
		if freeze, _ := calendars.Freeze(now); freeze != "" {
			reason, message = v1alpha1.FreezeReason, freeze
		}
		if !opening.IsZero() {
			s.NextOpening = new(metav1.NewTime(opening).Rfc3339Copy())
			message += "; the next opening is " + text.Time(opening)
		}
		open = kube.Condition(v1alpha1.OpenCondition, false, reason, message)
	}
	s.Conditions = []metav1.Condition{kube.Condition(v1alpha1.ValidCondition, true, v1alpha1.ValidReason, ""), open}
	return s, calendars.NextChange(now)
}
