// Package hold decides whether a cluster's upgrades and rollouts may go on, and at which step a held
// cluster that needs a Machine is held instead.
package hold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxQuote is how much of someone's own words a message repeats.
const maxQuote = 120

// Facts are what a hold depends on.
type Facts struct {
	Cluster *clusterv1.Cluster
	// Policies all count, whatever their mode.
	Policies policy.Set
	// Active are the active maintenances of every source.
	Active []v1alpha1.ActiveMaintenance
	// Unobserved, if set, is why the rest may be out of date.
	Unobserved string
}

// Hold is why a cluster is held. The zero value means that it is not.
type Hold struct {
	// Reason is that of the first cause.
	Reason string
	// Message names every cause. It has no times, and stays the same while they do.
	Message string
}

// Held reports whether there is a hold.
func (h Hold) Held() bool { return h.Reason != "" }

// Of returns a cluster's hold, before any override.
func Of(f Facts, now time.Time) Hold {
	var reason string
	var causes []string
	add := func(r, cause string) {
		if cause != "" {
			reason, causes = cmp.Or(reason, r), append(causes, cause)
		}
	}
	calendars := f.Policies.Calendars()
	freeze, _ := calendars.Freeze(now)

	add(v1alpha1.MaintenanceReason, maintenance(f))
	add(v1alpha1.InvalidPolicyReason, f.Policies.Problem())
	add(v1alpha1.FreezeReason, freeze)
	if closed := calendars.Closed(now); len(closed) > 0 {
		add(v1alpha1.OutsideWindowReason, "outside the windows of "+text.List(closed, 3))
	}
	if why, held := f.Cluster.Annotations[v1alpha1.HoldAnnotation]; held {
		add(v1alpha1.ManualReason, "the Cluster has the annotation "+v1alpha1.HoldAnnotation+quote(why))
	}
	if f.Unobserved != "" {
		add(v1alpha1.NotObservedReason, "the cluster is not observed: "+f.Unobserved)
	}
	if len(causes) == 0 {
		return Hold{}
	}
	if value, set := f.Cluster.Annotations[v1alpha1.SkipHoldUntilAnnotation]; set {
		if _, err := time.Parse(time.RFC3339, strings.TrimSpace(value)); err != nil {
			causes = append(causes, v1alpha1.SkipHoldUntilAnnotation+quote(value)+" is ignored, because it is no RFC 3339 time")
		}
	}
	return Hold{Reason: reason, Message: text.Clip(strings.Join(causes, "; "), 900)}
}

func maintenance(f Facts) string {
	if f.Policies.ProceedsDuringMaintenance() {
		return ""
	}
	var names, causes []string
	for _, a := range f.Active {
		switch {
		case a.Source != v1alpha1.OwnSource && f.Policies.Ignores(a.Source):
		case a.Name == "":
			causes = append(causes, fmt.Sprintf("maintenance in %s cannot be ruled out%s: mend that, or add it to ignoredSources in the cluster's policies",
				a.Source, quote(a.Reason)))
		default:
			names = append(names, Name(a.Source, a.Name)+quote(a.Reason))
		}
	}
	switch {
	case len(names) == 1:
		causes = slices.Insert(causes, 0, names[0]+" is active")
	case len(names) > 1:
		causes = slices.Insert(causes, 0, text.List(names, 3)+" are active")
	}
	return strings.Join(causes, "; ")
}

// Name names a maintenance of any source in a message.
func Name(source, name string) string {
	if source == v1alpha1.OwnSource {
		return "NodeMaintenance " + name
	}
	return "maintenance " + source + "/" + name
}

func quote(words string) string {
	if words == "" {
		return ""
	}
	return " (" + text.Clip(words, maxQuote) + ")"
}

// Enforced reports whether drydock holds, hooks and taints a cluster that has these policies and this
// many active NodeMaintenances.
func Enforced(policies policy.Set, maintenances int) bool {
	return maintenances > 0 || len(policies.Enforced()) > 0
}
