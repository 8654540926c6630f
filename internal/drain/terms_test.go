package drain_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

func granted(at time.Time, options v1alpha1.DrainOptions) v1alpha1.DrainRequest {
	return v1alpha1.DrainRequest{Kind: v1alpha1.RequestNodeMaintenance, Name: "m", Action: v1alpha1.ActionDrain, StartedAt: new(metav1.NewTime(at)), Drain: options}
}

func TestTermsTakeTheMostCautiousOptions(t *testing.T) {
	g := NewWithT(t)
	waiting := v1alpha1.DrainRequest{Action: v1alpha1.ActionWait, Drain: v1alpha1.DrainOptions{LoadBalancerDelay: "1h"}}
	a := granted(epoch.Add(time.Minute), v1alpha1.DrainOptions{GracePeriod: "10s", Jobs: "Wait", BarePods: "Evict", LoadBalancerDelay: "1m"})
	b := granted(epoch, v1alpha1.DrainOptions{GracePeriod: "1m", BarePods: "Block", SingleReplicas: "Surge", LoadBalancerDelay: "5s"})
	for _, requests := range [][]v1alpha1.DrainRequest{{waiting, a, b}, {b, a, waiting}} {
		terms := drain.NewTerms(requests)
		g.Expect(terms.Options).To(Equal(v1alpha1.DrainOptions{GracePeriod: "1m", Jobs: "Wait", BarePods: "Block", EmptyDirData: "Block", SingleReplicas: "Surge", LoadBalancerDelay: "1m"}))
		g.Expect(terms.StartedAt.Time).To(Equal(epoch))
	}
	unlimited := granted(epoch, v1alpha1.DrainOptions{})
	g.Expect(drain.NewTerms([]v1alpha1.DrainRequest{a, unlimited, b}).Options.GracePeriod).To(BeEmpty())
	g.Expect(drain.NewTerms([]v1alpha1.DrainRequest{unlimited, b}).Options.GracePeriod).To(BeEmpty())
}

func TestOnlyADeletedMachineLosesPodsByDefault(t *testing.T) {
	maintenance := func(loss v1alpha1.LossAction) v1alpha1.DrainRequest {
		return granted(epoch, v1alpha1.DrainOptions{BarePods: loss, EmptyDirData: loss})
	}
	machine := func(loss v1alpha1.LossAction) v1alpha1.DrainRequest {
		r := maintenance(loss)
		r.Kind = v1alpha1.RequestMachine
		return r
	}
	for name, tc := range map[string]struct {
		requests []v1alpha1.DrainRequest
		want     v1alpha1.LossAction
	}{
		"a maintenance":                              {[]v1alpha1.DrainRequest{maintenance("")}, "Block"},
		"a maintenance that says Evict":              {[]v1alpha1.DrainRequest{maintenance("Evict")}, "Evict"},
		"one that says Evict, and one that does not": {[]v1alpha1.DrainRequest{maintenance("Evict"), maintenance("")}, "Block"},
		"a Machine":                                  {[]v1alpha1.DrainRequest{machine("")}, "Evict"},
		"a Machine whose policy says Block":          {[]v1alpha1.DrainRequest{machine("Block")}, "Block"},
		"a Machine during a maintenance":             {[]v1alpha1.DrainRequest{machine(""), maintenance("")}, "Block"},
		"a Machine during one that says Evict":       {[]v1alpha1.DrainRequest{machine(""), maintenance("Evict")}, "Evict"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(drain.NewTerms(tc.requests).Options).To(Equal(v1alpha1.DrainOptions{BarePods: tc.want, EmptyDirData: tc.want}))
		})
	}
}
