package snapshot

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube/leader"
)

// leaseSlack allows for a change of leader, and for this machine's clock being ahead.
const leaseSlack = time.Minute

// Leaders are drydock's leader Leases, one for each installation, as they were at some time. They are the
// only sign of a stopped drydock, whose statuses stay as they were.
type Leaders struct {
	Leases []coordinationv1.Lease
	At     time.Time
}

func readLeaders(ctx context.Context, c client.Reader) Leaders {
	var leases coordinationv1.LeaseList
	// The viewer role may list Leases of this one name. A shard's clusters, and a user who is confined to a
	// namespace, do without the warning.
	if c.List(ctx, &leases, client.MatchingFields{"metadata.name": leader.LeaseName("", "")}) != nil {
		return Leaders{}
	}
	return Leaders{Leases: leases.Items, At: time.Now()}
}

// silence returns a warning if the term that a status was written in has ended with no successor, or "".
func (l Leaders) silence(observedBy string) string {
	var warning string
	for i := range l.Leases {
		lease := &l.Leases[i]
		holder, renewed := ptr.Deref(lease.Spec.HolderIdentity, ""), ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{})
		switch {
		case !leader.IsLastTerm(lease, observedBy):
		case holder != "" && l.At.Sub(renewed.Time) < leaseSlack:
			return ""
		default:
			warning = fmt.Sprintf("drydock seems to have stopped: nobody has held Lease %s/%s since %s. Statuses are as of then, and nothing moves until it is back",
				lease.Namespace, lease.Name, renewed.UTC().Format(time.RFC3339))
		}
	}
	return warning
}

// Silence reads what a Snapshot would have as a Cluster's Silent. If it cannot, that is "".
func Silence(ctx context.Context, c client.Reader, cluster client.ObjectKey) string {
	summary := &v1alpha1.ClusterMaintenance{}
	if c.Get(ctx, cluster, summary) != nil {
		return ""
	}
	return readLeaders(ctx, c).silence(summary.Status.ObservedBy)
}
