// Package registration finds out whether Cluster API asks drydock before it upgrades the clusters of a
// namespace. It reads what Cluster API itself goes by, the ExtensionConfigs and the namespace's labels,
// so the answer is the same whichever installation of drydock asks.
package registration

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
)

// The name and label of drydock's ExtensionConfig, which tell it from others before it has any handlers.
const (
	nameLabel = "app.kubernetes.io/name"
	name      = "drydock"
)

// The names under which drydock registers its upgrade handlers. They are part of its routes.
const (
	ClusterHandler      = "drydock-before-cluster-upgrade"
	ControlPlaneHandler = "drydock-before-control-plane-upgrade"
	WorkersHandler      = "drydock-before-workers-upgrade"
)

var upgradeHandlers = []string{ClusterHandler, ControlPlaneHandler, WorkersHandler}

// judge returns HooksRegistered for a namespace, and the ExtensionConfig that makes it true, if any.
func judge(configs []runtimev1.ExtensionConfig, namespace *metav1.ObjectMeta) (metav1.Condition, *runtimev1.ExtensionConfig) {
	configs = slices.DeleteFunc(slices.Clone(configs), func(c runtimev1.ExtensionConfig) bool {
		return !c.DeletionTimestamp.IsZero() || !IsOurs(&c)
	})
	if len(configs) == 0 {
		return notRegistered(), nil
	}
	slices.SortFunc(configs, func(a, b runtimev1.ExtensionConfig) int { return strings.Compare(a.Name, b.Name) })

	var selecting []runtimev1.ExtensionConfig
	for _, c := range configs {
		if selects(&c, namespace.Labels) {
			selecting = append(selecting, c)
		}
	}
	if len(selecting) == 0 && namespace.Labels[v1alpha1.EnabledLabel] == "false" {
		return notHeld(v1alpha1.NamespaceNotSelectedReason, "namespace %s has opted out; to undo that: kubectl label namespace %s %s-",
			namespace.Name, namespace.Name, v1alpha1.EnabledLabel), nil
	}
	if len(selecting) == 0 {
		return notHeld(v1alpha1.NamespaceNotSelectedReason,
			"ExtensionConfig %s does not select namespace %s; give the namespace labels that match %s",
			configs[0].Name, namespace.Name, metav1.FormatLabelSelector(configs[0].Spec.NamespaceSelector)), nil
	}
	for _, c := range selecting {
		if whyUndiscovered(&c) == "" {
			return kube.Condition(v1alpha1.HooksRegisteredCondition, true, v1alpha1.RegisteredReason, ""), &c
		}
	}
	return notHeld(v1alpha1.NotDiscoveredReason, "ExtensionConfig %s %s", selecting[0].Name, whyUndiscovered(&selecting[0])), nil
}

// IsOurs reports whether an ExtensionConfig registers drydock. One that was never discovered has no handlers to go by.
func IsOurs(c *runtimev1.ExtensionConfig) bool {
	return c.Name == name || c.Labels[nameLabel] == name ||
		slices.ContainsFunc(c.Status.Handlers, func(h runtimev1.ExtensionHandler) bool { return IsOurHandler(h.Name) })
}

// IsOurHandler reports whether a handler is drydock's, in whichever version.
func IsOurHandler(handler string) bool {
	return strings.HasPrefix(handler, name+"-")
}

func hasUpgradeHandlers(c *runtimev1.ExtensionConfig) bool {
	for _, handler := range upgradeHandlers {
		if !slices.ContainsFunc(c.Status.Handlers, func(h runtimev1.ExtensionHandler) bool { return h.Name == handler+"."+c.Name }) {
			return false
		}
	}
	return true
}

// selects takes a missing selector as Cluster API's webhook defaults it: every namespace.
func selects(c *runtimev1.ExtensionConfig, namespaceLabels labels.Set) bool {
	if c.Spec.NamespaceSelector == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(c.Spec.NamespaceSelector)
	return err == nil && selector.Matches(namespaceLabels)
}

// whyUndiscovered returns what keeps an ExtensionConfig from being in force, or "".
func whyUndiscovered(c *runtimev1.ExtensionConfig) string {
	discovered := meta.FindStatusCondition(c.Status.Conditions, runtimev1.ExtensionConfigDiscoveredCondition)
	// An unpaused one lags only for a moment, as at every renewal of its CA, which is not worth a report.
	paused := meta.IsStatusConditionTrue(c.Status.Conditions, clusterv1.PausedCondition)
	switch {
	case paused && (discovered == nil || discovered.ObservedGeneration != c.Generation):
		return "is paused, so Cluster API has not read it; remove its annotation " + clusterv1.PausedAnnotation
	case discovered == nil:
		return "has not been discovered; check that Cluster API runs with the feature gate RuntimeSDK, and that drydock's certificate is issued"
	case discovered.Status != metav1.ConditionTrue:
		// Its message is left out: it names ports and times, and would be rewritten at every retry.
		return "fails discovery; its Discovered condition says why"
	case !hasUpgradeHandlers(c):
		return "lists none or only some of drydock's upgrade handlers; check that its clientConfig leads to drydock"
	}
	return ""
}

func notRegistered() metav1.Condition {
	return notHeld(v1alpha1.NotRegisteredReason,
		"no ExtensionConfig leads to drydock; run Cluster API with the feature gate RuntimeSDK (EXP_RUNTIME_SDK=true), then apply drydock's ExtensionConfig")
}

func runtimeSDKDisabled() metav1.Condition {
	return notHeld(v1alpha1.RuntimeSDKDisabledReason,
		"Cluster API runs without the feature gate RuntimeSDK and calls no extension; turn it on (EXP_RUNTIME_SDK=true)")
}

func notHeld(reason, format string, args ...any) metav1.Condition {
	return kube.Condition(v1alpha1.HooksRegisteredCondition, false, reason, "upgrades are not being held: "+fmt.Sprintf(format, args...))
}
