package evict

import (
	"context"
	"errors"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/capi-drydock/drydock/internal/drain"
)

// send waits for the step's turn under the rate limit. Once sent, a step outlives its run: cutting the call
// would not stop the server, only hide whether it acted.
func (r *Run) send(step drain.Step, req Request) drain.Outcome {
	if r.cluster.limiter.Wait(r.ctx) != nil || !req.Stands() {
		return drain.Outcome{Result: drain.Withdrawn}
	}
	ctx, cancel := context.WithTimeout(r.cluster.conn.Context(), callTimeout)
	defer cancel()

	var outcome drain.Outcome
	switch client := r.cluster.conn.Client; step.Op {
	case drain.OpEvict, drain.OpForce:
		outcome = outcomeOf(remove(ctx, client.CoreV1().RESTClient(), step))
		countRemoval(step.Op, outcome.Result)
		if outcome.Result == drain.Done {
			req.Removed(step)
		}
		if outcome.Result == drain.Done && !drain.IsFinished(step.Pod) {
			r.cluster.notify(req.Log, drain.RemovalNotice(step))
		}
	case drain.OpShorten:
		outcome = outcomeOf(remove(ctx, client.CoreV1().RESTClient(), step))
	case drain.OpSurge:
		outcome = surge(ctx, r.cluster.conn, step)
	case drain.OpRestore:
		outcome = outcomeOf(restore(ctx, client, step.Pod))
	}
	if note, ok := noteOn(step, outcome); ok {
		req.Tell(note)
	} else if outcome.Result == drain.Done {
		req.Log.Info("Evicted pod", "Pod", klog.KObj(step.Pod))
	}
	return outcome
}

// remove evicts or deletes exactly the pod that was seen, never a later one of its name.
func remove(ctx context.Context, client rest.Interface, step drain.Step) error {
	pod := step.Pod
	options := &metav1.DeleteOptions{GracePeriodSeconds: step.Grace, Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	request := client.Delete().Body(options)
	if step.Op != drain.OpForce {
		request = client.Post().SubResource("eviction").
			Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options})
	}
	// Evictions have a rate limit and retries of their own. client-go would sleep for ten seconds on the
	// hint that comes with a stale budget.
	return request.Namespace(pod.Namespace).Resource("pods").Name(pod.Name).Throttle(nil).MaxRetries(0).Do(ctx).Error()
}

// errOutdated means that a pod is not what it was seen to be.
var errOutdated = errors.New("the pod has changed")

func outcomeOf(err error) drain.Outcome {
	if err == nil {
		return drain.Outcome{Result: drain.Done}
	}
	outcome := drain.Outcome{Result: drain.Failed, Message: err.Error()}
	var status *apierrors.StatusError
	if errors.Is(err, errOutdated) {
		outcome.Result = drain.Outdated
	}
	if !errors.As(err, &status) {
		return outcome
	}
	switch details, code := status.ErrStatus.Details, status.ErrStatus.Code; {
	case code == http.StatusNotFound && details != nil && details.Kind == "pods":
		outcome.Result = drain.Outdated
	case apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause):
		outcome.Result = drain.NoRoom
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		outcome.Result = drain.NamespaceTerminating
	case strings.HasPrefix(status.ErrStatus.Message, "admission webhook"):
		// A webhook denies with any code it likes: KubeVirt's with 429, Strimzi's with 500.
		outcome.Result = drain.Denied
	case code == http.StatusTooManyRequests:
		// The server, or a proxy before it, is shedding load.
	case code == http.StatusConflict || code == http.StatusNotFound || code == http.StatusUnauthorized || code == http.StatusRequestTimeout:
	case code >= http.StatusBadRequest && code < http.StatusInternalServerError:
		outcome.Result = drain.Denied
	}
	return outcome
}
