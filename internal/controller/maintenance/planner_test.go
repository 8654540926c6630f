package maintenance

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
)

func TestAnAnnouncedMaintenanceIsSeldomPlanned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var loads atomic.Int32
		p := newPlanner(func(_ context.Context, _ types.NamespacedName, _ []v1alpha1.DrainOptions, use func(*dryrun.Snapshot)) error {
			loads.Add(1)
			use(&dryrun.Snapshot{})
			return nil
		}, clock.RealClock{}, func(types.NamespacedName) {})
		m, start := &v1alpha1.NodeMaintenance{}, time.Now().Add(7*24*time.Hour)
		for time.Now().Before(start) {
			p.get(t.Context(), m, start)
			time.Sleep(time.Minute)
		}
		g.Expect(loads.Load()).To(BeNumerically("~", 10, 2), "in a week")
		g.Expect(p.get(t.Context(), m, time.Time{})).To(BeNil(), "it starts with a new plan")
	})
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
