package state

import (
	"cmp"
	"slices"
)

// maxBaseline is how many workloads a Baseline names.
const maxBaseline = 500

// Workload is a Deployment, StatefulSet or other controller of pods.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Unavailable is how many of its replicas were not available.
	Unavailable int32 `json:"unavailable,omitempty"`
}

// Baseline is how available some workloads were before their pods were moved.
type Baseline struct {
	Workloads []Workload `json:"workloads,omitempty"`
	// All is set where there were too many to name. Those that are not named then count as moved too, and as
	// having been whole.
	All bool `json:"all,omitempty"`
}

// Merge returns the workloads of both. Each has the better of its two figures, so that a step which has done
// harm does not lower the bar for the next.
func (b Baseline) Merge(other Baseline) Baseline {
	byName := func(x, y Workload) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Kind, y.Kind))
	}
	all := slices.Concat(b.Workloads, other.Workloads)
	slices.SortFunc(all, func(x, y Workload) int { return cmp.Or(byName(x, y), cmp.Compare(x.Unavailable, y.Unavailable)) })
	merged := Baseline{Workloads: slices.CompactFunc(all, func(x, y Workload) bool { return byName(x, y) == 0 }), All: b.All || other.All}
	if len(merged.Workloads) > maxBaseline {
		degraded := slices.DeleteFunc(merged.Workloads, func(w Workload) bool { return w.Unavailable == 0 })
		merged = Baseline{Workloads: degraded[:min(len(degraded), maxBaseline)], All: true}
	}
	return merged
}
