package drain_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

func TestOnlyPodsThatWouldBeCutShortAskToWait(t *testing.T) {
	asks := func(why string) podEdit {
		return func(p *corev1.Pod) { p.Annotations = map[string]string{v1alpha1.DoNotDisruptAnnotation: why} }
	}
	backup := asks("backup")
	pods := []*corev1.Pod{
		newPod("yes", "reason", backup), newPod("yes", "empty", asks("")), newPod("yes", "bare", backup, bare),
		newPod("no", "silent"), newPod("no", "false", asks(" False")), newPod("no", "daemon", backup, daemon), newPod("no", "awaited", backup, job),
		newPod("no", "pending", backup, pending), newPod("no", "finished", backup, finished), newPod("no", "stopping", backup, stopping(epoch, time.Hour)),
	}
	g, c := NewWithT(t), drain.Classifier{Options: v1alpha1.DrainOptions{Jobs: v1alpha1.JobsWait}}
	g.Expect(c.AskingToWait(pods)).To(And(HaveLen(3), HaveEach(HaveField("Name", HavePrefix("yes")))))
	c.Unreachable = true
	g.Expect(c.AskingToWait(pods)).To(BeEmpty())
}

func TestTheLongestDelayCountsUntilADrainBegins(t *testing.T) {
	waits := func(queuedAt time.Time, delay v1alpha1.Duration) v1alpha1.DrainRequest {
		return v1alpha1.DrainRequest{Action: v1alpha1.ActionWait, QueuedAt: metav1.NewTime(queuedAt), Drain: v1alpha1.DrainOptions{MaxDelay: delay}}
	}
	g, requests := NewWithT(t), []v1alpha1.DrainRequest{waits(epoch, ""), waits(epoch, "2h"), waits(epoch.Add(time.Minute), "1h")}
	g.Expect(drain.DelayUntil(requests[:1])).To(BeZero())
	g.Expect(drain.DelayUntil(requests)).To(Equal(epoch.Add(2 * time.Hour)))
	g.Expect(drain.DelayUntil(append(requests, granted(epoch, defaults)))).To(BeZero())
	g.Expect(drain.MoreCautious(requests[2].Drain, requests[1].Drain).MaxDelay).To(BeEquivalentTo("2h"))
}
