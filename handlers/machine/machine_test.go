package machine

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/state"
)

func TestWantedAnnotations(t *testing.T) {
	type set = map[string]string
	const (
		preDrain, preTerminate = v1alpha1.PreDrainHookAnnotation, v1alpha1.PreTerminateHookAnnotation
		shield, ours           = clusterv1.MachineSkipRemediationAnnotation, v1alpha1.OwnerValue
		theirHook              = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/theirs"
	)
	both := lifecycle.Hooks{PreDrain: true, PreTerminate: true}
	for name, tc := range map[string]struct {
		have, want set
		desired    desired.Machine
		deleting   bool
	}{
		"hooks and shield":            {desired: desired.Machine{Hooks: both, Shield: true}, want: set{preDrain: ours, preTerminate: ours, shield: ours}},
		"no new hook once deleting":   {desired: desired.Machine{Hooks: both}, deleting: true, have: set{preTerminate: ours}, want: set{preTerminate: ours}},
		"only ours goes":              {have: set{preDrain: ours, shield: ours, theirHook: "x"}, want: set{theirHook: "x"}},
		"a user's shield is not ours": {desired: desired.Machine{Shield: true}, have: set{shield: ""}, want: set{shield: ""}},
		"and stays":                   {have: set{shield: "true"}, want: set{shield: "true"}},
		"a Machine that leaves its group blocks clusterctl move": {
			desired: desired.Machine{Detach: &state.Group{}}, deleting: true, want: set{"clusterctl.cluster.x-k8s.io/block-move": ours},
		},
		"a timeout skips the drain, and not the wait for volumes": {
			desired: desired.Machine{SkipDrain: true}, deleting: true, want: set{clusterv1.ExcludeNodeDrainingAnnotation: ours},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Annotations: tc.have}}
			if tc.deleting {
				m.DeletionTimestamp = new(metav1.Now())
			}
			NewWithT(t).Expect(wantedAnnotations(m, tc.desired)).To(Equal(tc.want))
		})
	}
}
