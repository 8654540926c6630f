package registration

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

type config = runtimev1.ExtensionConfig

// discovered returns an ExtensionConfig that is in force for the namespaces of a team.
func discovered(name, team string, edits ...func(*config)) config {
	c := config{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 1}}
	c.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": team}}
	c.Status.Conditions = []metav1.Condition{{Type: runtimev1.ExtensionConfigDiscoveredCondition, Status: metav1.ConditionTrue, ObservedGeneration: 1}}
	for _, handler := range upgradeHandlers {
		c.Status.Handlers = append(c.Status.Handlers, runtimev1.ExtensionHandler{Name: handler + "." + name})
	}
	for _, edit := range edits {
		edit(&c)
	}
	return c
}

var shop = metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"team": "a"}}

func TestJudge(t *testing.T) {
	noStatus := func(c *config) { c.Status = runtimev1.ExtensionConfigStatus{} }
	noHandlers := func(c *config) { c.Status.Handlers = nil }
	failing := func(c *config) { c.Status.Conditions[0].Status = metav1.ConditionFalse }
	edited := func(c *config) { c.Generation++ }
	paused := func(c *config) {
		c.Status.Conditions = append(c.Status.Conditions, metav1.Condition{Type: clusterv1.PausedCondition, Status: metav1.ConditionTrue})
	}
	labelled := func(c *config) { c.Labels = map[string]string{nameLabel: name} }
	deleting := func(c *config) { c.DeletionTimestamp = new(metav1.Now()) }
	everywhere := func(c *config) { c.Spec.NamespaceSelector = nil }

	for title, tc := range map[string]struct {
		configs         []config
		reason, message string
	}{
		"none":                      {nil, v1alpha1.NotRegisteredReason, "RuntimeSDK"},
		"another extension's":       {[]config{discovered("other", "a", noHandlers)}, v1alpha1.NotRegisteredReason, "no ExtensionConfig"},
		"being deleted":             {[]config{discovered("drydock", "a", deleting)}, v1alpha1.NotRegisteredReason, "no ExtensionConfig"},
		"in force":                  {[]config{discovered("drydock", "a")}, v1alpha1.RegisteredReason, ""},
		"under another name":        {[]config{discovered("shard-1", "a")}, v1alpha1.RegisteredReason, ""},
		"without a selector":        {[]config{discovered("drydock", "b", everywhere)}, v1alpha1.RegisteredReason, ""},
		"one of several":            {[]config{discovered("drydock", "a", failing), discovered("one", "b"), discovered("two", "a")}, v1alpha1.RegisteredReason, ""},
		"just edited":               {[]config{discovered("drydock", "a", edited)}, v1alpha1.RegisteredReason, ""},
		"paused as it is":           {[]config{discovered("drydock", "a", paused)}, v1alpha1.RegisteredReason, ""},
		"edited while paused":       {[]config{discovered("drydock", "a", paused, edited)}, v1alpha1.NotDiscoveredReason, "is paused"},
		"for other namespaces":      {[]config{discovered("two", "c"), discovered("one", "b")}, v1alpha1.NamespaceNotSelectedReason, "ExtensionConfig one does not select namespace shop; give the namespace labels that match team=b"},
		"never read":                {[]config{discovered("mine", "a", noStatus, labelled)}, v1alpha1.NotDiscoveredReason, "ExtensionConfig mine has not been discovered"},
		"failing":                   {[]config{discovered("drydock", "a", failing)}, v1alpha1.NotDiscoveredReason, "fails discovery"},
		"leading to something else": {[]config{discovered("drydock", "a", noHandlers)}, v1alpha1.NotDiscoveredReason, "clientConfig"},
	} {
		t.Run(title, func(t *testing.T) {
			g := NewWithT(t)
			condition, config := judge(tc.configs, &shop)
			registered := tc.reason == v1alpha1.RegisteredReason
			g.Expect(condition.Reason).To(Equal(tc.reason))
			g.Expect(condition.Message).To(ContainSubstring(tc.message))
			g.Expect(condition.Status == metav1.ConditionTrue).To(Equal(registered))
			g.Expect(config != nil).To(Equal(registered))
		})
	}
}

func newChecker(g Gomega, funcs interceptor.Funcs) *Checker {
	scheme := runtime.NewScheme()
	g.Expect(errors.Join(corev1.AddToScheme(scheme), runtimev1.AddToScheme(scheme))).To(Succeed())
	return &Checker{Client: fake.NewClientBuilder().WithScheme(scheme).WithInterceptorFuncs(funcs).
		WithObjects(new(discovered("drydock", "a")), &corev1.Namespace{ObjectMeta: shop}).Build()}
}

func TestWithoutTheCRD(t *testing.T) {
	g := NewWithT(t)
	checker := newChecker(g, interceptor.Funcs{List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
		return &meta.NoKindMatchError{}
	}})
	g.Expect(checker.Condition(t.Context(), "shop")).To(HaveField("Reason", v1alpha1.NotRegisteredReason))
}

func TestTheLastAnswerAboutTheGateStands(t *testing.T) {
	g := NewWithT(t)
	var (
		answer error
		probes int
	)
	checker := newChecker(g, interceptor.Funcs{Patch: func(_ context.Context, _ client.WithWatch, _ client.Object, _ client.Patch, opts ...client.PatchOption) error {
		g.Expect(opts).To(ContainElement(client.DryRunAll))
		probes++
		return answer
	}})
	down := errors.New("connection refused")
	denied := func(message string) error {
		return &apierrors.StatusError{ErrStatus: *admission.Denied(message).Result}
	}
	for i, step := range []struct {
		answer error
		reason string
	}{
		{down, v1alpha1.RegisteredReason},
		{denied("ExtensionConfigs are managed by the platform team"), v1alpha1.RegisteredReason},
		{denied("can be set only if the RuntimeSDK feature flag is enabled"), v1alpha1.RuntimeSDKDisabledReason},
		{down, v1alpha1.RuntimeSDKDisabledReason},
		{nil, v1alpha1.RegisteredReason},
	} {
		answer, checker.probedAt = step.answer, time.Time{}
		for range 2 {
			g.Expect(checker.Condition(t.Context(), "shop")).To(HaveField("Reason", step.reason))
		}
		g.Expect(probes).To(Equal(i + 1))
	}
}
