// Package checks evaluates the policies' checks against a workload cluster, in the background and only while
// someone waits for them. It decides nothing: the scheduler does, from its results.
package checks

import (
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// Check is one check of one policy.
type Check struct {
	// Policy is the policy's name as the cluster's status lists it.
	Policy string
	v1alpha1.Check
}

// Order is what is wanted to be known of a cluster. One without Checks asks for nothing.
type Order struct {
	Checks []Check
	// Moved are the workloads that steps have moved and that a workloads check looks at.
	Moved state.Baseline
	// Next are the nodes that are about to go. Their baselines are taken if Checks has a workloads check.
	Next []string
	// Renew, if set, has every check evaluated as soon as that time has come, unless it has been since then.
	Renew time.Time
}

// Report is what has been found out for a cluster's orders.
type Report struct {
	// Results has an entry for each check of the order that has been evaluated as it stands now.
	Results []Result
	// Baselines has an entry for each of the order's Next nodes whose baseline is only a few seconds old.
	Baselines map[string]state.Baseline
}

// Result is the latest outcome of a check.
type Result struct {
	// Check is the check that was evaluated. Its policy may have been edited since.
	Check   Check
	Result  v1alpha1.CheckResult
	Message string
	// At is when the latest evaluation began: all that it has seen was true at that time or later.
	At time.Time
	// Since is when the first evaluation began that has had this Result, with no other between.
	Since time.Time
}
