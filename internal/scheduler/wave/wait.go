package wave

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// minQuiet is the least that a change of templates waits, for Cluster API to bring it to the earlier clusters too.
	minQuiet = time.Minute
	// maxNamed is how many clusters a hold lists.
	maxNamed = 10
)

// Fleet is what one cluster's decision knows of the others. The zero value is a fleet without waves.
type Fleet struct {
	Directory *Directory
	// Standings lacks the clusters that this leader has not looked at yet.
	Standings map[types.NamespacedName]Standing
	// Slots are the clusters that count under maxClusters.
	Slots sets.Set[types.NamespacedName]
	// Awaited is whether a later cluster is waiting for this one now.
	Awaited bool
}

// Standing is what a cluster tells the waves after it.
type Standing struct {
	Version, Class string
	// Obstacle is why it proves nothing at present.
	Obstacle Obstacle
	// SoakStart is since when it has passed its checks, after its last rollout.
	SoakStart time.Time
}

// Obstacle is why a cluster does not let later ones go. It reads as the rest of a sentence about the cluster.
type Obstacle string

// The Obstacles.
const (
	Unseen       Obstacle = "has not been looked at yet"
	Unobserved   Obstacle = "cannot be reached"
	Paused       Obstacle = "is paused"
	Deleting     Obstacle = "is being deleted"
	Rolling      Obstacle = "has a rollout pending or running"
	NotAvailable Obstacle = "is not Available"
	Unchecked    Obstacle = "is having its checks evaluated"
	Failing      Obstacle = "does not pass its checks"
)

// Wait returns what keeps a cluster's rollout from beginning, and the clusters that this depends on.
func (f Fleet) Wait(cluster *clusterv1.Cluster, policies policy.Set, rollout *state.Rollout, now time.Time) (causes []v1alpha1.Hold, awaits []types.NamespacedName) {
	for _, p := range policies {
		if !policy.Orders(p.Rules) {
			continue
		}
		cause := v1alpha1.Hold{Reason: v1alpha1.WaitingForWaveReason, Name: p.Name}
		switch r := f.ruleOf(cluster, p); {
		case r == nil:
			cause.Message = policy.Describe(p.Name) + " has changed, and its waves are being worked out"
		case r.Problem != "":
			cause.Message = fmt.Sprintf("rollout.after of %s %s", policy.Describe(p.Name), r.Problem)
		case r.Rollout.After != nil:
			awaits = append(awaits, r.Earlier...)
			cause = f.waitFor(r, cause, cluster.Namespace, rollout, now)
		}
		if cause.Message != "" {
			cause.Message = text.Clip(cause.Message, 900)
			causes = append(causes, cause)
		}
	}
	return causes, awaits
}

// ruleOf returns nil while the directory is behind the policy, which may have been read live.
func (f Fleet) ruleOf(cluster *clusterv1.Cluster, p policy.Policy) *Rule {
	if f.Directory == nil {
		return nil
	}
	r := f.Directory.rules[variableKey(cluster)]
	if p.Object != nil {
		r = f.Directory.Rule(p.Object)
	}
	if r == nil || !r.Members.Has(client.ObjectKeyFromObject(cluster)) || !equality.Semantic.DeepEqual(r.Rollout, p.Rules.Rollout) {
		return nil
	}
	return r
}

// waitFor fills in the cause, whose message stays empty if the rule lets the rollout go.
func (f Fleet) waitFor(r *Rule, cause v1alpha1.Hold, namespace string, rollout *state.Rollout, now time.Time) v1alpha1.Hold {
	var (
		unready, soaking []types.NamespacedName
		why              string
		until            time.Time
	)
	for _, key := range r.Earlier {
		s, seen := f.Standings[key]
		if !seen {
			s.Obstacle = Unseen
		}
		if lack := s.lacks(rollout); lack != "" {
			unready, why = append(unready, key), cmp.Or(why, describe(key, namespace)+" "+lack)
		} else if end := s.SoakStart.Add(r.soak()); end.After(now) {
			if soaking = append(soaking, key); end.After(until) {
				until = end
			}
		}
	}
	// Where only templates change, quiet proves nothing: Cluster API may not have reached the earlier clusters yet.
	if quiet := rollout.PendingSince.Add(max(r.soak(), minQuiet)); !rollout.NewVersion && !rollout.NewClass && quiet.After(now) && quiet.After(until) {
		until = quiet
	}
	source := "rollout.after of " + policy.Describe(cause.Name)
	switch {
	case len(unready) > 0:
		cause.Clusters = named(unready, namespace)
		cause.Message = fmt.Sprintf("%s waits for %s: %s", source, text.Count(len(unready), "cluster"), why)
	case len(soaking) > 0:
		cause.Clusters, cause.Until = named(soaking, namespace), new(metav1.NewTime(until))
		cause.Message = fmt.Sprintf("%s waits until %s for the soak of %s", source, text.Time(until), text.Count(len(soaking), "cluster"))
	case !until.IsZero():
		cause.Until = new(metav1.NewTime(until))
		cause.Message = fmt.Sprintf("%s waits until %s, in case the same change of templates is on its way to the earlier clusters", source, text.Time(until))
	}
	return cause
}

// lacks says why a cluster has not proven a rollout, its soak aside, or returns "".
func (s Standing) lacks(rollout *state.Rollout) string {
	switch {
	case s.Obstacle != "" && s.Version == "":
		return string(s.Obstacle)
	case rollout.NewVersion && !inventory.AtLeast(s.Version, rollout.Version) && s.Obstacle != Rolling:
		return "does not run " + rollout.Version + " or later yet"
	case rollout.NewClass && s.Class != rollout.Class && s.Obstacle != Rolling:
		return "does not run ClusterClass " + rollout.Class + " yet"
	default:
		return string(s.Obstacle)
	}
}

// Full returns each maxClusters that has no slot for a cluster.
func (f Fleet) Full(cluster *clusterv1.Cluster, policies policy.Set) (causes []v1alpha1.Hold) {
	for _, p := range policies {
		r := f.ruleOf(cluster, p)
		if r == nil || !r.isFull(f.Slots) {
			continue
		}
		holders := r.Members.Intersection(f.Slots).UnsortedList()
		cause := v1alpha1.Hold{Reason: v1alpha1.MaxClustersReason, Name: p.Name, Clusters: named(holders, cluster.Namespace)}
		cause.Message = fmt.Sprintf("%s has no room under maxClusters %s; the cluster goes when another has finished", policy.Describe(p.Name), r.Rollout.MaxClusters)
		if len(holders) == 0 {
			cause.Message = fmt.Sprintf("%s has maxClusters %s, which lets no cluster begin; raise it", policy.Describe(p.Name), r.Rollout.MaxClusters)
		}
		causes = append(causes, cause)
	}
	return causes
}

// describe names a cluster to those who read another's status. A namespace may be a tenant's.
func describe(cluster types.NamespacedName, namespace string) string {
	if cluster.Namespace != namespace {
		return "a cluster of another namespace"
	}
	return "Cluster " + cluster.Name
}

func named(clusters []types.NamespacedName, namespace string) (names []string) {
	for _, c := range clusters {
		if c.Namespace == namespace {
			names = append(names, c.Name)
		}
	}
	slices.Sort(names)
	return names[:min(len(names), maxNamed)]
}
