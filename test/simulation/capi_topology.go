package simulation

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
)

// hookRetry is how long Cluster API keeps an answer that holds.
const hookRetry = 5 * time.Second

// upgrade is the state of the topology controller.
type upgrade struct {
	// minor is that of the topology's version. running is whether that has yet to reach all Machines.
	minor   int
	running bool
	// hook is the one to ask next, if any, and askAt when.
	hook  v1alpha1.UpgradeHook
	askAt time.Time
	// controlPlaneAt is when the control plane got its version.
	controlPlaneAt time.Time
}

// mayMakeMachines is the preflight check against an upgrade that is pending and has not begun.
func (c *cluster) mayMakeMachines() bool { return c.upgrade.hook != v1alpha1.BeforeClusterUpgrade }

// reconcileTopology gives a new version to the control plane, and then to one MachineDeployment at a time.
func (c *cluster) reconcileTopology() {
	u, target := &c.upgrade, version(c.upgrade.minor)
	if !u.running || c.controlPlane.RunningVersion != c.controlPlane.Version || u.hook != "" && !c.mayPass(u.hook) {
		return
	}
	switch u.hook {
	case v1alpha1.BeforeClusterUpgrade:
		c.awaitHook(v1alpha1.BeforeControlPlaneUpgrade)
	case v1alpha1.BeforeControlPlaneUpgrade:
		c.judgeUpgrade()
		c.controlPlane.Version, u.controlPlaneAt = target, time.Now()
		c.awaitHook(v1alpha1.BeforeWorkersUpgrade)
	case v1alpha1.BeforeWorkersUpgrade:
		c.awaitHook("")
	default:
		for _, g := range c.groups {
			if g.version != target {
				g.version = target
				g.apply()
			}
			if slices.ContainsFunc(g.sets, func(s *set) bool { return s.version != target && s.size() > 0 }) {
				return
			}
		}
		u.running = false
		c.awaitHook("")
	}
}

// awaitHook notes on the Cluster how far the upgrade has come.
func (c *cluster) awaitHook(hook v1alpha1.UpgradeHook) {
	if c.upgrade.hook != "" {
		c.logf("the upgrade of %s passes %s", c.name, c.upgrade.hook)
	}
	c.upgrade.hook = hook
	edit(&c.store, c.object(), func(object *clusterv1.Cluster) {
		pending := []string{"AfterClusterUpgrade"}
		if hook == v1alpha1.BeforeWorkersUpgrade {
			pending = append(pending, string(hook))
		}
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, runtimev1.PendingHooksAnnotation, strings.Join(pending, ","))
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, clusterv1.ClusterTopologyUpgradeStepAnnotation, c.controlPlane.Version)
		if !c.upgrade.running {
			delete(object.Annotations, runtimev1.PendingHooksAnnotation)
			delete(object.Annotations, clusterv1.ClusterTopologyUpgradeStepAnnotation)
		}
	})
}

// mayPass asks drydock. Its handler reads all but the ClusterMaintenance live.
func (c *cluster) mayPass(hook v1alpha1.UpgradeHook) bool {
	if !c.passed(c.upgrade.askAt) {
		return false
	}
	if l := c.leader; l != nil {
		live := apiClient{leader: l, tables: &c.tables}
		view := hold.View{
			Cluster: c.defect.misread(c.object()).(*clusterv1.Cluster), Term: l.term, ControlPlaneVersion: c.controlPlane.Version,
			Policies: items[v1alpha1.MaintenancePolicy](live, ""), Maintenances: items[v1alpha1.NodeMaintenance](live, c.name),
		}
		if report := get[*v1alpha1.ClusterMaintenance](&l.cache, c.name); report != nil {
			view.Status = report.Status
		}
		if !hold.Upgrade(hook, view, time.Now()).Held() {
			return true
		}
	}
	c.upgrade.askAt = time.Now().Add(hookRetry)
	return c.passed(c.upgrade.askAt)
}
