package policy

import (
	"cmp"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

// DrainOptions returns a request's options, with each unset field filled in by the most cautious of
// the policies that set it. What is still unset has its default.
func (s Set) DrainOptions(request v1alpha1.DrainOptions) v1alpha1.DrainOptions {
	var o v1alpha1.DrainOptions
	for _, p := range s {
		o = drain.MoreCautious(o, p.Rules.Drain)
	}
	return v1alpha1.DrainOptions{
		Timeout:           cmp.Or(request.Timeout, o.Timeout),
		OnTimeout:         cmp.Or(request.OnTimeout, o.OnTimeout),
		GracePeriod:       cmp.Or(request.GracePeriod, o.GracePeriod),
		Jobs:              cmp.Or(request.Jobs, o.Jobs),
		BarePods:          cmp.Or(request.BarePods, o.BarePods),
		EmptyDirData:      cmp.Or(request.EmptyDirData, o.EmptyDirData),
		SingleReplicas:    cmp.Or(request.SingleReplicas, o.SingleReplicas),
		LoadBalancerDelay: cmp.Or(request.LoadBalancerDelay, o.LoadBalancerDelay),
		MaxDelay:          cmp.Or(request.MaxDelay, o.MaxDelay),
	}
}
