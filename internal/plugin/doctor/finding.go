package doctor

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Result is how one look at an installation or a cluster came out.
type Result string

// The Results.
const (
	OK Result = "OK"
	// Warning is something that drydock does not protect, or that may be meant.
	Warning Result = "Warning"
	// Fault is something that keeps drydock from doing what it has been asked to.
	Fault Result = "Fault"
	// Skipped is something that could not be looked at.
	Skipped Result = "Skipped"
)

// Topic is what a Finding is about.
type Topic string

// The Topics.
const (
	Manager      Topic = "Manager"
	Discovery    Topic = "Discovery"
	Policies     Topic = "Policies"
	Connection   Topic = "Connection"
	ControlPlane Topic = "ControlPlane"
	Hooks        Topic = "Hooks"
	Autoscaler   Topic = "Autoscaler"
	Drains       Topic = "Drains"
)

// Finding is the outcome of one look.
type Finding struct {
	// Namespace and Cluster are empty for what concerns them all.
	Namespace string `json:"namespace,omitempty"`
	Cluster   string `json:"cluster,omitempty"`
	Topic     Topic  `json:"topic"`
	Result    Result `json:"result"`
	Message   string `json:"message"`
	// Cure is what would clear it, or what it takes to look.
	Cure string `json:"cure,omitempty"`
}

// Report is all that a Doctor has found.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Count returns how many findings have a result.
func (r Report) Count(result Result) (n int) {
	for _, f := range r.Findings {
		if f.Result == result {
			n++
		}
	}
	return n
}

func (t Topic) finding(result Result, format string, args ...any) Finding {
	return Finding{Topic: t, Result: result, Message: fmt.Sprintf(format, args...)}
}

// skipped tells that something could not be looked at. right is what the user needs for that.
func (t Topic) skipped(err error, right string) Finding {
	if apierrors.IsForbidden(err) {
		return t.finding(Skipped, "the right to %s is missing", right).cure("run doctor as a user who has it")
	}
	return t.finding(Skipped, "cannot %s: %v", right, err)
}

func (f Finding) cure(format string, args ...any) Finding {
	f.Cure = fmt.Sprintf(format, args...)
	return f
}
