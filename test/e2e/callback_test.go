package e2e_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

const callbackSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3" // Made up.

// callbackReceiver is an operator's endpoint. It checks each signature with the reference library.
type callbackReceiver struct {
	url string
	// status is what it answers. At 0 it never does.
	status atomic.Int32

	mu    sync.Mutex
	calls []callbackCall
}

type callbackCall struct {
	ID, Body, Type, Text string
	Data                 struct{ Namespace, Maintenance, Cluster, Node, Reason string }
	Accepted             bool
}

func newCallbackReceiver(status int32) *callbackReceiver {
	r := &callbackReceiver{}
	r.status.Store(status)
	verifier := must(webhooks.NewWebhook(callbackSecret))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		defer GinkgoRecover()
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // drydock was killed in the middle.
		}
		Expect(verifier.Verify(body, request.Header)).To(Succeed())
		status := int(r.status.Load())
		call := callbackCall{ID: request.Header.Get(webhooks.HeaderWebhookID), Body: string(body), Accepted: status == http.StatusOK}
		Expect(json.Unmarshal(body, &call)).To(Succeed())
		r.mu.Lock()
		r.calls = append(r.calls, call)
		r.mu.Unlock()
		if status == 0 {
			<-request.Context().Done()
			return
		}
		http.Error(w, "the receiver's private words", status)
	}))
	DeferCleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *callbackReceiver) attempts() []callbackCall {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]callbackCall(nil), r.calls...)
}

// heard returns the type and the node of each call that was accepted.
func (r *callbackReceiver) heard() []string {
	var events []string
	for _, call := range r.attempts() {
		if call.Accepted {
			events = append(events, strings.TrimSpace(call.Type+" "+call.Data.Node))
		}
	}
	return events
}

