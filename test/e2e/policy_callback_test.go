package e2e_test

import (
	"context"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("A policy's callback", Ordered, Label("callback", "long"), func() {
	var (
		c           rolloutCluster
		first, late *callbackReceiver
		node        string
	)
	listen := func(ctx context.Context, name string, receiver *callbackReceiver) {
		GinkgoHelper()
		p := &v1alpha1.MaintenancePolicy{ObjectMeta: c.Scenario.Meta(name)}
		p.Spec.Callback = &v1alpha1.Callback{URL: receiver.url, SecretRef: v1alpha1.SecretReference{Name: "key"}}
		Expect(c.Scenario.Client.Create(ctx, p)).To(Succeed())
		Eventually(ctx, c.report).Should(WithTransform(state.ReadPolicyCallbacks, HaveField("Receivers", ContainElement(HaveField("Policy", name)))))
	}
	owed := func(ctx context.Context) (state.Outbox, error) {
		report, err := c.report(ctx)
		var all state.Outbox
		for _, r := range state.ReadPolicyCallbacks(report).Receivers {
			all = append(all, r.Owed...)
		}
		return all, err
	}

	BeforeAll(func(ctx context.Context) {
		first, late = newCallbackReceiver(http.StatusServiceUnavailable), newCallbackReceiver(http.StatusOK)
		scenario := newBareScenario(ctx, "policy-callback")
		must(scenario.StartDrydock(ctx, lab.DrydockOptions{Flags: []string{"--callback-allowed-hosts=127.0.0.1"}}))
		c = rolloutCluster{must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}}}))}
		c.manage(ctx, v1alpha1.MaintenanceRules{})
		node = must(c.NodeNames(ctx, "a"))[0]
		Expect(c.Deploy(ctx, lab.App{Name: "db", On: []string{node}, MinAvailable: "1"})).To(Succeed())
	})

	It("names a missing Secret before there is anything to tell", func(ctx context.Context) {
		listen(ctx, "first", first)
		Eventually(c.Scenario.Kubectl).WithContext(ctx).WithArguments("describe", "maintenancepolicy", "first").Should(ContainSubstring("Secret key does not exist"))
		secret := &corev1.Secret{ObjectMeta: c.Scenario.Meta("key"), StringData: map[string]string{"secret": callbackSecret}}
		secret.Labels = map[string]string{v1alpha1.CallbackSecretLabel: "true"}
		Expect(c.Scenario.Client.Create(ctx, secret)).To(Succeed())
	})

	It("tells of a hold in harmless words, with the same id and body across a restart", func(ctx context.Context) {
		c.annotate(ctx, "cluster", c.Name, v1alpha1.HoldAnnotation+"=<!channel> *audit*")
		Eventually(ctx, c.report).Should(HaveField("Status.Holds", Not(BeEmpty())))
		Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(first.attempts).ShouldNot(BeEmpty())

		c.Scenario.Drydock.Kill()
		first.status.Store(http.StatusOK)
		Expect(c.Scenario.Drydock.Start(ctx)).To(Succeed())
		Eventually(first.heard).Should(Equal([]string{"rollout.held"}))
		call := first.attempts()[0]
		Expect(first.attempts()).To(HaveEach(And(HaveField("ID", call.ID), HaveField("Body", call.Body))))
		Expect(call.Data).To(And(HaveField("Namespace", c.Scenario.Namespace), HaveField("Cluster", c.Name), HaveField("Reason", v1alpha1.ManualReason)))
		Expect(call.Text).To(And(ContainSubstring(lab.NextVersion), MatchRegexp("`[^`]*&lt;!channel&gt; \\*audit\\*[^`]*`$")))
	})

	It("tells of a failing check once that has lasted", func(ctx context.Context) {
		c.setRules(ctx, v1alpha1.MaintenanceRules{Checks: []v1alpha1.Check{
			{Name: "never", Objects: &v1alpha1.ObjectsCheck{APIVersion: "v1", Kind: "Node", Expression: "self.metadata.name == ''"}},
		}})
		Eventually(ctx, fetch(c.Scenario.Client, c.policy())).Should(HaveField("Status.ObservedGeneration", BeEquivalentTo(2)))
		c.release(ctx)
		Eventually(ctx, c.report).Should(HaveField("Status.Checks", ConsistOf(HaveField("Result", v1alpha1.CheckFailed))))
		since := must(c.report(ctx)).Status.Checks[0].Since
		Eventually(first.heard).WithTimeout(rolloutTimeout).Should(Equal([]string{"rollout.held", "check.failed", "rollout.held"}))
		Expect(time.Now()).To(BeTemporally(">=", since.Add(30*time.Second)))
	})

	It("tells of the start, a blocked drain and the end, and a later policy only of what follows", func(ctx context.Context) {
		c.setRules(ctx, v1alpha1.MaintenanceRules{})
		Eventually(first.heard).WithTimeout(rolloutTimeout).Should(ContainElement("drain.blocked " + node))
		listen(ctx, "late", late)
		must(c.Kubectl(ctx, "delete", "poddisruptionbudget", "db"))
		Eventually(late.heard).WithTimeout(rolloutTimeout).Should(Equal([]string{"rollout.completed"}))
		Eventually(ctx, owed).Should(BeEmpty())
		Expect(first.heard()[3:]).To(Equal([]string{"rollout.started", "drain.blocked " + node, "rollout.completed"}))
		Expect(late.attempts()[0].Body).To(ContainSubstring(`"evictions":1`))
	})
})
