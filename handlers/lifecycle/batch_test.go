package lifecycle

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
)

func TestNoCallerGetsAReadThatBeganBeforeIt(t *testing.T) {
	g := NewWithT(t)
	began, finish := make(chan struct{}), make(chan int)
	b := newBatcher(func(context.Context, string) (int, error) {
		began <- struct{}{}
		return <-finish, nil
	})

	first := b.join("shop")
	<-began
	second, third := b.join("shop"), b.join("shop")
	finish <- 1
	<-began
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(second.wait(gone)).Error().To(MatchError(context.Canceled))
	finish <- 2

	g.Expect(first.wait(t.Context())).To(Equal(1))
	g.Expect(third.wait(t.Context())).To(Equal(2))
}
