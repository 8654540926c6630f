package e2e_test

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

// operatorDelay is how long the modelled operators take to move a pod.
const operatorDelay = 20 * time.Second

// operatorWebhook has answer decide on each eviction in the site's namespace. pod is one that can be tried.
func operatorWebhook(ctx context.Context, site *drainSite, pod string, answer func(pod string) admission.Response) {
	GinkgoHelper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
		if req.Name == pod && ptr.Deref(req.DryRun, false) {
			return admission.Denied("the webhook is in place")
		}
		return answer(req.Name)
	})})
	DeferCleanup(server.Close)
	webhook := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: site.Namespace}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name:              "operator.lab.drydock.dev",
		ClientConfig:      admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: site.Namespace}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/eviction"}},
		}},
		SideEffects: new(admissionv1.SideEffectClassNoneOnDryRun), AdmissionReviewVersions: []string{"v1"},
	}}}
	Expect(site.Client.Create(ctx, webhook)).To(Succeed())
	DeferCleanup(func(ctx context.Context) error { return site.Client.Delete(ctx, webhook) })
	Eventually(ctx, func() error {
		return site.Client.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: site.Meta(pod)}, &policyv1.Eviction{}, client.DryRunAll)
	}).Should(MatchError(ContainSubstring("is in place")))
}

func operatorOwns(apiVersion, kind string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		t.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: t.Labels[lab.AppLabel], UID: "operator", Controller: new(true)}}
	}
}

var _ = Describe("A drain of pods that their operators move", Label("drain"), func() {
	It("gives each its attempt, and ends without ever being Blocked", func(ctx context.Context) {
		site := newDrainSite(ctx, newScenario(ctx, "operators"), 1)
		site.deploy(ctx,
			lab.App{Name: "cnpg", Kind: lab.BarePods, MinAvailable: "1", Edit: operatorOwns("postgresql.cnpg.io/v1", "Cluster")},
			lab.App{Name: "zalando", Kind: lab.StatefulSet, MinAvailable: "1", Edit: drainLabel("spilo-role", "master")},
			lab.App{Name: "longhorn", Kind: lab.BarePods, MinAvailable: "1", Edit: operatorOwns("longhorn.io/v1beta2", "InstanceManager")},
			lab.App{Name: "strimzi", Kind: lab.BarePods, Edit: operatorOwns("core.strimzi.io/v1beta2", "StrimziPodSet")},
			lab.App{Name: "kubevirt", Kind: lab.BarePods, MinAvailable: "1", Edit: operatorOwns("kubevirt.io/v1", "VirtualMachineInstance")},
			// These two show no sign of an operator.
			lab.App{Name: "plain", Kind: lab.StatefulSet, MaxUnavailable: "0"},
			lab.App{Name: "unready", Kind: lab.StatefulSet, MinAvailable: "1", Behavior: kubelet.CrashLoop},
		)
		for app, role := range map[string]string{"cnpg": "cnpg.io/instanceRole", "zalando": "spilo-role"} {
			must(site.Kubectl(ctx, "label", "--overwrite", "pod", app+"-0", role+"=primary"))
			site.editBudget(ctx, app, func(spec *policyv1.PodDisruptionBudgetSpec) { spec.Selector.MatchLabels[role] = "primary" })
		}
		var attempted sync.Map
		operatorWebhook(ctx, site, "strimzi-0", func(pod string) admission.Response {
			_, again := attempted.LoadOrStore(pod, time.Now())
			answer := admission.Denied("the operator will move the pod")
			switch {
			case pod == "strimzi-0":
				answer.Result.Code = http.StatusInternalServerError
			case pod == "kubevirt-0" && !again:
				answer.Result.Code = http.StatusTooManyRequests
			default:
				return admission.Allowed("")
			}
			return answer
		})
		plan := site.plan(ctx, v1alpha1.DrainOptions{})
		Expect(plan.LeftToOperator).To(site.sample("cnpg-0", "zalando-0", "longhorn-0", "kubevirt-0"))
		Expect(plan.Blocked).To(site.sample("plain-0", "unready-0"))

		m := site.drain(ctx, v1alpha1.DrainOptions{})
		Eventually(ctx, site.nodeDrain).Should(And(
			site.blocker("cnpg-0", v1alpha1.BlockerWaitingForOperator, "Cluster "+site.Namespace+"/cnpg", "PodDisruptionBudget"),
			site.blocker("strimzi-0", v1alpha1.BlockerWaitingForOperator, "will move the pod"),
			site.blocker("plain-0", v1alpha1.BlockerBudgetNeverAllows), site.blocker("unready-0", v1alpha1.BlockerUnreadyPod),
		))
		// Each operator acts only on a pod whose eviction the webhook has seen.
		cues := map[string][]string{
			"cnpg-0":     {"label", "--overwrite", "pod", "cnpg-0", "cnpg.io/instanceRole=replica"},
			"zalando-0":  {"label", "--overwrite", "pod", "zalando-0", "spilo-role=replica"},
			"longhorn-0": {"delete", "--wait=false", "poddisruptionbudget", "longhorn"},
			"strimzi-0":  nil, "kubevirt-0": nil, "plain-0": nil, "unready-0": nil,
		}
		Eventually(ctx, func() (*v1alpha1.NodeDrain, error) {
			for pod, command := range cues {
				value, _ := attempted.Load(pod)
				if at, ok := value.(time.Time); !ok || time.Since(at) < operatorDelay {
					continue
				}
				if delete(cues, pod); command == nil {
					Expect(site.Client.Delete(ctx, &corev1.Pod{ObjectMeta: site.Meta(pod)})).To(Succeed())
				} else {
					must(site.Kubectl(ctx, command...))
				}
			}
			d := must(site.nodeDrain(ctx))
			Expect(d).NotTo(Or(drainBlocked(), HaveField("Status.Blockers", ContainElement(HaveField("Remedy", ContainSubstring("force"))))))
			return d, nil
		}).Should(drainDone())
		Expect(cues).To(BeEmpty())
		Eventually(ctx, fetch(site.Scenario.Client, m)).Should(drainDone())
		Expect(site.events("NodeMaintenance")(ctx)).NotTo(ContainElement(ContainSubstring("locked")))
	})
})
