package traffic

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestClientCountsWhatGoesWrong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		c := start(t.Context(), "db", time.Second, func(ctx context.Context, number int) error {
			return persist(ctx, etcdPatience, func(context.Context) error {
				// Write 0 is never taken, and write 1 only after a while.
				if number == 0 || number == 1 && time.Since(began) < 5*time.Second {
					return errors.New("no leader")
				}
				return nil
			})
		})
		c.read = func(context.Context) (map[int]bool, error) { return map[int]bool{1: true, 3: true}, nil }
		time.Sleep(4500 * time.Millisecond)

		NewWithT(t).Expect(c.Stop(t.Context())).To(And(
			HaveField("Sent", 4), HaveField("Failed", 1), HaveField("Lost", 1), HaveField("Errors", ConsistOf(HaveSuffix("no leader"))),
		))
	})
}
