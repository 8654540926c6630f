package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// maxListed is how many clusters a policy's status names.
	maxListed = 1000
	// listedOpenings is how many openings of each window it shows.
	listedOpenings = 3
)

// Status returns what a policy amounts to among the clusters that it reaches, and when time alone
// changes that. It is the same in every shard.
func Status(p *v1alpha1.MaintenancePolicy, clusters []clusterv1.Cluster, now time.Time) (s v1alpha1.MaintenancePolicyStatus, next time.Time) {
	for i := range clusters {
		if Selects(p, &clusters[i]) {
			s.Clusters = append(s.Clusters, NameFor(&clusters[i], p.Namespace))
			s.ClusterCount++
		}
	}
	slices.Sort(s.Clusters)
	s.Clusters = s.Clusters[:min(len(s.Clusters), maxListed)]

	policy := Read(p)
	calendars := Calendars{policy.Calendar}
	s.Warnings, next = warnings(policy.Calendar, s.ClusterCount, now), calendars.NextChange(now)
	for _, w := range policy.Calendar.windows {
		s.Windows, next = append(s.Windows, w.status(now)), instant.Earlier(next, w.after(now))
	}
	if len(policy.Problems) > 0 {
		s.Conditions = []metav1.Condition{
			kube.Condition(v1alpha1.ValidCondition, false, v1alpha1.InvalidPolicyReason, "spec."+strings.Join(policy.Problems, "; spec.")),
			kube.Condition(v1alpha1.OpenCondition, false, v1alpha1.InvalidPolicyReason, "upgrades and rollouts are held until the policy is valid"),
		}
		return s, next
	}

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
	return s, next
}

func (w window) status(now time.Time) v1alpha1.WindowStatus {
	s := v1alpha1.WindowStatus{Schedule: w.line, TimeZone: w.schedule.Location.String()}
	for t := w.after(now); t.Before(never) && len(s.NextOpenings) < listedOpenings; t = w.after(t) {
		s.NextOpenings = append(s.NextOpenings, metav1.NewTime(t))
	}
	return s
}

// warnings returns the parts of a policy that have no effect, which is often a slip of the pen.
func warnings(c Calendar, clusters int32, now time.Time) (found []v1alpha1.PolicyWarning) {
	if clusters == 0 {
		found = append(found, v1alpha1.PolicyWarning{
			Reason:  v1alpha1.NoClusterSelectedReason,
			Message: "the policy selects no Cluster, so it holds nothing; compare its namespace and selectors with: kubectl get clusters -A --show-labels",
		})
	}
	var over []string
	for _, f := range c.freezes {
		if !f.until.After(now) {
			over = append(over, fmt.Sprintf("spec.freezes[%d] ended at %s", f.index, text.Time(f.until)))
		}
	}
	if len(over) > 0 {
		found = append(found, v1alpha1.PolicyWarning{Reason: v1alpha1.FreezeOverReason, Message: text.List(over, 5) + "; correct the dates, or remove it"})
	}
	return found
}
