package machine

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// changes are what it means when each annotation comes and goes. Every Machine gets the hooks, which is no news.
var changes = []struct{ key, added, removed string }{
	{clusterv1.MachineSkipRemediationAnnotation, "Shielded Machine from remediation", "Removed Machine's shield"},
	{state.GroupAnnotation, "Took Machine out of its MachineSet, so that it is replaced while it is held", ""},
	{state.ReplacementAnnotation, "Noted that Machine is to be replaced", "Called off Machine's replacement"},
	{v1alpha1.PreDrainHookAnnotation, "", "Removed pre-drain hook"},
	{v1alpha1.PreTerminateHookAnnotation, "", "Removed pre-terminate hook"},
}

func logAnnotations(ctx context.Context, before, after map[string]string) {
	for _, c := range changes {
		_, had := before[c.key]
		switch _, has := after[c.key]; {
		case has && !had && c.added != "":
			ctrl.LoggerFrom(ctx).Info(c.added)
		case had && !has && c.removed != "":
			ctrl.LoggerFrom(ctx).Info(c.removed)
		}
	}
}

// logDeletion logs what a deleting Machine waits for or why it goes, if that has changed.
func logDeletion(ctx context.Context, before, after []metav1.Condition) {
	was, is := meta.FindStatusCondition(before, v1alpha1.CAPIDrainedCondition), meta.FindStatusCondition(after, v1alpha1.CAPIDrainedCondition)
	if is != nil && (was == nil || was.Reason != is.Reason) {
		ctrl.LoggerFrom(ctx).Info("Machine's deletion changed state", "reason", is.Reason, "message", is.Message)
	}
}
