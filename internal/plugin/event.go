package plugin

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/reference"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/text"
)

// record leaves an Event of what a person has done. drydock sees only the annotation, and cannot tell who set it.
// The deed is done, so a failure is only a warning.
func (s *session) record(ctx context.Context, object client.Object, reason, action, note string) {
	const reporter, maxNote, maxUser = "kubectl-drydock", 760, 253
	note = text.Clip(note, maxNote)
	if self := (&authenticationv1.SelfSubjectReview{}); s.client.Create(ctx, self) == nil {
		note += " (by " + text.Clip(self.Status.UserInfo.Username, maxUser) + ")"
	}
	regarding, err := reference.GetReference(s.client.Scheme(), object)
	if err == nil {
		err = s.client.Create(ctx, &eventsv1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), GenerateName: object.GetName() + "-"},
			EventTime:  metav1.NowMicro(), ReportingController: reporter, ReportingInstance: reporter,
			Regarding: *regarding, Type: corev1.EventTypeNormal, Reason: reason, Action: action, Note: note,
		})
	}
	if err != nil {
		s.warnf("could not leave an Event of that: %v", err)
	}
}
