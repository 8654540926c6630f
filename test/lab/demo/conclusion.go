package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// conclude reports what the lab saw on the workload cluster, not what drydock says of itself.
func (d *demo) conclude(context.Context) error {
	evictions, violations := len(d.recorder.Evictions()), d.recorder.Violations()
	upgradeEvictions := evictions - d.maintenanceEvictions
	tainted := d.recorder.EverTainted(v1alpha1.OutdatedTaint)
	byOthers := 0
	for _, r := range d.cluster.Proxy.Requests(proxy.Match{Subresource: "eviction"}) {
		if r.Status == http.StatusCreated && !strings.HasPrefix(r.UserAgent, "drydock") {
			byOthers++
		}
	}

	d.quote(fmt.Sprintf(`maintenance:                     %d evictions for the %d pods of zone-b
upgrade:                         %d evictions for %d pods, %.2f per pod
PodDisruptionBudget violations:  %d
evictions not made by drydock:   %d
old nodes tainted as outdated:   %d of %d
upgrade began:                   %.0f s after the maintenance ended`,
		d.maintenanceEvictions, pods/2, upgradeEvictions, pods, float64(upgradeEvictions)/pods,
		len(violations), byOthers, len(tainted), len(d.oldNodes), d.releasedAfter.Seconds()))

	var untrue []error
	for _, violation := range violations {
		untrue = append(untrue, errors.New(violation))
	}
	if upgradeEvictions < pods || len(d.recorder.Removals("web", "queue", "db")) != evictions {
		untrue = append(untrue, errors.New("some pods went without an eviction, or a DaemonSet's pod was evicted"))
	}
	if byOthers > 0 {
		untrue = append(untrue, errors.New("pods were left for Cluster API's own drain"))
	}
	if !slices.Equal(tainted, d.oldNodes) {
		untrue = append(untrue, fmt.Errorf("the old nodes were %v, and %v were tainted as outdated", d.oldNodes, tainted))
	}
	return errors.Join(untrue...)
}
