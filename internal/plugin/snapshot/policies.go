package snapshot

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// Key returns what NAME or NAMESPACE/NAME means in the status of an object of the given namespace.
func Key(name, namespace string) client.ObjectKey {
	if other, name, qualified := strings.Cut(name, "/"); qualified {
		return client.ObjectKey{Namespace: other, Name: name}
	}
	return client.ObjectKey{Namespace: namespace, Name: name}
}

// readFleetPolicies reads the policies of other namespaces that one namespace's clusters name. A tenant
// usually may not, so one that cannot be read is left out.
func readFleetPolicies(ctx context.Context, c client.Reader, namespace string, summaries []v1alpha1.ClusterMaintenance) []v1alpha1.MaintenancePolicy {
	if namespace == "" {
		return nil
	}
	names := sets.New[string]()
	for i := range summaries {
		names.Insert(summaries[i].Status.Policies...)
	}
	var policies []v1alpha1.MaintenancePolicy
	for _, name := range sets.List(names) {
		var p v1alpha1.MaintenancePolicy
		if key := Key(name, namespace); key.Namespace != namespace && c.Get(ctx, key, &p) == nil {
			policies = append(policies, p)
		}
	}
	return policies
}

// sharePolicies gives each cluster its policies. Only drydock knows in which namespace a namespaceSelector
// is honoured, so a policy with one counts where drydock says that it applies.
func (s *Snapshot) sharePolicies(clusters []Cluster) {
	local, wide := map[string][]v1alpha1.MaintenancePolicy{}, map[client.ObjectKey]v1alpha1.MaintenancePolicy{}
	earlier := sets.New[client.ObjectKey]()
	for _, p := range s.Policies {
		if p.Spec.NamespaceSelector == nil {
			local[p.Namespace] = append(local[p.Namespace], p)
		} else {
			wide[client.ObjectKeyFromObject(&p)] = p
		}
		for _, name := range p.Status.EarlierClusters {
			earlier.Insert(Key(name, p.Namespace))
		}
	}
	for i := range clusters {
		c := &clusters[i]
		c.Policies, c.GoesFirst = slices.Clip(local[c.Namespace]), earlier.Has(client.ObjectKeyFromObject(c))
		for _, name := range c.Report().Policies {
			key := Key(name, c.Namespace)
			if p, ok := wide[key]; ok {
				c.Policies = append(c.Policies, p)
			} else if key.Namespace != c.Namespace {
				c.Hidden = append(c.Hidden, name)
			}
		}
	}
}

// Policy returns the policy that the cluster's status has under a name, or nil.
func (c Cluster) Policy(name string) *v1alpha1.MaintenancePolicy {
	return find(c.Policies, func(p *v1alpha1.MaintenancePolicy) bool { return policy.NameFor(p, c.Namespace) == name })
}

// Wave returns the cluster's place in the order of rollouts, from 1, or 0 if it is not known to have one.
func (c Cluster) Wave() int32 {
	var wave int32
	for i := range c.Policies {
		if p := &c.Policies[i]; p.Spec.Rollout.After != nil && policy.Selects(p, c.Cluster) {
			if p.Status.Wave == 0 {
				return 0
			}
			wave = max(wave, p.Status.Wave)
		}
	}
	if wave == 0 && c.GoesFirst {
		return 1
	}
	return wave
}
