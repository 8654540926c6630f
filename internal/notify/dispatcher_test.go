package notify

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

var target = Target{
	Maintenance: types.NamespacedName{Namespace: "fleet", Name: "rewire"},
	Callback:    v1alpha1.Callback{URL: "http://ops.example", SecretRef: v1alpha1.SecretReference{Name: "key"}},
}

// oneSecret is a management cluster with one Secret, named key.
type oneSecret struct {
	client.Reader
	namespace, label, value string
}

func (s oneSecret) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	secret, ok := into.(*corev1.Secret)
	if !ok || key != (client.ObjectKey{Namespace: s.namespace, Name: "key"}) {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	secret.Labels, secret.Data = map[string]string{v1alpha1.CallbackSecretLabel: s.label}, map[string][]byte{secretKey: []byte(s.value)}
	return nil
}

func TestOnlyMarkedSecretsOfTheNamespaceSign(t *testing.T) {
	const unusable, unreadable = "Secret key does not exist or lacks the label", `Secret key needs the key "secret"`
	for secret, message := range map[oneSecret]string{
		{namespace: "fleet", label: "true", value: testSecret + "\n"}: "",
		{namespace: "other", label: "true", value: testSecret}:        unusable,
		{namespace: "fleet", label: "", value: testSecret}:            unusable,
		{namespace: "fleet", label: "true", value: ""}:                unreadable,
		{namespace: "fleet", label: "true", value: "whsec_c2hvcnQ="}:  unreadable,
		{namespace: "fleet", label: "true", value: "not base64!"}:     unreadable,
	} {
		g := NewWithT(t)
		_, failure := signingKey(t.Context(), secret, target)
		if message == "" {
			g.Expect(failure).NotTo(HaveOccurred())
			continue
		}
		g.Expect(failure).To(And(HaveField("Reason", v1alpha1.InvalidSecretReason), HaveField("Message", HavePrefix(message))))
	}
}

func TestRetriesInOrderAndBacksOffAcrossRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		verifier, err := webhooks.NewWebhook(testSecret)
		g.Expect(err).NotTo(HaveOccurred())
		var hosts Hosts
		g.Expect(hosts.Set("ops.example")).To(Succeed())

		var ids []string
		answer := "503 Busy"
		n := &network{addrs: []string{"203.0.113.7"}, answer: func(r *http.Request, body []byte) string {
			if err := verifier.Verify(body, r.Header); err != nil {
				t.Error(err)
			}
			ids = append(ids, r.Header.Get(webhooks.HeaderWebhookID))
			return status(answer)(r, body)
		}}
		start := func() *Dispatcher {
			d := NewDispatcher(oneSecret{namespace: "fleet", label: "true", value: testSecret}, &hosts, clock.RealClock{}, func(types.NamespacedName) {})
			n.attach(d.sender)
			return d
		}
		outbox := state.Outbox{{ID: "first", Node: "a", At: metav1.Now()}, {ID: "second", Node: "b", At: metav1.Now()}}
		try := func(d *Dispatcher) State {
			d.Sync(t.Context(), target, outbox, false)
			synctest.Wait()
			return d.Sync(t.Context(), target, outbox, false)
		}

		d := start()
		var waits []time.Duration
		for range 20 {
			waits = append(waits, time.Until(try(d).RetryAt))
			time.Sleep(waits[len(waits)-1])
		}
		g.Expect(ids).To(And(HaveLen(20), HaveEach("first")))
		g.Expect([]time.Duration{waits[0], waits[3], waits[19]}).To(Equal([]time.Duration{time.Second, 1500 * time.Millisecond, maxBackoff}))

		d = start()
		g.Expect(time.Until(try(d).RetryAt)).To(Equal(maxBackoff))

		g.Expect(time.Until(d.Sync(t.Context(), target, outbox, true).RetryAt)).To(Equal(shortBackoff), "once it is urgent")

		ids, answer = nil, "200 OK"
		outbox = append(outbox, state.CallbackEvent{ID: "end", Type: state.CallbackCancelled, At: metav1.Now()})
		g.Expect(try(d)).To(Equal(State{Checked: true}), "the end does not wait for the back-off")
		g.Expect(try(d).Failure).NotTo(HaveOccurred())
		g.Expect(ids).To(Equal([]string{"first", "second", "end"}))
		g.Expect(d.Undelivered(target.Maintenance, outbox)).To(BeEmpty())
	})
}

