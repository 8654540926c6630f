package wave_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
	"github.com/capi-drydock/drydock/internal/state"
)

var now = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: "shop", Name: name}
}

func env(name string) v1alpha1.LabelSelector {
	return v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"env": v1alpha1.LabelValue(name)}}
}

// fleetOf has the clusters dev, staging, prod and prod-2, and a policy for each order such as "prod<staging".
func fleetOf(orders ...string) wave.Objects {
	var o wave.Objects
	for _, name := range []string{"prod", "prod-2", "staging", "dev"} {
		o.Clusters = append(o.Clusters, clusterv1.Cluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"env": strings.TrimSuffix(name, "-2")}},
		})
	}
	for _, order := range orders {
		later, earlier, _ := strings.Cut(order, "<")
		p := v1alpha1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: later}}
		p.Spec.ClusterSelector, p.Spec.Rollout.After = env(later), &v1alpha1.Wave{ClusterSelector: env(earlier), Soak: "24h"}
		o.Policies = append(o.Policies, p)
	}
	return o
}

func TestTheOrderOfWaves(t *testing.T) {
	everywhere := &v1alpha1.LabelSelector{}
	for _, c := range []struct {
		name    string
		orders  []string
		edit    func(*wave.Objects)
		wave    int32
		problem string
	}{
		{name: "second", orders: []string{"prod<staging"}, wave: 2},
		{name: "third", orders: []string{"prod<staging", "staging<dev"}, wave: 3},
		{name: "nothing", orders: []string{"prod<qa"}, wave: 2, problem: "selects no cluster"},
		{name: "itself", orders: []string{"prod<prod"}, problem: "its own policy"},
		{name: "a cycle", orders: []string{"prod<staging", "staging<dev", "dev<prod"}, problem: "cycle"},
		{name: "behind a cycle", orders: []string{"prod<staging", "staging<dev", "dev<staging"}},
		{name: "a cycle through a policy that only observes", orders: []string{"prod<staging", "staging<prod"}, wave: 2,
			edit: func(o *wave.Objects) { o.Policies[1].Spec.Mode = v1alpha1.ModeObserve }},
		{name: "a tenant's reach", orders: []string{"prod<staging"}, wave: 2, problem: "--fleet-namespace",
			edit: func(o *wave.Objects) { o.Policies[0].Spec.Rollout.After.NamespaceSelector = everywhere }},
		{name: "another namespace's staging, for a tenant", orders: []string{"prod<staging"}, wave: 2, problem: "selects no cluster",
			edit: func(o *wave.Objects) {
				o.Clusters[2].Namespace, o.Policies[0].Spec.NamespaceSelector = "other", everywhere
			}},
		{name: "another namespace's staging, for the fleet", orders: []string{"prod<staging"}, wave: 2, edit: func(o *wave.Objects) {
			o.Clusters[2].Namespace, o.Policies[0].Spec.NamespaceSelector, o.Shard.FleetNamespace = "other", everywhere, "shop"
		}},
		{name: "another shard's staging", orders: []string{"prod<staging"}, wave: 2, problem: "another shard", edit: func(o *wave.Objects) {
			o.Shard.WatchFilter, o.Clusters[0].Labels[clusterv1.WatchLabel] = "one", "one"
		}},
		{name: "namespaces that the shard cannot see", orders: []string{"prod<staging"}, wave: 2, problem: "cannot see", edit: func(o *wave.Objects) {
			o.Shard, o.Namespaces = policy.Shard{Namespace: "shop", FleetNamespace: "shop"}, map[string]labels.Set{"shop": nil, "other": nil}
			o.Policies[0].Spec.NamespaceSelector = everywhere
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, o := NewWithT(t), fleetOf(c.orders...)
			if c.edit != nil {
				c.edit(&o)
			}
			r := wave.NewDirectory(o).Rule(&o.Policies[0])
			g.Expect(r.Wave).To(Equal(c.wave))
			g.Expect(r.Problem).To(ContainSubstring(c.problem))
			g.Expect(r.Problem == "").To(Equal(c.problem == ""), r.Problem)
		})
	}
}

