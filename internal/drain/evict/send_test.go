package evict

import (
	"context"
	"errors"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/internal/drain"
)

func TestOutcomeOf(t *testing.T) {
	withCause := func(err *apierrors.StatusError, cause metav1.CauseType) error {
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: cause}}
		return err
	}
	webhook := func(code int32) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: `admission webhook "guard" denied the request`}}
	}
	pods, cause := corev1.Resource("pods"), errors.New("cause")
	for name, tc := range map[string]struct {
		err  error
		want drain.Result
	}{
		"accepted":                {nil, drain.Done},
		"the pod is gone":         {apierrors.NewNotFound(pods, "a"), drain.Outdated},
		"its budget is gone":      {apierrors.NewNotFound(policyv1.Resource("poddisruptionbudgets"), "a"), drain.Failed},
		"another pod of its name": {apierrors.NewConflict(pods, "a", cause), drain.Failed},
		"no room":                 {withCause(apierrors.NewTooManyRequests("", 0), policyv1.DisruptionBudgetCause), drain.NoRoom},
		"a stale budget":          {withCause(apierrors.NewTooManyRequests("", 10), policyv1.DisruptionBudgetCause), drain.NoRoom},
		"throttled":               {apierrors.NewTooManyRequests("", 0), drain.Failed},
		"a webhook's 429":         {webhook(http.StatusTooManyRequests), drain.Denied},
		"a webhook's 500":         {webhook(http.StatusInternalServerError), drain.Denied},
		"a webhook's 400":         {webhook(http.StatusBadRequest), drain.Denied},
		"forbidden":               {apierrors.NewForbidden(pods, "a", cause), drain.Denied},
		"a terminating namespace": {withCause(apierrors.NewForbidden(pods, "a", cause), corev1.NamespaceTerminatingCause), drain.NamespaceTerminating},
		"a webhook that is down":  {apierrors.NewInternalError(cause), drain.Failed},
		"no answer":               {context.DeadlineExceeded, drain.Failed},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(outcomeOf(tc.err).Result).To(Equal(tc.want)) })
	}
}
