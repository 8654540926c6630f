package snapshot

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Fleet reads, with the user's own rights, the other clusters that one waits for. It reads each at most once.
type Fleet struct {
	client     client.Reader
	namespaces map[string][]Cluster
	// summaries is nil until it has been asked for, and empty if the user may not list all namespaces.
	summaries map[client.ObjectKey]*v1alpha1.ClusterMaintenance
}

// NewFleet returns a Fleet that has read nothing yet.
func NewFleet(c client.Reader) *Fleet {
	return &Fleet{client: c, namespaces: map[string][]Cluster{}}
}

// Summary returns a cluster's ClusterMaintenance, or nil if it has none. It is cheap enough for a whole wave.
func (f *Fleet) Summary(ctx context.Context, key client.ObjectKey) (*v1alpha1.ClusterMaintenance, error) {
	if f.summaries == nil {
		f.summaries = map[client.ObjectKey]*v1alpha1.ClusterMaintenance{}
		var all v1alpha1.ClusterMaintenanceList
		if f.client.List(ctx, &all) == nil {
			for i := range all.Items {
				f.summaries[client.ObjectKeyFromObject(&all.Items[i])] = &all.Items[i]
			}
		}
	}
	if len(f.summaries) > 0 {
		return f.summaries[key], nil
	}
	summary := &v1alpha1.ClusterMaintenance{}
	if err := f.client.Get(ctx, key, summary); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return summary, nil
}

// Cluster returns a cluster with its Machines.
func (f *Fleet) Cluster(ctx context.Context, key client.ObjectKey) (Cluster, error) {
	if _, read := f.namespaces[key.Namespace]; !read {
		s, err := LoadMachines(ctx, f.client, key.Namespace)
		if err != nil {
			return Cluster{}, err
		}
		f.namespaces[key.Namespace] = s.All()
	}
	if c := find(f.namespaces[key.Namespace], func(c *Cluster) bool { return c.Name == key.Name }); c != nil {
		return *c, nil
	}
	return Cluster{}, fmt.Errorf("cluster %s %w", key, ErrNotFound)
}
