package drain_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/drain"
)

func TestAScheduledDrainIsToldOnceAndAgainWhenItIsNear(t *testing.T) {
	g, at := NewWithT(t), epoch.Add(24*time.Hour)
	pods := []*corev1.Pod{newPod("web", strings.Repeat("a.", 124)+"a"), newPod("agent", "0", daemon), newPod("old", "0", finished)}
	told := func(now time.Time) drain.Notice {
		upcoming, _ := drain.ScheduledDrain(at, now)
		notices := upcoming.Notices(&drain.Classifier{}, pods)
		g.Expect(notices).To(ConsistOf(HaveField("Message", ContainSubstring("2027-03-02T12:00:00Z"))))
		return notices[0]
	}
	_, remindAt := drain.ScheduledDrain(at, epoch)
	g.Expect(validation.IsDNS1123Subdomain(told(epoch).Name())).To(BeEmpty())
	g.Expect(told(remindAt.Add(-time.Second)).Name()).To(Equal(told(epoch).Name()))
	g.Expect(told(remindAt).Name()).NotTo(Equal(told(epoch).Name()))
}

func TestATeamIsToldOnlyOfItsOwnObjects(t *testing.T) {
	g, n := NewWithT(t), newNode(defaults, newPod("db", "0"), newPod("export", "0"), newPod("web", "0")).under(newPDB("db", 0, 1, 1))
	rules, err := drain.NewRules([]clusterv1.MachineDrainRule{newRule("platform-secret", "export", "WaitCompleted", 0)})
	g.Expect(err).NotTo(HaveOccurred())
	n.Classifier.Rules = rules
	n.answer(drain.Failed)
	plan := n.plan()
	g.Expect(plan.BlockedNotices(n.Pods, epoch)).To(ConsistOf(HaveField("Pod.Name", "export-0")), "the others may yet pass")

	for range 3 {
		n.after(time.Minute).answer(drain.Failed)
	}
	plan = n.plan()
	g.Expect(plan.BlockedNotices(n.Pods, epoch)).To(And(
		HaveLen(3), ContainElement(HaveField("Message", ContainSubstring("PodDisruptionBudget shop/db"))),
		HaveEach(HaveField("Message", Not(MatchRegexp("platform-secret|the answer")))),
	))
}
