package leader

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	clocktesting "k8s.io/utils/clock/testing"
)

type fakeLock struct {
	resourcelock.Interface
	update func() error
}

func (l fakeLock) Update(context.Context, resourcelock.LeaderElectionRecord) error { return l.update() }

type fakeTransport struct{}

func (fakeTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Body: http.NoBody}, nil
}

func TestOnlyACurrentLeaderWrites(t *testing.T) {
	g := NewWithT(t)
	clock := clocktesting.NewFakeClock(time.Now())
	lock := &fakeLock{update: func() error { return nil }}
	e := &Election{identity: "me", clock: clock, lock: lock}
	send := func(method string) error {
		response, err := e.Fence(fakeTransport{}).RoundTrip(httptest.NewRequestWithContext(t.Context(), method, "/", http.NoBody))
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	renew := func(holder string) error {
		return e.Lock().Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: holder, LeaderTransitions: 3})
	}

	g.Expect(send(http.MethodPatch)).To(MatchError(ErrNotLeader))
	g.Expect(send(http.MethodGet)).To(Succeed())

	g.Expect(renew("me")).To(Succeed())
	g.Expect(e.Term()).To(Equal("me_3"))
	g.Expect(send(http.MethodPatch)).To(Succeed())

	clock.Step(writeWindow)
	lock.update = func() error { return errors.New("conflict") }
	g.Expect(renew("me")).NotTo(Succeed())
	g.Expect(send(http.MethodPost)).To(MatchError(ErrNotLeader))

	lock.update = func() error { clock.Step(LeaseDuration); return nil }
	g.Expect(renew("me")).To(Succeed())
	g.Expect(send(http.MethodDelete)).To(MatchError(ErrNotLeader), "it was frozen before the answer came")

	lock.update = func() error { return nil }
	g.Expect(errors.Join(renew("me"), renew(""))).To(Succeed())
	g.Expect(send(http.MethodPut)).To(MatchError(ErrNotLeader), "it has stepped down")
}

func TestTermOfALease(t *testing.T) {
	g := NewWithT(t)
	now := time.Now()
	lease := coordinationv1.LeaseSpec{
		HolderIdentity: new("me"), LeaseTransitions: new(int32(3)), LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NewMicroTime(now)),
	}
	g.Expect(termOf(lease, now.Add(14*time.Second))).To(Equal("me_3"))
	g.Expect(termOf(lease, now.Add(15*time.Second))).To(BeEmpty())
	lease.HolderIdentity = new("")
	g.Expect(termOf(lease, now)).To(BeEmpty())
	g.Expect(termOf(coordinationv1.LeaseSpec{}, now)).To(BeEmpty())
}
