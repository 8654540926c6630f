package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// removeAbandoned removes the scenarios whose process was killed.
func (l *Lab) removeAbandoned(ctx context.Context) error {
	namespaces := &corev1.NamespaceList{}
	if err := l.Management.Client.List(ctx, namespaces, client.HasLabels{scenarioLabel}); err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		pid, err := strconv.Atoi(namespace.Annotations[ownerAnnotation])
		if err != nil || !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			continue
		}
		if err := l.remove(ctx, namespace.Labels[scenarioLabel]); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes a scenario's objects on both API servers. It waits for no controller.
func (l *Lab) remove(ctx context.Context, scenario string) error {
	labelled := metav1.ListOptions{LabelSelector: scenarioLabel + "=" + scenario}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return l.Workload.purge(ctx, "", labelled, func(r metav1.APIResource) bool { return proxy.Labelled(r.Name) })
	})
	group.Go(func() error {
		shared := []string{"extensionconfigs", "clusterroles", "clusterrolebindings", "namespaces"}
		if err := l.Management.purge(ctx, "", labelled, func(r metav1.APIResource) bool { return slices.Contains(shared, r.Name) }); err != nil {
			return err
		}
		// Nothing can be created in the namespace any more. Its controller would wait for the finalizers.
		return l.Management.purge(ctx, scenario, metav1.ListOptions{}, func(r metav1.APIResource) bool {
			return r.Namespaced && (strings.HasSuffix(r.Group, "cluster.x-k8s.io") || r.Group == "drydock.dev")
		})
	})
	return group.Wait()
}

// purge deletes the selected objects of the wanted resources, and takes their finalizers off.
func (a API) purge(ctx context.Context, namespace string, selected metav1.ListOptions, wanted func(metav1.APIResource) bool) error {
	discoverer, err := discovery.NewDiscoveryClientForConfig(a.Config)
	if err != nil {
		return err
	}
	objects, err := metadata.NewForConfig(a.Config)
	if err != nil {
		return err
	}
	return Until(ctx, "the scenario's objects to go", func(ctx context.Context) error {
		lists, err := discoverer.ServerPreferredResources()
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
			return err
		}
		var group errgroup.Group
		for _, list := range lists {
			version, err := schema.ParseGroupVersion(list.GroupVersion)
			if err != nil {
				return errors.Join(err, group.Wait())
			}
			for _, r := range list.APIResources {
				if r.Group = version.Group; wanted(r) {
					group.Go(func() error {
						return purgeResource(ctx, objects.Resource(version.WithResource(r.Name)), r.Name, namespace, selected)
					})
				}
			}
		}
		return group.Wait()
	})
}

// purgeResource returns nil once it finds nothing left to do.
func purgeResource(ctx context.Context, resource metadata.Getter, name, namespace string, selected metav1.ListOptions) error {
	list, err := resource.Namespace(namespace).List(ctx, selected)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	// A namespace is left to its controller, which takes some seconds.
	left := slices.DeleteFunc(list.Items, func(o metav1.PartialObjectMetadata) bool { return name == "namespaces" && o.DeletionTimestamp != nil })
	if len(left) == 0 {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(8)
	for _, o := range left {
		group.Go(func() error {
			in := resource.Namespace(o.Namespace)
			err := in.Delete(ctx, o.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)})
			if err == nil && len(o.Finalizers) > 0 {
				_, err = in.Patch(ctx, o.Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
			}
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	return errors.Join(fmt.Errorf("%d %s were left", len(left), name), group.Wait())
}
