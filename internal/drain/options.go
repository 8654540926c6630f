package drain

import (
	"cmp"
	"slices"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// WithDefaults fills in what happens to pods that cannot come back. A planned drain keeps them, as kubectl
// drain does. A deleted Machine takes them with it whatever drydock does, so its drain evicts them, as
// Cluster API's does.
func WithDefaults(o v1alpha1.DrainOptions, forMachine bool) v1alpha1.DrainOptions {
	loss := v1alpha1.LossBlock
	if forMachine {
		loss = v1alpha1.LossEvict
	}
	o.BarePods, o.EmptyDirData = cmp.Or(o.BarePods, loss), cmp.Or(o.EmptyDirData, loss)
	return o
}

// MoreCautious merges two sets of options, field by field. One that leaves a field unset has no opinion on it.
func MoreCautious(a, b v1alpha1.DrainOptions) v1alpha1.DrainOptions {
	return v1alpha1.DrainOptions{
		Timeout:           longerTimeout(a.Timeout, b.Timeout),
		OnTimeout:         first(a.OnTimeout, b.OnTimeout, v1alpha1.TimeoutWait, v1alpha1.TimeoutGiveUp, v1alpha1.TimeoutForce),
		GracePeriod:       longer(a.GracePeriod, b.GracePeriod),
		Jobs:              first(a.Jobs, b.Jobs, v1alpha1.JobsWait, v1alpha1.JobsEvict),
		BarePods:          first(a.BarePods, b.BarePods, v1alpha1.LossBlock, v1alpha1.LossEvict),
		EmptyDirData:      first(a.EmptyDirData, b.EmptyDirData, v1alpha1.LossBlock, v1alpha1.LossEvict),
		SingleReplicas:    first(a.SingleReplicas, b.SingleReplicas, v1alpha1.SingleReplicasSurge, v1alpha1.SingleReplicasEvict),
		LoadBalancerDelay: longer(a.LoadBalancerDelay, b.LoadBalancerDelay),
		MaxDelay:          longer(a.MaxDelay, b.MaxDelay),
	}
}

// first returns the first value of order that is a or b, or the zero value.
func first[T comparable](a, b T, order ...T) (value T) {
	if i := slices.IndexFunc(order, func(v T) bool { return v == a || v == b }); i >= 0 {
		return order[i]
	}
	return value
}

func longer(a, b v1alpha1.Duration) v1alpha1.Duration {
	x, isSet := a.Value()
	if y, _ := b.Value(); !isSet || y > x {
		return b
	}
	return a
}

// longerTimeout is longer, where 0s stands for no timeout and so is the longest.
func longerTimeout(a, b v1alpha1.Duration) v1alpha1.Duration {
	for _, d := range []v1alpha1.Duration{a, b} {
		if value, isSet := d.Value(); isSet && value == 0 {
			return d
		}
	}
	return longer(a, b)
}
