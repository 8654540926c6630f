package evict

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubectl "k8s.io/kubectl/pkg/drain"

	"github.com/capi-drydock/drydock/internal/drain"
)

// verify asks the API server what kubectl drain would still remove, and returns an error if that has a pod
// that the finished plan did not account for. It is also how pods whose DaemonSet is gone are found, which
// spares every other drain a look at each DaemonSet before its first eviction.
func (r *Run) verify(ctx context.Context, state *drain.State) error {
	helper := kubectl.Helper{Ctx: ctx, Client: r.cluster.conn.Client, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true}
	left, errs := helper.GetPodsForDeletion(r.node)
	if len(errs) > 0 {
		return fmt.Errorf("checking that the node is empty: %w", errors.Join(errs...))
	}
	var missed error
	for _, pod := range left.Pods() {
		known := slices.ContainsFunc(state.Pods, func(p *corev1.Pod) bool { return p.UID == pod.UID })
		if isAppsDaemon(&pod) && !drain.IsFinished(&pod) && !r.orphans.Has(pod.UID) {
			r.orphans.Insert(pod.UID)
			known = false
			r.wake()
		}
		if !known && state.Classifier.Classify(&pod).Treatment != drain.Skip {
			missed = fmt.Errorf("pod %s is on the node, and has yet to be seen in its watch", drain.Name(&pod))
		}
	}
	return missed
}

// isAppsDaemon leaves out other projects' DaemonSets, which kubectl looks for in the wrong API group.
func isAppsDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet" && owner.APIVersion == appsv1.SchemeGroupVersion.String()
}
