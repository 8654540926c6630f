package plugin

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
)

func newStatus(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [CLUSTER]",
		Short: "Show every cluster at a glance, or one with its groups, drains and holds",
		Example: `  kubectl drydock status -A
  kubectl drydock status prod`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: firstOnly(s.completeNames(snapshot.KindCluster)),
		RunE:              s.run(s.status),
	}
	s.addClusterFlag(cmd)
	s.addAllNamespacesFlag(cmd)
	s.addOutputFlag(cmd)
	return cmd
}

func (s *session) status(ctx context.Context, args []string) error {
	if len(args) == 1 {
		s.cluster = args[0]
	}
	clusters, err := s.clusters(ctx, snapshot.Load)
	switch {
	case err != nil:
		return err
	case s.format != "":
		return s.out.Encode(s.format, objectsOf(clusters))
	case s.cluster != "":
		s.out.Cluster(clusters[0], time.Now())
	case len(clusters) > 0:
		s.out.Fleet(clusters, s.allNamespaces)
		s.warnOfSilence(clusters...)
	case s.allNamespaces:
		s.errOut.Linef(view.Normal, "No clusters found.")
	default:
		s.errOut.Linef(view.Normal, "No clusters found in namespace %s; -A looks in all.", s.namespace)
	}
	return nil
}

// warnOfSilence warns, once, if drydock is known not to be running for one of the clusters.
func (s *session) warnOfSilence(clusters ...snapshot.Cluster) {
	for _, c := range clusters {
		if c.Silent != "" {
			s.warnf("%s", c.Silent)
			return
		}
	}
}

// objectsOf returns drydock's objects for some clusters, as kubectl get would list them.
func objectsOf(clusters []snapshot.Cluster) *corev1.List {
	list := &corev1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: []runtime.RawExtension{}}
	add := func(kind string, object client.Object) {
		list.Items = append(list.Items, runtime.RawExtension{Object: printable(kind, object)})
	}
	for _, c := range clusters {
		if c.Summary != nil {
			add("ClusterMaintenance", c.Summary)
		}
		for i := range c.Maintenances {
			add("NodeMaintenance", &c.Maintenances[i])
		}
		for i := range c.Drains {
			add("NodeDrain", &c.Drains[i])
		}
	}
	return list
}

// printable gives one of drydock's objects back the kind that decoding took, and drops its managedFields.
func printable(kind string, object client.Object) client.Object {
	object.GetObjectKind().SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	object.SetManagedFields(nil)
	return object
}
