package why

import (
	"cmp"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// Fleet is the other clusters, as far as the user may read them.
type Fleet interface {
	// Summary returns nil for a cluster without a ClusterMaintenance.
	Summary(client.ObjectKey) (*v1alpha1.ClusterMaintenance, error)
	Cluster(client.ObjectKey) (snapshot.Cluster, error)
}

// awaitedClusters explains the clusters behind a hold for an earlier wave or for maxClusters. The hold names
// those of its own namespace. Only a fleet-wide policy's status has the others.
func (e *explainer) awaitedClusters(h v1alpha1.Hold) []Step {
	var keys []client.ObjectKey
	for _, name := range h.Clusters {
		keys = append(keys, client.ObjectKey{Namespace: e.c.Namespace, Name: name})
	}
	var caveats []Step
	switch p := e.c.Policy(h.Name); {
	case slices.Contains(e.c.Hidden, h.Name):
		caveats = []Step{{Reason: "Forbidden", Message: fmt.Sprintf(
			"clusters of other namespaces are not shown: you may not read the fleet-wide policy %s, which lists them; ask whoever runs the fleet", h.Name)}}
	case p != nil && p.Spec.NamespaceSelector != nil:
		var elsewhere []client.ObjectKey
		elsewhere, caveats = e.awaitedElsewhere(p, h.Reason)
		keys = append(keys, elsewhere...)
	}
	return append(limit(keys, "clusters", e.awaitedCluster), caveats...)
}

// awaitedElsewhere returns the clusters of other namespaces that a fleet-wide policy may be waiting for, the likeliest first.
func (e *explainer) awaitedElsewhere(p *v1alpha1.MaintenancePolicy, reason string) (keys []client.ObjectKey, caveats []Step) {
	names := p.Status.EarlierClusters
	if reason == v1alpha1.MaxClustersReason {
		names = p.Status.Clusters
	}
	ranks := map[client.ObjectKey]standing{}
	var forbidden []string
	for _, name := range names {
		key := snapshot.Key(name, p.Namespace)
		if key.Namespace == e.c.Namespace {
			continue
		}
		switch summary, err := e.fleet.Summary(key); {
		case apierrors.IsForbidden(err):
			forbidden = append(forbidden, key.String())
		case err != nil:
			return nil, []Step{{Message: fmt.Sprintf("cannot read cluster %s: %v", key, err)}}
		case reason == v1alpha1.WaitingForWaveReason || summary != nil && summary.Status.Rollout != nil && summary.Status.Rollout.StartedAt != nil:
			keys, ranks[key] = append(keys, key), e.standingOf(summary)
		}
	}
	if len(forbidden) > 0 {
		caveats = []Step{{Reason: "Forbidden", Message: "you may not read the clusters " + text.List(forbidden, maxSiblings)}}
	}
	slices.SortStableFunc(keys, func(a, b client.ObjectKey) int { return cmp.Compare(ranks[a], ranks[b]) })
	// Those that seem to be through matter only if all do: then one of them is still in its soak.
	if i := slices.IndexFunc(keys, func(key client.ObjectKey) bool { return ranks[key] == through }); i > 0 {
		keys = keys[:i]
	}
	return keys, caveats
}

// standing is how far an earlier cluster is from letting the next wave go.
type standing int

const (
	failing standing = iota
	unobserved
	rolling
	behind
	through
)

func (e *explainer) standingOf(summary *v1alpha1.ClusterMaintenance) standing {
	if summary == nil || snapshot.Condition(summary, v1alpha1.ObservedCondition).Reason != v1alpha1.ObservedReason {
		return unobserved
	}
	has, hasErr := version.ParseGeneric(summary.Status.Version)
	wanted, wantedErr := version.ParseGeneric(e.c.Spec.Topology.Version)
	switch {
	case slices.ContainsFunc(summary.Status.Checks, func(c v1alpha1.CheckStatus) bool { return c.Result != v1alpha1.CheckPassed }):
		return failing
	case summary.Status.Rollout != nil:
		return rolling
	case hasErr == nil && wantedErr == nil && has.LessThan(wanted):
		return behind
	}
	return through
}

func (e *explainer) awaitedCluster(key client.ObjectKey) Step {
	c, err := e.fleet.Cluster(key)
	if err != nil {
		return Step{Kind: "Cluster", Name: key.String(), Message: fmt.Sprintf("cannot be read: %v", err)}
	}
	other := *e
	other.c, other.commands, other.awaited = c, e.commands.In(c.Namespace), true
	name := policy.NameFor(c, e.c.Namespace)
	if !other.first("cluster") {
		return Step{Kind: "Cluster", Name: name, Message: "as above"}
	}
	step := other.cluster()
	if report := c.Report(); report.Rollout == nil && report.Version != "" {
		step.Message = "runs " + report.Version + ", and has no rollout"
	}
	// A cluster that has finished its own rollout is not held by the check that the next wave waits for.
	step.Name, step.Causes = name, slices.Concat(other.caveats(), step.Causes, other.failingChecks())
	return step
}
