package policy

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// OverriddenUntil returns when an object's drydock.dev/skip-hold-until ends, and whether that is after now.
func OverriddenUntil(object metav1.Object, now time.Time) (time.Time, bool) {
	until, err := time.Parse(time.RFC3339, strings.TrimSpace(object.GetAnnotations()[v1alpha1.SkipHoldUntilAnnotation]))
	return until, err == nil && until.After(now)
}
