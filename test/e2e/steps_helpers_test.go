package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

// beHeldFor matches a ClusterMaintenance that has such a cause among its holds.
func beHeldFor(reason string, parts ...string) types.GomegaMatcher {
	return And(haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionTrue),
		HaveField("Status.Holds", ContainElement(And(withReason(reason), withMessage(parts...)))))
}

// heldUntil returns when a hold ends.
func (c rolloutCluster) heldUntil(ctx context.Context, reason string) time.Time {
	GinkgoHelper()
	var until time.Time
	Eventually(ctx, func(ctx context.Context) (time.Time, error) {
		report, err := c.report(ctx)
		for _, h := range report.Status.Holds {
			if h.Reason == reason && h.Until != nil {
				until = h.Until.Time
			}
		}
		return until, err
	}).ShouldNot(BeZero())
	return until
}

// lampCheck passes while the cluster's lamp is on.
func (c rolloutCluster) lampCheck() v1alpha1.Check {
	return v1alpha1.Check{Name: "lamp", Objects: &v1alpha1.ObjectsCheck{
		APIVersion: "v1", Kind: "ConfigMap", Namespace: c.Namespace, Name: "lamp", Expression: `self.data.state == "on"`,
	}}
}

func (c rolloutCluster) setLamp(ctx context.Context, state string) {
	GinkgoHelper()
	lamp := &corev1.ConfigMap{ObjectMeta: c.Meta("lamp")}
	Expect(client.IgnoreAlreadyExists(c.Client.Create(ctx, lamp))).To(Succeed())
	Expect(lab.Update(ctx, c.Client, lamp, func(m *corev1.ConfigMap) { m.Data = map[string]string{"state": state} })).To(Succeed())
}

func (c rolloutCluster) availableReplicas(app string) func(context.Context) (int32, error) {
	return func(ctx context.Context) (int32, error) {
		d, err := fetch(c.Client, &appsv1.Deployment{ObjectMeta: c.Meta(app)})(ctx)
		return d.Status.AvailableReplicas, err
	}
}

func beWaitingFor(reason string) types.GomegaMatcher {
	return HaveField("Status.WaitingFor", And(Not(BeNil()), withReason(reason)))
}
