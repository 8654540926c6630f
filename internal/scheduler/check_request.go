package scheduler

import (
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// checkRequest is someone's wish to have the checks evaluated now.
type checkRequest struct {
	// id is the value of the Cluster's annotation, and answered the last one that has had its answer.
	id, answered string
	// since is when it was made. It is zero once it has been answered.
	since time.Time
}

func checkRequestOf(in Input) checkRequest {
	r := checkRequest{id: text.Clip(in.Cluster.Annotations[v1alpha1.CheckAnnotation], 64), answered: in.Previous.CheckedFor}
	if r.isOpen() {
		r.since = in.CheckAskedAt
	}
	return r
}

func (r checkRequest) isOpen() bool { return r.id != "" && r.id != r.answered }

// answer returns the status's checkedFor.
func (r checkRequest) answer(all []*check, s *scope) string {
	if r.isOpen() && s.isObserved() && !slices.ContainsFunc(all, func(c *check) bool { return c.result == nil || c.result.At.Before(r.since) }) {
		return r.id
	}
	return r.answered
}

func anyDryRun(maintenances []v1alpha1.NodeMaintenance) bool {
	return slices.ContainsFunc(maintenances, func(m v1alpha1.NodeMaintenance) bool {
		return m.IsDryRun()
	})
}