var _ = Describe("A callback", Ordered, ContinueOnFailure, Label("callback"), func() {
	var (
		desk  maintenanceDesk
		nodes []string
	)
	to := func(url, secret string) *v1alpha1.Callback {
		return &v1alpha1.Callback{URL: url, SecretRef: v1alpha1.SecretReference{Name: secret}}
	}
	createSecret := func(ctx context.Context, name string, labels map[string]string) {
		secret := &corev1.Secret{ObjectMeta: desk.scenario.Meta(name), StringData: map[string]string{"secret": callbackSecret}}
		secret.Labels = labels
		Expect(desk.scenario.Client.Create(ctx, secret)).To(Succeed())
	}
	delivered := haveCondition(v1alpha1.CallbackDeliveredCondition, metav1.ConditionTrue)
	undelivered := func(reason string, message ...string) types.GomegaMatcher {
		return haveCondition(v1alpha1.CallbackDeliveredCondition, metav1.ConditionFalse, withReason(reason), withMessage(message...), Not(withMessage("private words")))
	}

	BeforeAll(func(ctx context.Context) {
		desk.scenario = newBareScenario(ctx, "callback")
		must(desk.scenario.StartDrydock(ctx, lab.DrydockOptions{Flags: []string{"--callback-allowed-hosts=127.0.0.1"}}))
		desk.cluster = must(desk.scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 3}}}))
		nodes = must(desk.cluster.NodeNames(ctx))
		Expect(desk.cluster.Deploy(ctx, lab.App{Name: "db", On: nodes[2:], MinAvailable: "1"})).To(Succeed())
		createSecret(ctx, "key", map[string]string{v1alpha1.CallbackSecretLabel: "true"})
	})

	It("tells of each node and of the whole, and a silent receiver delays no drain", func(ctx context.Context) {
		receiver := newCallbackReceiver(0)
		m := desk.file(ctx, "told", v1alpha1.NodeMaintenanceSpec{NodeNames: nodes[:2], MaxDraining: new(intstr.FromInt32(1)), Callback: to(receiver.url, "key")})
		desk.await(ctx, m, maintenanceDrained(), Not(delivered))
		Eventually(receiver.attempts).ShouldNot(BeEmpty())

		receiver.status.Store(http.StatusOK)
		desk.await(ctx, m, delivered)
		desk.remove(ctx, m)
		Expect(receiver.heard()).To(Equal([]string{"node.drained " + nodes[0], "node.drained " + nodes[1], "maintenance.drained", "maintenance.completed"}))
		Expect(receiver.attempts()).To(HaveEach(HaveField("Data", And(
			HaveField("Namespace", desk.scenario.Namespace), HaveField("Maintenance", "told"), HaveField("Cluster", desk.cluster.Name)))))
	})

	It("is retried with the same id and body across a restart, and not repeated once delivered", func(ctx context.Context) {
		receiver := newCallbackReceiver(http.StatusServiceUnavailable)
		m := desk.file(ctx, "retold", v1alpha1.NodeMaintenanceSpec{
			NodeNames: nodes[2:], Drain: v1alpha1.DrainOptions{Timeout: "1s", OnTimeout: v1alpha1.TimeoutGiveUp}, Callback: to(receiver.url, "key"),
		})
		desk.await(ctx, m, undelivered(v1alpha1.DeliveryFailedReason, "node.gave_up", "503"))
		Eventually(func() int { return len(receiver.attempts()) }).Should(BeNumerically(">", 1))

		desk.scenario.Drydock.Kill()
		receiver.status.Store(http.StatusOK)
		Expect(desk.scenario.Drydock.Start(ctx)).To(Succeed())
		desk.await(ctx, m, delivered)
		first := receiver.attempts()[0]
		Expect(receiver.attempts()).To(HaveEach(And(HaveField("ID", first.ID), HaveField("Body", first.Body))))

		By("deleting the maintenance while drydock is down")
		desk.scenario.Drydock.Kill()
		Expect(desk.scenario.Client.Delete(ctx, m)).To(Succeed())
		Expect(desk.scenario.Drydock.Start(ctx)).To(Succeed())
		desk.remove(ctx, m)
		Expect(receiver.heard()).To(Equal([]string{"node.gave_up " + nodes[2], "maintenance.cancelled"}))
	})

	It("is never sent drained for a node that was handed back while the receiver was down", func(ctx context.Context) {
		receiver := newCallbackReceiver(http.StatusServiceUnavailable)
		m := desk.file(ctx, "late", v1alpha1.NodeMaintenanceSpec{NodeNames: nodes[:2], Callback: to(receiver.url, "key")})
		desk.await(ctx, m, maintenanceDrained(), undelivered(v1alpha1.DeliveryFailedReason, "node.drained"))
		desk.handBack(ctx, m, nodes[0])
		Eventually(ctx, desk.cordoned).Should(Equal(nodes[1:2]))

		receiver.status.Store(http.StatusOK)
		desk.await(ctx, m, delivered)
		desk.remove(ctx, m)
		Expect(receiver.heard()).To(Equal([]string{"node.drained " + nodes[1], "maintenance.completed"}))
	})

	It("tells only of the end of a maintenance that was deleted while the receiver was down", func(ctx context.Context) {
		receiver := newCallbackReceiver(http.StatusServiceUnavailable)
		m := desk.file(ctx, "missed", v1alpha1.NodeMaintenanceSpec{NodeNames: nodes[:1], Callback: to(receiver.url, "key")})
		desk.await(ctx, m, maintenanceDrained(), undelivered(v1alpha1.DeliveryFailedReason))
		Expect(desk.scenario.Client.Delete(ctx, m)).To(Succeed())
		Eventually(ctx, desk.cordoned).Should(BeEmpty())
		Eventually(ctx, fetch(desk.scenario.Client, m)).Should(undelivered(v1alpha1.DeliveryFailedReason, "maintenance.completed", "remove spec.callback"))

		desk.scenario.Drydock.Kill()
		receiver.status.Store(http.StatusOK)
		Expect(desk.scenario.Drydock.Start(ctx)).To(Succeed())
		desk.remove(ctx, m)
		Expect(receiver.heard()).To(Equal([]string{"maintenance.completed"}))
	})

	It("keeps no deletion waiting once it is taken out of the spec", func(ctx context.Context) {
		receiver := newCallbackReceiver(http.StatusServiceUnavailable)
		m := desk.file(ctx, "abandoned", v1alpha1.NodeMaintenanceSpec{NodeNames: nodes[:1], Callback: to(receiver.url, "key")})
		desk.await(ctx, m, maintenanceDrained())
		Expect(desk.scenario.Client.Delete(ctx, m)).To(Succeed())
		Eventually(ctx, fetch(desk.scenario.Client, m)).Should(undelivered(v1alpha1.DeliveryFailedReason, "The deletion waits"))
		Expect(desk.edit(ctx, m, func(spec *v1alpha1.NodeMaintenanceSpec) { spec.Callback = nil })).To(Succeed())
		desk.remove(ctx, m)
	})

	It("is signed with no Secret that is not marked for it, and catches up once it is", func(ctx context.Context) {
		receiver := newCallbackReceiver(http.StatusOK)
		createSecret(ctx, "unmarked", nil)
		m := desk.file(ctx, "unsigned", v1alpha1.NodeMaintenanceSpec{NodeNames: nodes[:1], Stage: v1alpha1.StageIdle, Callback: to(receiver.url, "unmarked")})
		desk.await(ctx, m, undelivered(v1alpha1.InvalidSecretReason, "unmarked", v1alpha1.CallbackSecretLabel))
		desk.setStage(ctx, m, v1alpha1.StageDrain)
		desk.await(ctx, m, maintenanceDrained(), undelivered(v1alpha1.InvalidSecretReason, "node.drained"))
		Expect(receiver.attempts()).To(BeEmpty())

		must(desk.scenario.Kubectl(ctx, "label", "secret", "unmarked", v1alpha1.CallbackSecretLabel+"=true"))
		desk.await(ctx, m, delivered)
		Expect(receiver.heard()).To(Equal([]string{"node.drained " + nodes[0], "maintenance.drained"}))
	})
})

