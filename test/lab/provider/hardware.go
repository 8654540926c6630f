package provider

import (
	"context"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capi-drydock/drydock/test/lab/site"
)

// Hardware runs real machines. Either call may be repeated.
type Hardware interface {
	Create(site.MachineSpec) error
	Destroy(name string) error
}

// reconcileRealMachine boots a machine with its Machine's bootstrap data. Its kubelet makes the Node.
func (p *Provider) reconcileRealMachine(ctx context.Context, hardware Hardware, o object) error {
	before := o.DeepCopy()
	if o.GetDeletionTimestamp() != nil {
		if !controllerutil.RemoveFinalizer(o, finalizer) {
			return nil
		}
		if err := hardware.Destroy(path.Base(o.Spec.ProviderID)); err != nil {
			return err
		}
		return client.IgnoreNotFound(p.management.Patch(ctx, o.Unstructured, client.MergeFrom(before)))
	}
	if o.Status.Initialization.Provisioned {
		return nil
	}

	machine, err := util.GetOwnerMachine(ctx, p.management, metav1.ObjectMeta{Namespace: o.GetNamespace(), OwnerReferences: o.GetOwnerReferences()})
	if machine == nil || machine.Spec.Bootstrap.DataSecretName == nil {
		return client.IgnoreNotFound(err)
	}
	data := &corev1.Secret{}
	if err := p.management.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: *machine.Spec.Bootstrap.DataSecretName}, data); err != nil {
		return fmt.Errorf("reading the bootstrap data: %w", err)
	}
	node := newNode(o, machine.Spec.Version, machine.Spec.FailureDomain)
	controllerutil.AddFinalizer(o, finalizer)
	o.Spec.ProviderID = node.Spec.ProviderID
	o.Object["spec"] = toMap(&o.Spec)
	if err := p.management.Patch(ctx, o.Unstructured, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := hardware.Create(site.MachineSpec{
		Name: node.Name, Version: machine.Spec.Version, ControlPlane: util.IsControlPlaneMachine(machine), UserData: data.Data["value"],
		KubeletFlags: []string{"--provider-id=" + node.Spec.ProviderID, "--node-labels=" + labels.Set(node.Labels).String()},
	}); err != nil {
		return err
	}
	return p.setStatus(ctx, o, status{Initialization: initialization{Provisioned: true}})
}