func TestWithheldEventsAreNotSentByARoundThatHasBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var hosts Hosts
		g.Expect(hosts.Set("ops.example")).To(Succeed())
		ids, release := make(chan string, 10), make(chan struct{})
		n := &network{addrs: []string{"203.0.113.7"}, answer: func(r *http.Request, body []byte) string {
			ids <- r.Header.Get(webhooks.HeaderWebhookID)
			<-release
			return status("200 OK")(r, body)
		}}
		d := NewDispatcher(oneSecret{namespace: "fleet", label: "true", value: testSecret}, &hosts, clock.RealClock{}, func(types.NamespacedName) {})
		n.attach(d.sender)
		outbox := state.Outbox{{ID: "a", Node: "a"}, {ID: "b", Node: "b"}, {ID: "c", Node: "c"}, {ID: "d", Node: "d"}}

		d.Sync(t.Context(), target, outbox, false)
		g.Expect(<-ids).To(Equal("a"))
		d.Withhold(target.Maintenance, outbox[:1])
		synctest.Wait()
		g.Expect(d.Sync(t.Context(), target, outbox[1:], false).Failure).NotTo(HaveOccurred(), "the request was broken off, and that is no failure")
		synctest.Wait()
		g.Expect(ids).To(Receive(Equal("b")))
		d.Withhold(target.Maintenance, outbox[2:3])
		close(release)
		synctest.Wait()
		g.Expect(ids).To(Receive(Equal("d")))
		g.Expect(d.Undelivered(target.Maintenance, outbox)).To(Equal(state.Outbox{outbox[0], outbox[2]}))
	})
}

func TestPayload(t *testing.T) {
	g, at := NewWithT(t), metav1.NewTime(time.Date(2027, time.March, 1, 8, 0, 0, 0, time.UTC))
	g.Expect(encode(target, state.CallbackEvent{Type: state.CallbackNodeDrained, At: at, Cluster: "prod", Node: "a"})).To(MatchJSON(
		`{"type":"node.drained","timestamp":"2027-03-01T08:00:00Z",` +
			"\"text\":\"Cluster `fleet/prod`: node `a` is drained for maintenance `rewire`\"," +
			`"data":{"namespace":"fleet","maintenance":"rewire","cluster":"prod","node":"a"}}`))
	g.Expect(encode(target, state.CallbackEvent{Type: state.CallbackDrained, At: at, Cluster: "prod", Counts: &state.CallbackCounts{Selected: 1, Drained: 1}})).To(MatchJSON(
		`{"type":"maintenance.drained","timestamp":"2027-03-01T08:00:00Z",` +
			"\"text\":\"Cluster `fleet/prod`: maintenance `rewire` is drained (1 of 1 node drained, 0 given up)\"," +
			`"data":{"namespace":"fleet","maintenance":"rewire","cluster":"prod","counts":{"selected":1,"drained":1,"gaveUp":0}}}`))
}

func TestSilentReceiverIsGivenUpInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		release, start := make(chan struct{}), time.Now()
		defer close(release)
		n := &network{addrs: []string{"203.0.113.7"}, answer: func(*http.Request, []byte) string { <-release; return "" }}
		g.Expect(n.send(g, "ops.example", target.URL)).To(MatchError("the receiver did not answer in time"))
		g.Expect(time.Since(start)).To(Equal(requestTimeout))
	})
}