var _ = It("A maintenance whose nodes vanish before they are drained reports no success", Label("callback", "maintenance"), func(ctx context.Context) {
	desk, receiver := maintenanceDesk{scenario: newBareScenario(ctx, "vanish")}, newCallbackReceiver(http.StatusOK)
	must(desk.scenario.StartDrydock(ctx, lab.DrydockOptions{Flags: []string{"--callback-allowed-hosts=127.0.0.1"}}))
	desk.cluster = must(desk.scenario.NewCluster(ctx, lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 2}}}))
	nodes := must(desk.cluster.NodeNames(ctx))
	Expect(desk.cluster.Deploy(ctx, lab.App{Name: "db", On: nodes[:1], MinAvailable: "1"})).To(Succeed())
	secret := &corev1.Secret{ObjectMeta: desk.scenario.Meta("key"), StringData: map[string]string{"secret": callbackSecret}}
	secret.Labels = map[string]string{v1alpha1.CallbackSecretLabel: "true"}
	Expect(desk.scenario.Client.Create(ctx, secret)).To(Succeed())

	By("one node being in the middle of its drain, and the other waiting for its turn")
	m := &v1alpha1.NodeMaintenance{ObjectMeta: desk.scenario.Meta("disks")}
	drain := pluginUser{kubeconfig: desk.scenario.Kubeconfig}.start("drain", nodes[0], nodes[1], "--name", m.Name, "--max-unavailable=1",
		"--callback-url", receiver.url, "--callback-secret", secret.Name)
	Eventually(ctx, fetch(desk.scenario.Client, m)).Should(maintenanceBlocked(v1alpha1.DrainBlockedReason))
	for _, node := range []string{nodes[1], nodes[0]} {
		Expect(desk.cluster.Client.Delete(ctx, must(desk.cluster.Node(ctx, node)))).To(Succeed())
	}

	Expect(pluginExit(ctx, drain, 1)).To(pluginSays("2 nodes left the cluster without having been drained", nodes[0], nodes[1]))
	Expect(fetch(desk.scenario.Client, m)(ctx)).To(And(Not(maintenanceDrained()), maintenanceBlocked(v1alpha1.NodeGoneReason)))
	desk.remove(ctx, m)
	Expect(receiver.heard()).To(Equal([]string{"maintenance.cancelled"}))
})

var _ = It("A callback goes to no host unless a flag allows it", Label("callback"), func(ctx context.Context) {
	desk, receiver := maintenanceDesk{scenario: newScenario(ctx, "no-callback")}, newCallbackReceiver(http.StatusOK)
	m := desk.file(ctx, "unheard", v1alpha1.NodeMaintenanceSpec{
		ClusterName: "prod", NodeNames: []string{"a"}, Callback: &v1alpha1.Callback{URL: receiver.url, SecretRef: v1alpha1.SecretReference{Name: "key"}},
	})
	desk.await(ctx, m, haveCondition(v1alpha1.CallbackDeliveredCondition, metav1.ConditionFalse,
		withReason(v1alpha1.HostNotAllowedReason), withMessage("127.0.0.1", "--callback-allowed-hosts")))
})
