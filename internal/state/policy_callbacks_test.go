package state

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestPolicyCallbacksFormat(t *testing.T) {
	const stored = `{"version":1,"for":"shop/prod","receivers":[{"policy":"fleet/all","since":"2027-03-01T08:00:00Z","failure":"DeliveryFailed","owed":[
		{"id":"msg_0123456789abcdef01234567","type":"rollout.completed","at":"2027-03-01T09:00:00Z","cluster":"prod",
		 "fromVersion":"v1.33.0","toVersion":"v1.34.0","totals":{"nodes":3,"evictions":7,"forcedPods":0}},
		{"id":"msg_0123456789abcdef01234568","type":"check.failed","at":"2027-03-01T09:01:00Z","cluster":"prod","check":"db","checkPolicy":"own","message":"no"}]}],
		"rollout":{"startedAt":"2027-03-01T08:30:00Z","ended":true},
		"told":[{"type":"check.failed","check":"db","checkPolicy":"own"},{"type":"drain.blocked","reason":"BarePod","node":"a"}]}`
	g := NewWithT(t)
	with := func(value string) *v1alpha1.ClusterMaintenance {
		return &v1alpha1.ClusterMaintenance{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "prod", Annotations: map[string]string{PolicyCallbacksAnnotation: value}}}
	}
	p, c := ReadPolicyCallbacks(with(stored)), with("")
	g.Expect(p.Write(c)).To(BeZero())
	g.Expect(c.Annotations[PolicyCallbacksAnnotation]).To(MatchJSON(stored))

	for old, other := range map[string]string{`"version":1`: `"version":2`, "shop/prod": "shop/test", "{": ""} {
		g.Expect(ReadPolicyCallbacks(with(strings.Replace(stored, old, other, 1)))).To(BeZero(), other)
	}
	for old, forged := range map[string]string{"msg_0": `msg_\r`, "rollout.completed": "node.drained", `"cluster":"prod"`: `"cluster":"test"`} {
		g.Expect(ReadPolicyCallbacks(with(strings.Replace(stored, old, forged, 1))).Receivers[0].Owed).To(HaveLen(1), forged)
	}
}

func TestPolicyCallbacksAreBounded(t *testing.T) {
	for _, receivers := range []int{1, 100} {
		g := NewWithT(t)
		c, long := &v1alpha1.ClusterMaintenance{}, strings.Repeat("n", 314)
		var p PolicyCallbacks
		for i := range receivers {
			p.Receivers = append(p.Receivers, Receiver{Policy: fmt.Sprint(long, i), Failure: v1alpha1.DeliveryFailedReason})
		}
		for i := range 200 {
			e := CallbackEvent{Type: CallbackCheckFailed, At: metav1.NewTime(time.Unix(int64(i), 0))}
			e.Check, e.CheckPolicy = fmt.Sprint(long[:60], i), long
			p.Add(c, e)
			p.Told = append(p.Told, e.Topic())
		}
		g.Expect(p.Write(c)).To(BeNumerically(">=", 150*receivers))
		g.Expect(validation.ValidateAnnotationsSize(c.Annotations)).To(Succeed())
		for _, r := range ReadPolicyCallbacks(c).Receivers {
			g.Expect(r.Owed[len(r.Owed)-1].Check).To(HaveSuffix("199"), "the newest stay")
		}
	}
}
