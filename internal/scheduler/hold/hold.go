// Package hold decides whether a cluster's upgrades and rollouts may go on, and at which step a held
// cluster that needs a Machine is held instead.
package hold

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// maxQuote is how much of someone's own words a message repeats.
	maxQuote = 120
	// maxMessage leaves room in a condition for what is said around a hold's message.
	maxMessage = 900
)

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
	// Causes has an entry for each maintenance and each policy that holds.
	Causes []v1alpha1.Hold

	// ForMaintenance is whether a maintenance is among the causes.
	ForMaintenance bool
	// ByRule is the part of the hold that policies and people have asked for, or nil.
	ByRule *v1alpha1.Wait
}

// Held reports whether there is a hold.
func (h Hold) Held() bool { return h.Reason != "" }

// Of returns a cluster's hold, before any override.
func Of(f Facts, now time.Time) Hold {
	maintenances, summary := maintenanceCauses(f)
	rules := ruleCauses(f, now)
	h := Hold{Causes: slices.Concat(maintenances, rules), ForMaintenance: len(maintenances) > 0}
	if len(rules) > 0 {
		var messages []string
		for _, cause := range rules {
			messages = append(messages, cause.Message)
		}
		h.ByRule = &v1alpha1.Wait{Reason: rules[0].Reason, Message: join(messages)}
		summary = append(summary, messages...)
	}
	if f.Unobserved != "" {
		message := text.Clip("the cluster is not observed: "+f.Unobserved, maxMessage)
		h.Causes, summary = append(h.Causes, v1alpha1.Hold{Reason: v1alpha1.NotObservedReason, Message: message}), append(summary, message)
	}
	if len(h.Causes) == 0 {
		return Hold{}
	}
	if value, set := f.Cluster.Annotations[v1alpha1.SkipHoldUntilAnnotation]; set {
		if _, err := time.Parse(time.RFC3339, strings.TrimSpace(value)); err != nil {
			summary = append(summary, v1alpha1.SkipHoldUntilAnnotation+quote(value)+" is ignored, because it is no RFC 3339 time")
		}
	}
	h.Reason, h.Message = h.Causes[0].Reason, join(summary)
	return h
}

// With returns the hold with further causes, which policies have asked for.
func (h Hold) With(causes ...v1alpha1.Hold) Hold {
	if len(causes) == 0 {
		return h
	}
	var messages []string
	for _, cause := range causes {
		messages = append(messages, cause.Message)
	}
	byRule := &v1alpha1.Wait{Reason: causes[0].Reason, Message: join(messages)}
	if h.ByRule != nil {
		byRule = &v1alpha1.Wait{Reason: h.ByRule.Reason, Message: join([]string{h.ByRule.Message, byRule.Message})}
	}
	if h.Held() {
		messages = slices.Insert(messages, 0, h.Message)
	}
	h.Causes, h.ByRule = slices.Concat(h.Causes, causes), byRule
	h.Reason, h.Message = h.Causes[0].Reason, join(messages)
	return h
}

// WithOpening adds to a hold's messages when the policies next allow a rollout. Zero means never.
func (h Hold) WithOpening(opening, now time.Time) Hold {
	var suffix string
	switch {
	case !h.Held():
		return h
	case opening.IsZero():
		suffix = "; no opening is in sight: the policies' windows never overlap"
	case opening.After(now):
		suffix = "; the next opening is " + text.Time(opening)
	}
	if h.Message += suffix; h.ByRule != nil {
		h.ByRule = &v1alpha1.Wait{Reason: h.ByRule.Reason, Message: h.ByRule.Message + suffix}
	}
	return h
}

// maintenanceCauses also returns a summary, which names a few of them however many there are.
func maintenanceCauses(f Facts) (causes []v1alpha1.Hold, summary []string) {
	if f.Policies.ProceedsDuringMaintenance() {
		return nil, nil
	}
	var names []string
	for _, a := range f.Active {
		if a.Source != v1alpha1.OwnSource && f.Policies.Ignores(a.Source) {
			continue
		}
		cause := v1alpha1.Hold{Reason: v1alpha1.MaintenanceReason, Source: a.Source, Name: text.Clip(a.Name, 317)}
		if a.Name == "" {
			cause.Message = fmt.Sprintf("maintenance in %s cannot be ruled out%s: mend that, or add it to ignoredSources in the cluster's policies", a.Source, quote(a.Reason))
			summary = append(summary, cause.Message)
		} else {
			names = append(names, Name(a.Source, cause.Name)+quote(a.Reason))
			cause.Message = names[len(names)-1] + " is active"
		}
		causes = append(causes, cause)
	}
	switch {
	case len(names) == 1:
		summary = slices.Insert(summary, 0, names[0]+" is active")
	case len(names) > 1:
		summary = slices.Insert(summary, 0, text.List(names, 3)+" are active")
	}
	return causes, summary
}

func ruleCauses(f Facts, now time.Time) []v1alpha1.Hold {
	var causes []v1alpha1.Hold
	add := func(reason, name, message string, until time.Time) {
		cause := v1alpha1.Hold{Reason: reason, Name: name, Message: text.Clip(message, maxMessage)}
		if !until.IsZero() {
			cause.Until = new(metav1.NewTime(until).Rfc3339Copy())
		}
		causes = append(causes, cause)
	}
	if i := slices.IndexFunc(f.Policies, func(p policy.Policy) bool { return policy.Set{p}.Problem() != "" }); i >= 0 {
		add(v1alpha1.InvalidPolicyReason, f.Policies[i].Name, f.Policies.Problem(), time.Time{})
	}
	for _, p := range f.Policies {
		if freeze, until := (policy.Calendars{p.Calendar}).Freeze(now); freeze != "" {
			add(v1alpha1.FreezeReason, p.Name, freeze, until)
		}
	}
	for _, p := range f.Policies {
		if calendar := (policy.Calendars{p.Calendar}); len(calendar.Closed(now)) > 0 {
			add(v1alpha1.OutsideWindowReason, p.Name, "outside the windows of "+policy.Describe(p.Name), calendar.NextOpening(now))
		}
	}
	if why, held := f.Cluster.Annotations[v1alpha1.HoldAnnotation]; held {
		add(v1alpha1.ManualReason, "", "the Cluster has the annotation "+v1alpha1.HoldAnnotation+quote(why), time.Time{})
	}
	return causes
}

func join(messages []string) string { return text.Clip(strings.Join(messages, "; "), maxMessage) }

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

// Enforced reports whether drydock holds, hooks and taints a cluster that has these policies.
func Enforced(policies policy.Set, hasActiveMaintenance bool) bool {
	return hasActiveMaintenance || len(policies.Enforced()) > 0
}
