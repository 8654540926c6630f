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
	var watch bool
	cmd := &cobra.Command{
		Use:   "status [CLUSTER... | -l SELECTOR]",
		Short: "Show the fleet on one screen, or some clusters with their groups, drains and holds",
		Example: `  kubectl drydock status -A --watch
  kubectl drydock status -l env=prod -o wide
  kubectl drydock status prod`,
		ValidArgsFunction: s.completeNames(snapshot.KindCluster),
		RunE: s.run(func(ctx context.Context, args []string) error {
			read := func(ctx context.Context) (view.Picture, error) { return s.status(ctx, args, watch) }
			if watch {
				return s.keepShowing(ctx, read)
			}
			picture, err := read(ctx)
			if err != nil {
				return err
			}
			return picture(s.out, time.Now())
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "Keep it current until Ctrl-C")
	s.addSelectorFlag(cmd, "Clusters")
	s.addAllNamespacesFlag(cmd)
	s.addOutputFlag(cmd)
	return cmd
}

func (s *session) status(ctx context.Context, args []string, watch bool) (view.Picture, error) {
	clusters, err := s.selectClusters(ctx, snapshot.Load, args)
	if err != nil {
		return nil, err
	}
	return func(t *view.Terminal, now time.Time) error {
		// A watch owns the screen, so its warnings are part of the picture.
		notes := s.errOut
		if watch {
			notes = t
		}
		switch {
		case s.format == view.Name:
			return t.Encode(s.format, namesOf(clusters))
		case s.format != "":
			return t.Encode(s.format, objectsOf(clusters))
		case len(clusters) == 0:
			notes.Linef(view.Normal, "%s", s.noClusters())
		case len(args) > 0 || s.cluster != "":
			t.Clusters(clusters, now)
		default:
			t.Fleet(clusters, s.allNamespaces, now)
			if silent := silence(clusters); silent != "" {
				notes.Linef(view.Warning, "warning: %s", silent)
			}
		}
		return nil
	}, nil
}

func (s *session) noClusters() string {
	if s.allNamespaces {
		return "No clusters found."
	}
	return "No clusters found in namespace " + s.namespace + "; -A looks in all."
}

// namesOf returns clusters as kubectl get -o name would, which every command takes.
func namesOf(clusters []snapshot.Cluster) view.Names {
	var names view.Names
	for _, c := range clusters {
		names = append(names, "cluster.cluster.x-k8s.io/"+c.Name)
	}
	return names
}

// warnOfSilence warns, once, if drydock is known not to be running for one of the clusters.
func (s *session) warnOfSilence(clusters ...snapshot.Cluster) {
	if silent := silence(clusters); silent != "" {
		s.warnf("%s", silent)
	}
}

func silence(clusters []snapshot.Cluster) string {
	for _, c := range clusters {
		if c.Silent != "" {
			return c.Silent
		}
	}
	return ""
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
