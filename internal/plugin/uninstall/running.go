package uninstall

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube/leader"
)

// electionRound is longer than the time between two attempts of a replica to take or renew a Lease.
const electionRound = 5 * time.Second

// findRunning says which running drydock looks after one of the managed clusters, or returns "".
func findRunning(ctx context.Context, c client.Client, in *installation) (string, error) {
	var all coordinationv1.LeaseList
	if err := c.List(ctx, &all, client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("metadata.namespace", corev1.NamespaceNodeLease)}); err != nil {
		return "", err
	}
	leases, unelected := in.leaders(all.Items)
	switch lease, err := awaitRenewal(ctx, c, leases); {
	case err != nil:
		return "", err
	case lease != nil:
		return fmt.Sprintf("as the holder of Lease %s/%s", lease.Namespace, lease.Name), nil
	}
	namespace, err := findUnelected(ctx, c, unelected)
	if namespace == "" {
		return "", err
	}
	return "for namespace " + namespace, err
}

// leaders returns the Leases of the shards that have a managed cluster, and one cluster for each namespace and
// watch filter whose report came from none of their leaders.
func (in *installation) leaders(all []coordinationv1.Lease) (leases []coordinationv1.Lease, unelected []client.ObjectKey) {
	reports := map[client.ObjectKey]v1alpha1.ClusterMaintenanceStatus{}
	for i := range in.summaries.Items {
		reports[client.ObjectKeyFromObject(&in.summaries.Items[i])] = in.summaries.Items[i].Status
	}
	names, asked := sets.New[string](), sets.New[string]()
	for i := range in.clusters.Items {
		c := &in.clusters.Items[i]
		if !isManaged(c) {
			continue
		}
		filter, observedBy := c.Labels[clusterv1.WatchLabel], reports[client.ObjectKeyFromObject(c)].ObservedBy
		narrowest := leader.LeaseName(c.Namespace, filter)
		shards := []string{leader.LeaseName("", ""), leader.LeaseName("", filter), leader.LeaseName(c.Namespace, ""), narrowest}
		names.Insert(shards...)
		if !asked.Has(narrowest) && !slices.ContainsFunc(all, func(l coordinationv1.Lease) bool {
			return slices.Contains(shards, l.Name) && leader.IsLastTerm(&l, observedBy)
		}) {
			asked.Insert(narrowest)
			unelected = append(unelected, client.ObjectKeyFromObject(c))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(l coordinationv1.Lease) bool { return !names.Has(l.Name) }), unelected
}

// awaitRenewal returns the first of the Leases that is renewed or taken, or nil once any replica would have
// done so. The times in a Lease would be quicker to go by, but this machine's clock may differ from the leader's.
func awaitRenewal(ctx context.Context, c client.Reader, leases []coordinationv1.Lease) (*coordinationv1.Lease, error) {
	held := func(l coordinationv1.Lease) bool { return ptr.Deref(l.Spec.HolderIdentity, "") != "" }
	patience := electionRound
	if slices.ContainsFunc(leases, held) {
		// Another replica must first see the last renewal, and then see it run out.
		patience += leader.LeaseDuration + electionRound
	}
	for deadline := time.Now().Add(patience); len(leases) > 0 && time.Now().Before(deadline) && pause(ctx, electionRound/10); {
		for _, before := range leases {
			var now coordinationv1.Lease
			if err := c.Get(ctx, client.ObjectKeyFromObject(&before), &now); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			if held(now) && !now.Spec.RenewTime.Equal(before.Spec.RenewTime) {
				return &now, nil
			}
		}
	}
	return nil, ctx.Err()
}
