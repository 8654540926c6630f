package hold

import (
	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// CheckName names a policy's check in a message.
func CheckName(policyName, check string) string {
	return "check " + check + " of " + policy.Describe(policyName)
}

// ForCheck returns the hold for a check whose result is no pass.
func ForCheck(policyName, check string, result v1alpha1.CheckResult, message string) v1alpha1.Hold {
	reason, verb := v1alpha1.CheckFailedReason, " fails"
	if result != v1alpha1.CheckFailed {
		reason, verb = v1alpha1.CheckUnknownReason, " cannot be evaluated"
	}
	return v1alpha1.Hold{Reason: reason, Name: policyName, Check: check, Message: text.Clip(text.WithDetail(CheckName(policyName, check)+verb, message), 900)}
}
