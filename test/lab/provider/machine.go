package provider

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

const finalizer = "lab.drydock.dev/machine"

// reconcileMachine creates a machine's Node once. A Node that is deleted later stays deleted.
func (p *Provider) reconcileMachine(ctx context.Context, site *Site, o object) (ctrl.Result, error) {
	if site.Hardware != nil {
		return ctrl.Result{}, p.reconcileRealMachine(ctx, site.Hardware, o)
	}
	if o.GetDeletionTimestamp() != nil {
		return ctrl.Result{}, p.powerOff(ctx, site, o)
	}
	if o.Status.Initialization.Provisioned {
		return ctrl.Result{}, nil
	}

	// A pool's machine knows its version, and may have no Machine.
	version, zone := o.Spec.Version, o.Spec.Zone
	var controlPlane *clusterv1.Machine
	if version == "" {
		machine, err := util.GetOwnerMachine(ctx, p.management, metav1.ObjectMeta{Namespace: o.GetNamespace(), OwnerReferences: o.GetOwnerReferences()})
		if machine == nil || machine.Spec.Bootstrap.DataSecretName == nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		version, zone = machine.Spec.Version, cmp.Or(machine.Spec.FailureDomain, zone)
		if util.IsControlPlaneMachine(machine) {
			controlPlane = machine
		}
	}
	node := newNode(o, version, zone)

	before := o.DeepCopy()
	controllerutil.AddFinalizer(o, finalizer)
	o.Spec.ProviderID = node.Spec.ProviderID
	o.Object["spec"] = toMap(&o.Spec)
	if err := p.management.Patch(ctx, o.Unstructured, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}

	if controlPlane != nil {
		makeControlPlane(node)
	}
	if site.admit(node) {
		if err := site.Client.Create(ctx, node); client.IgnoreAlreadyExists(err) != nil {
			return ctrl.Result{}, err
		}
		if controlPlane != nil {
			if err := p.runKubeadm(ctx, site, controlPlane, node.Name); err != nil {
				return ctrl.Result{}, err
			}
		}
	}
	return ctrl.Result{}, p.setStatus(ctx, o, status{Initialization: initialization{Provisioned: true}})
}

// powerOff stops the kubelet. Deleting the Node is Cluster API's job.
func (p *Provider) powerOff(ctx context.Context, site *Site, o object) error {
	before := o.DeepCopy()
	if !controllerutil.RemoveFinalizer(o, finalizer) {
		return nil
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: path.Base(o.Spec.ProviderID)}}
	stop := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "false"}}}`, kubelet.RunningLabel)
	if err := site.Client.Patch(ctx, node, client.RawPatch(types.MergePatchType, stop)); client.IgnoreNotFound(err) != nil {
		return err
	}
	return client.IgnoreNotFound(p.management.Patch(ctx, o.Unstructured, client.MergeFrom(before)))
}

func newNode(machine object, version, zone string) *corev1.Node {
	// The name is unique in the lab, and on purpose not the Machine's.
	group := cmp.Or(machine.GetLabels()[GroupLabel], "node")
	sum := sha256.Sum256([]byte(machine.GetNamespace() + "/" + machine.GetName()))
	name := fmt.Sprintf("%s-%x", group, sum[:5])
	size := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("32"),
		corev1.ResourceMemory: resource.MustParse("128Gi"),
		corev1.ResourcePods:   resource.MustParse("250"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", GroupLabel: group, ImageLabel: machine.Spec.Image,
		}},
		Spec: corev1.NodeSpec{ProviderID: "lab:///" + name},
		Status: corev1.NodeStatus{
			Capacity:    size,
			Allocatable: size.DeepCopy(),
			NodeInfo:    corev1.NodeSystemInfo{KubeletVersion: version, OperatingSystem: "linux", Architecture: "amd64"},
		},
	}
	if zone != "" {
		node.Labels[corev1.LabelTopologyZone] = zone
	}
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type: pressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNo" + string(pressure), LastTransitionTime: metav1.Now(),
		})
	}
	kubelet.Healthy.Init(node)
	return node
}