func TestWhatARolloutWaitsFor(t *testing.T) {
	ago := func(d time.Duration) time.Time { return now.Add(-d) }
	soaked, justNow, longAgo := ago(25*time.Hour), metav1.NewTime(now), metav1.NewTime(ago(25*time.Hour))
	upgrade := state.Rollout{Version: "v1.34.0+rke2r2", NewVersion: true, PendingSince: justNow}
	rebase := state.Rollout{Class: "next", NewClass: true, PendingSince: justNow}
	for _, c := range []struct {
		name    string
		rollout state.Rollout
		staging wave.Standing
		want    string
	}{
		{"the same version", upgrade, wave.Standing{Version: "v1.34.0+rke2r2", SoakStart: soaked}, ""},
		{"a later version", upgrade, wave.Standing{Version: "v1.35.0+rke2r1", SoakStart: soaked}, ""},
		{"a later build", upgrade, wave.Standing{Version: "v1.34.0+rke2r3", SoakStart: soaked}, ""},
		{"an earlier build", upgrade, wave.Standing{Version: "v1.34.0+rke2r1", SoakStart: soaked}, "does not run v1.34.0+rke2r2"},
		{"an old soak", upgrade, wave.Standing{Version: "v1.33.0", SoakStart: soaked}, "does not run"},
		{"no version", upgrade, wave.Standing{SoakStart: soaked}, "does not run"},
		{"a running soak", upgrade, wave.Standing{Version: "v1.34.0", SoakStart: ago(23 * time.Hour)}, "until 2027-03-01T13:00:00Z"},
		{"a pause", upgrade, wave.Standing{Obstacle: wave.Paused}, "Cluster staging is paused"},
		{"an outage", upgrade, wave.Standing{Version: "v1.34.0", SoakStart: soaked, Obstacle: wave.Unobserved}, "cannot be reached"},
		{"a deletion", upgrade, wave.Standing{Version: "v1.34.0", SoakStart: soaked, Obstacle: wave.Deleting}, "is being deleted"},
		{"another class", rebase, wave.Standing{Version: "v1.33.0", Class: "first", SoakStart: soaked}, "does not run ClusterClass next"},
		{"the same class", rebase, wave.Standing{Version: "v1.33.0", Class: "next", SoakStart: soaked}, ""},
		{"quiet, after an edit", state.Rollout{PendingSince: justNow}, wave.Standing{SoakStart: soaked}, "until 2027-03-02T12:00:00Z"},
		{"a rollout, long after an edit", state.Rollout{PendingSince: longAgo}, wave.Standing{Obstacle: wave.Rolling}, "has a rollout"},
		{"quiet, long after an edit", state.Rollout{PendingSince: longAgo}, wave.Standing{SoakStart: soaked}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, o := NewWithT(t), fleetOf("prod<staging")
			f := wave.Fleet{Directory: wave.NewDirectory(o), Standings: map[types.NamespacedName]wave.Standing{key("staging"): c.staging}}
			causes, awaits := f.Wait(&o.Clusters[0], policy.For(&o.Clusters[0], o.Policies), &c.rollout, now)
			g.Expect(awaits).To(ConsistOf(key("staging")))
			if c.want == "" {
				g.Expect(causes).To(BeEmpty())
			} else {
				g.Expect(causes).To(ConsistOf(HaveField("Message", ContainSubstring(c.want))))
			}
		})
	}
}

func TestWhatIsNotKnownHolds(t *testing.T) {
	g, o := NewWithT(t), fleetOf("prod<staging")
	f, prod := wave.Fleet{Directory: wave.NewDirectory(o)}, &o.Clusters[0]
	wait := func() []v1alpha1.Hold {
		causes, _ := f.Wait(prod, policy.For(prod, o.Policies), &state.Rollout{NewVersion: true}, now)
		return causes
	}
	g.Expect(wait()).To(ConsistOf(HaveField("Message", ContainSubstring("has not been looked at yet"))))
	o.Policies[0].Spec.Rollout.After = &v1alpha1.Wave{ClusterSelector: env("dev")}
	g.Expect(wait()).To(ConsistOf(HaveField("Message", ContainSubstring("has changed"))))
}

func TestRoomUnderMaxClusters(t *testing.T) {
	for limit, room := range map[string]int{"0": 0, "1": 1, "1%": 1, "50%": 1, "51%": 2, "9": 2} {
		g, o := NewWithT(t), fleetOf("prod<staging")
		o.Policies[0].Spec.Rollout.MaxClusters = new(intstr.Parse(limit))
		d, slots := wave.NewDirectory(o), sets.New(key("staging"))
		for _, name := range []string{"prod", "prod-2"} {
			if d.HasRoom(key(name), slots) {
				slots.Insert(key(name))
			}
		}
		g.Expect(slots).To(HaveLen(1+room), limit)
	}
}
