package uninstall

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube/registration"
	"github.com/capi-drydock/drydock/internal/text"
)

// installation is every object that drydock may have written, or that depends on it.
type installation struct {
	configs    runtimev1.ExtensionConfigList
	namespaces corev1.NamespaceList
	// inUse guard against helm uninstall. They are read only for an uninstall from every namespace.
	inUse corev1.ConfigMapList

	classes     clusterv1.ClusterClassList
	clusters    clusterv1.ClusterList
	deployments clusterv1.MachineDeploymentList
	sets        clusterv1.MachineSetList
	pools       clusterv1.MachinePoolList
	machines    clusterv1.MachineList

	maintenances v1alpha1.NodeMaintenanceList
	drains       v1alpha1.NodeDrainList
	summaries    v1alpha1.ClusterMaintenanceList
}

func survey(ctx context.Context, c client.Reader, namespace string) (*installation, error) {
	in := &installation{}
	if err := c.List(ctx, &in.clusters, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	for _, list := range []client.ObjectList{
		&in.configs, &in.namespaces, &in.classes, &in.deployments, &in.sets, &in.pools, &in.machines, &in.maintenances, &in.drains, &in.summaries,
	} {
		// drydock's own kinds may have been removed already.
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
	}
	if namespace == "" {
		return in, c.List(ctx, &in.inUse, client.MatchingFields{"metadata.name": v1alpha1.InUseConfigMap})
	}
	if in.namespace(namespace) == nil {
		return nil, fmt.Errorf("namespace %q not found", namespace)
	}
	return in, nil
}

func (in *installation) namespace(name string) *corev1.Namespace {
	if i := slices.IndexFunc(in.namespaces.Items, func(n corev1.Namespace) bool { return n.Name == name }); i >= 0 {
		return &in.namespaces.Items[i]
	}
	return nil
}

// selects reports whether Cluster API calls an extension for a namespace with these labels. A selector that
// cannot be read may have meant any.
func selects(c *runtimev1.ExtensionConfig, namespace labels.Set) bool {
	selector, err := metav1.LabelSelectorAsSelector(c.Spec.NamespaceSelector)
	return err != nil || c.Spec.NamespaceSelector == nil || selector.Matches(namespace)
}

// served returns the namespaces for which Cluster API calls an extension.
func (in *installation) served(c *runtimev1.ExtensionConfig) []string {
	var names []string
	for i := range in.namespaces.Items {
		if n := &in.namespaces.Items[i]; selects(c, n.Labels) {
			names = append(names, n.Name)
		}
	}
	return names
}

// sharedConfigs returns drydock's ExtensionConfigs that serve a namespace and others too.
func (in *installation) sharedConfigs(namespace string) []runtimev1.ExtensionConfig {
	return slices.DeleteFunc(slices.Clone(in.configs.Items), func(c runtimev1.ExtensionConfig) bool {
		served := in.served(&c)
		return !registration.IsOurs(&c) || len(served) < 2 || !slices.Contains(served, namespace)
	})
}

// optedOut returns a namespace's labels with the one that takes it out of the shipped selector.
func optedOut(namespace *corev1.Namespace) labels.Set {
	return labels.Merge(namespace.Labels, labels.Set{v1alpha1.EnabledLabel: "false"})
}

// removableConfigs returns all of drydock's ExtensionConfigs or, for a namespace, those that serve it alone.
func (in *installation) removableConfigs(namespace string) []runtimev1.ExtensionConfig {
	return slices.DeleteFunc(slices.Clone(in.configs.Items), func(c runtimev1.ExtensionConfig) bool {
		return !registration.IsOurs(&c) || namespace != "" && !slices.Equal(in.served(&c), []string{namespace})
	})
}

func isOurPatch(p clusterv1.ClusterClassPatch) bool {
	return p.External != nil && slices.ContainsFunc(
		[]string{p.External.GeneratePatchesExtension, p.External.ValidateTopologyExtension, p.External.DiscoverVariablesExtension},
		registration.IsOurHandler)
}

func (in *installation) patchedClasses() []clusterv1.ClusterClass {
	return slices.DeleteFunc(slices.Clone(in.classes.Items), func(c clusterv1.ClusterClass) bool {
		return !slices.ContainsFunc(c.Spec.Patches, isOurPatch)
	})
}

func isManaged(c *clusterv1.Cluster) bool {
	return metav1.HasAnnotation(c.ObjectMeta, v1alpha1.ManagedAnnotation)
}

// refusals returns what someone has to decide before anything is removed.
func (in *installation) refusals(options Options) []string {
	const listed = 10
	var refusals, classes, active []string
	for _, c := range in.sharedConfigs(options.Namespace) {
		if selects(&c, optedOut(in.namespace(options.Namespace))) {
			refusals = append(refusals, fmt.Sprintf("ExtensionConfig %s serves other namespaces too (%s). Take %s out of its namespaceSelector first, or uninstall without --namespace",
				c.Name, text.List(slices.DeleteFunc(in.served(&c), func(n string) bool { return n == options.Namespace }), listed), options.Namespace))
		}
	}
	for _, c := range in.patchedClasses() {
		classes = append(classes, c.Namespace+"/"+c.Name)
	}
	if len(classes) > 0 && options.Classes == "" {
		refusals = append(refusals, fmt.Sprintf("ClusterClass %s uses drydock's patch, and Cluster API cannot reconcile its clusters without it. "+
			"--cluster-classes=%s removes the patch and the variable, which rolls the machines that have gracefulShutdown; --cluster-classes=%s leaves that to you",
			text.List(classes, listed), RemovePatch, Leave))
	}
	for i := range in.maintenances.Items {
		if m := &in.maintenances.Items[i]; m.IsActive() {
			active = append(active, m.Namespace+"/"+m.Name)
		}
	}
	if len(active) > 0 && options.Maintenances == "" {
		refusals = append(refusals, fmt.Sprintf("NodeMaintenance %s is active, and someone may be working on its nodes. "+
			"--maintenances=%s gives them back; --maintenances=%s leaves them cordoned, and shielded from remediation and scale-down",
			text.List(active, listed), Cancel, KeepCordoned))
	}
	return refusals
}
