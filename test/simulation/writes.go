package simulation

import (
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

var errLost = errors.New("the connection was lost")

// write returns what a request makes of the stored object, which may be nil. It returns nil to delete that.
type write func(stored client.Object) (client.Object, error)

// send carries one of the leader's writes to the store, through whatever fault there is, and puts the answer in o.
// A pass writes its NodeDrains side by side, so what becomes of one must not depend on the others.
func (l *leader) send(o client.Object, request write) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	k, w := kindOf(o), l.world
	if l.dead && (k != drainKind || l.diedAt != drainKind) {
		return errLost
	}
	if w.crash != nil && w.rollNow(3, "crash", o.GetName()) == 0 {
		l.dead, l.diedAt = true, k
		return errors.Join(errLost, l.apply(o, request, false))
	}
	if !time.Now().Before(w.lossyUntil) {
		return l.apply(o, request, true)
	}
	switch w.rollNow(6, k.String(), o.GetName()) {
	case 0:
		w.counts[lostWrites]++
		return errLost
	case 1:
		w.counts[lostAnswers]++
		_ = l.apply(o, request, false)
		return errLost
	case 2:
		w.counts[repeatedWrites]++
		_ = l.apply(o, request, false)
	}
	return l.apply(o, request, true)
}

func (l *leader) apply(o client.Object, request write, answers bool) error {
	stored := l.find(kindOf(o), o.GetName())
	next, err := request(stored)
	switch {
	case err != nil:
		return err
	case next == nil:
		l.written = append(l.written, l.delete(stored))
		return nil
	}
	l.defect.miswrite(stored, next)
	if l.written = append(l.written, l.put(next)); answers {
		assign(o, clone(next))
	}
	return nil
}
