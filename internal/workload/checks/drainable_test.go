package checks

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

func TestDrainable(t *testing.T) {
	bare := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "tool"}, Spec: corev1.PodSpec{NodeName: "a"}}
	job := bare.DeepCopy()
	job.Name, job.OwnerReferences = "report", []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Controller: new(true)}}
	for name, tc := range map[string]struct {
		options v1alpha1.DrainOptions
		err     error
		want    OmegaMatcher
	}{
		"a deleted Machine takes its bare pods": {v1alpha1.DrainOptions{}, nil, Equal(passed())},
		"a Job ends by itself":                  {v1alpha1.DrainOptions{Jobs: v1alpha1.JobsWait}, nil, Equal(passed())},
		"a policy keeps bare pods":              {v1alpha1.DrainOptions{BarePods: v1alpha1.LossBlock}, nil, be(isFailed, "by pod shop/tool (BarePod);")},
		"the cluster cannot be read":            {v1alpha1.DrainOptions{}, errors.New("pods is forbidden"), be(isUnknown, "pods is forbidden")},
	} {
		s := newServer(t)
		s.load = func(_ context.Context, _ types.NamespacedName, _ []v1alpha1.DrainOptions, use func(*dryrun.Snapshot)) error {
			if tc.err == nil {
				use(&dryrun.Snapshot{
					Time: now, Nodes: []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}, Pods: []dryrun.Pod{dryrun.NewPod(bare), dryrun.NewPod(job)},
					Policies: policy.Set{policy.ReadRules("p", v1alpha1.MaintenanceRules{Drain: tc.options})},
				})
			}
			return tc.err
		}
		NewWithT(t).Expect(s.evaluate(t, preflight.Check)).To(tc.want, name)
	}
}
