package provider

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/labels/format"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// reconcilePool plays a cloud's scaling group. It rolls by adding one machine and then removing one.
// A pool with Machines removes one by deleting its Machine; any other just switches it off.
func (p *Provider) reconcilePool(ctx context.Context, site *Site, o object) (ctrl.Result, error) {
	pool, err := util.GetOwnerMachinePool(ctx, p.management, metav1.ObjectMeta{Namespace: o.GetNamespace(), OwnerReferences: o.GetOwnerReferences()})
	if pool == nil || o.GetDeletionTimestamp() != nil || pool.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	labels := map[string]string{
		clusterv1.ClusterNameLabel:     pool.Spec.ClusterName,
		clusterv1.MachinePoolNameLabel: format.MustFormatValue(pool.Name),
		GroupLabel:                     pool.Spec.Template.Labels[GroupLabel],
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(Machine.GroupVersionKind)
	if err := p.management.List(ctx, list, client.InNamespace(pool.Namespace), client.MatchingLabels(labels)); err != nil {
		return ctrl.Result{}, err
	}

	want := Spec{Version: pool.Spec.Template.Spec.Version, Image: o.Spec.Image}
	var outdated, current []object
	ids := []string{}
	for i := range list.Items {
		machine, err := parse(&list.Items[i])
		if err != nil {
			return ctrl.Result{}, err
		}
		if machine.Status.Initialization.Provisioned {
			ids = append(ids, machine.Spec.ProviderID)
		}
		if machine.Spec.Version == want.Version && machine.Spec.Image == want.Image {
			current = append(current, machine)
		} else {
			outdated = append(outdated, machine)
		}
	}
	if err := p.reportPool(ctx, o, ids); err != nil {
		return ctrl.Result{}, err
	}

	replicas, have := int(ptr.Deref(pool.Spec.Replicas, 1)), len(list.Items)
	switch {
	case len(current) < replicas && have <= replicas:
		if zones := pool.Spec.FailureDomains; len(zones) > 0 {
			want.Zone = zones[len(current)%len(zones)]
		}
		machine := Machine.New(pool.Namespace, pool.Name+"-"+rand.String(5), want)
		machine.SetLabels(labels)
		if err := controllerutil.SetOwnerReference(o.Unstructured, machine, p.management.Scheme()); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, p.management.Create(ctx, machine)
	case have > replicas && len(ids) == have:
		if left := p.step(site, o); left > 0 {
			return ctrl.Result{RequeueAfter: left}, nil
		}
		return ctrl.Result{RequeueAfter: stepTime}, p.removeFromPool(ctx, o, slices.Concat(outdated, current))
	}
	return ctrl.Result{}, nil
}

func (p *Provider) reportPool(ctx context.Context, o object, ids []string) error {
	if !slices.Equal(o.Spec.ProviderIDList, ids) {
		if err := SetSpec(ctx, p.management, o.Unstructured, Spec{ProviderIDList: ids}); err != nil {
			return err
		}
	}
	s := status{Ready: true, Initialization: initialization{Provisioned: true}, Replicas: new(len(ids))}
	if o.Spec.Machines {
		s.InfrastructureMachineKind = Machine.Kind
	}
	return p.setStatus(ctx, o, s)
}

// removeFromPool removes the first of the machines, unless one is already leaving.
func (p *Provider) removeFromPool(ctx context.Context, pool object, machines []object) error {
	if slices.ContainsFunc(machines, func(m object) bool { return m.GetDeletionTimestamp() != nil }) {
		return nil
	}
	if !pool.Spec.Machines {
		return client.IgnoreNotFound(p.management.Delete(ctx, machines[0].Unstructured))
	}
	owners := make([]clusterv1.Machine, len(machines))
	for i, m := range machines {
		// A Machine that is not found has yet to be created.
		if err := p.management.Get(ctx, client.ObjectKeyFromObject(m), &owners[i]); err != nil || owners[i].DeletionTimestamp != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return client.IgnoreNotFound(p.management.Delete(ctx, &owners[0]))
}
