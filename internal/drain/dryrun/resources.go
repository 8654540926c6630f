package dryrun

import corev1 "k8s.io/api/core/v1"

// resources are a pod's requests, or the room on a node. Comparing Quantities would be too slow for every
// pair of the two.
type resources struct {
	milliCPU, memory, pods int64
	other                  map[corev1.ResourceName]int64
}

func newResources(list corev1.ResourceList) resources {
	var r resources
	for name, quantity := range list {
		switch name {
		case corev1.ResourceCPU:
			r.milliCPU = quantity.MilliValue()
		case corev1.ResourceMemory:
			r.memory = quantity.Value()
		case corev1.ResourcePods:
			r.pods = quantity.Value()
		default:
			if r.other == nil {
				r.other = map[corev1.ResourceName]int64{}
			}
			r.other[name] = quantity.Value()
		}
	}
	return r
}

// add adds n times the requests.
func (r *resources) add(n int64, requests *resources) {
	r.milliCPU += n * requests.milliCPU
	r.memory += n * requests.memory
	r.pods += n * requests.pods
	for name, amount := range requests.other {
		if _, has := r.other[name]; has {
			r.other[name] += n * amount
		}
	}
}

// lacks reports whether r is too little for the requests. Asking for none of something always fits.
func (r *resources) lacks(requests *resources) bool {
	if requests.pods > r.pods || requests.milliCPU > max(r.milliCPU, 0) || requests.memory > max(r.memory, 0) {
		return true
	}
	for name, amount := range requests.other {
		if amount > max(r.other[name], 0) {
			return true
		}
	}
	return false
}
