package maintenance

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
)

// readsInAWeek returns when a cluster is read for a maintenance that starts in a week, as the time that is left then.
// The cluster lacks the maintenance's node, which is worth a warning, while troubled says so.
func readsInAWeek(t *testing.T, troubled func(left time.Duration) bool) (reads []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now().Add(week)
		p := newPlanner(func(_ context.Context, _ types.NamespacedName, _ []v1alpha1.DrainOptions, use func(*dryrun.Snapshot)) error {
			reads = append(reads, time.Until(start))
			snapshot := &dryrun.Snapshot{}
			if !troubled(time.Until(start)) {
				snapshot.Nodes = []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}
			}
			use(snapshot)
			return nil
		}, clock.RealClock{}, func(types.NamespacedName) {})
		m := &v1alpha1.NodeMaintenance{Spec: v1alpha1.NodeMaintenanceSpec{NodeNames: []string{"a"}}}
		for time.Now().Before(start) {
			p.get(t.Context(), m, start)
			synctest.Wait()
			time.Sleep(time.Until(p.get(t.Context(), m, start).expires))
		}
		NewWithT(t).Expect(p.get(t.Context(), m, time.Time{})).To(BeNil(), "it starts with a new plan")
		synctest.Wait()
		reads = reads[:len(reads)-1]
	})
	return reads
}

const week = 7 * 24 * time.Hour

func TestAWarningLeavesHalfOfTheTime(t *testing.T) {
	g := NewWithT(t)
	reads := readsInAWeek(t, func(time.Duration) bool { return false })
	g.Expect(reads).To(HaveLen(11))
	// A later read would leave less than half to a budget that changed just after the one before.
	for i, left := range reads[1:] {
		g.Expect(left).To(Equal(min(reads[i]/2, reads[i]-minAnnouncedRefresh)))
	}
}

func TestAWarningThatStandsIsSeldomRenewed(t *testing.T) {
	g := NewWithT(t)
	g.Expect(len(readsInAWeek(t, func(time.Duration) bool { return true }))).To(BeNumerically("<", 700))

	for _, mendedAfter := range []time.Duration{time.Minute, 10 * time.Minute, 24 * time.Hour} {
		reads := readsInAWeek(t, func(left time.Duration) bool { return week-left < mendedAfter })
		noticedAfter := week - reads[slices.IndexFunc(reads, func(left time.Duration) bool { return week-left >= mendedAfter })]
		g.Expect(noticedAfter - mendedAfter).To(BeNumerically("<=", min(mendedAfter, minAnnouncedRefresh)))
	}
}

func TestPlannerSharesSnapshotsAndIsolatesClusters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var loads atomic.Int32
		p := newPlanner(func(_ context.Context, cluster types.NamespacedName, _ []v1alpha1.DrainOptions, use func(*dryrun.Snapshot)) error {
			if cluster.Name == "dead" {
				time.Sleep(5 * time.Second)
				return errors.New("timeout")
			}
			loads.Add(1)
			time.Sleep(time.Second)
			use(&dryrun.Snapshot{})
			return nil
		}, clock.RealClock{}, func(types.NamespacedName) {})
		get := func(name, cluster string, generation int64) *answer {
			defer synctest.Wait()
			return p.get(t.Context(), &v1alpha1.NodeMaintenance{
				ObjectMeta: metav1.ObjectMeta{Name: name, Generation: generation}, Spec: v1alpha1.NodeMaintenanceSpec{ClusterName: cluster},
			}, time.Time{})
		}

		g.Expect(get("lost", "dead", 1)).To(BeNil())
		for _, name := range []string{"a", "b", "c", "d"} {
			g.Expect(get(name, "prod", 1)).To(BeNil())
		}
		time.Sleep(3 * time.Second)
		g.Expect(get("d", "prod", 1)).NotTo(BeNil())
		g.Expect(loads.Load()).To(BeEquivalentTo(2), "one for the first, and one for those that came meanwhile")
		g.Expect(get("d", "prod", 2)).To(BeNil(), "a plan is for one spec")

		time.Sleep(minRefresh)
		g.Expect(get("a", "prod", 1)).NotTo(BeNil(), "the old plan stands while the new one is made")
		g.Expect(loads.Load()).To(BeEquivalentTo(4))
		g.Expect(get("lost", "dead", 1).Problem.Reason).To(Equal(v1alpha1.UnreachableReason))
		time.Sleep(5 * time.Second)
	})
}
