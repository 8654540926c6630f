// Package kubelet is what the lab has in place of kubelets: the stages by which kwok starts and
// stops pods, and the reports that a healthy or a broken kubelet makes about its node.
package kubelet

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Stages is kwok's configuration.
//
//go:embed stages.yaml
var Stages []byte

const (
	// RunningLabel is "true" on the nodes that kwok serves. On any other, pods neither start nor stop.
	RunningLabel = "lab.drydock.dev/kubelet"
	// BehaviorAnnotation holds a pod's Behavior.
	BehaviorAnnotation = "lab.drydock.dev/behavior"
)

// Behavior is what a pod's containers do.
type Behavior string

// The behaviors of a pod.
const (
	// Normal pods take a second to start and a second to stop.
	Normal Behavior = ""
	// SlowStop pods use their whole grace period.
	SlowStop Behavior = "SlowStop"
	// CrashLoop pods run and are never Ready.
	CrashLoop Behavior = "CrashLoop"
	// Succeed pods finish.
	Succeed Behavior = "Succeed"
)

// State is a node's Ready condition.
type State struct {
	Status          corev1.ConditionStatus
	Reason, Message string
}

// The usual states of a node, in the words of the kubelet, containerd and the node controller.
var (
	Healthy = State{corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status"}
	NoCNI   = NotReady("container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
		"message:Network plugin returns error: cni plugin not initialized")
	// Unreachable is a dead kubelet: no heartbeats, and pods that are deleted stay Terminating.
	Unreachable = State{corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."}
)

// NotReady is a living kubelet that reports a fault.
func NotReady(message string) State {
	return State{corev1.ConditionFalse, "KubeletNotReady", message}
}

// Init puts a node that is about to be created into the state.
func (s State) Init(node *corev1.Node) {
	now := metav1.Now()
	running := "true"
	if s.Status == corev1.ConditionUnknown {
		running = "false"
	}
	metav1.SetMetaDataLabel(&node.ObjectMeta, RunningLabel, running)
	others := slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	node.Status.Conditions = slices.Concat(others, []corev1.NodeCondition{{
		Type: corev1.NodeReady, Status: s.Status, Reason: s.Reason, Message: s.Message, LastHeartbeatTime: now, LastTransitionTime: now,
	}})
}

// Set puts an existing node into the state. Its other conditions stay.
func Set(ctx context.Context, c client.Client, name string, s State) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	before := node.DeepCopy()
	s.Init(node)
	patch, err := client.MergeFrom(before).Data(node)
	if err != nil {
		return err
	}
	// Sent as a strategic patch, the list of conditions is merged by type.
	if err := c.Status().Patch(ctx, node, client.RawPatch(types.StrategicMergePatchType, patch)); err != nil {
		return err
	}
	if s.Status != corev1.ConditionUnknown {
		return nil
	}
	return markPodsUnready(ctx, c, name)
}

// Boot has a node report what it would after a reboot: a new boot id, and that it is healthy.
func Boot(ctx context.Context, c client.Client, name string) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	patch := fmt.Appendf(nil, `{"status": {"nodeInfo": {"bootID": %q}}}`, uuid.NewUUID())
	if err := c.Status().Patch(ctx, node, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}
	return Set(ctx, c, name, Healthy)
}

// markPodsUnready does what the node controller would have done, had it been the one to notice.
func markPodsUnready(ctx context.Context, c client.Client, node string) error {
	pods := &corev1.PodList{}
	if err := c.List(ctx, pods, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return err
	}
	patch, err := json.Marshal(map[string]corev1.PodStatus{"status": {Conditions: []corev1.PodCondition{
		{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()},
	}}})
	if err != nil {
		return err
	}
	for i := range pods.Items {
		if err := c.Status().Patch(ctx, &pods.Items[i], client.RawPatch(types.StrategicMergePatchType, patch)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// RenewLeases renews the Lease of every node whose kubelet runs. kwok could, but it then ignores a
// new node's pods until it has seen its own Lease, and may never look at them again.
func RenewLeases(ctx context.Context, c client.Client) error {
	nodes := &metav1.PartialObjectMetadataList{}
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := c.List(ctx, nodes); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if node.Labels[RunningLabel] != "true" {
			continue
		}
		lease := coordinationapply.Lease(node.Name, corev1.NamespaceNodeLease).
			WithOwnerReferences(metaapply.OwnerReference().WithAPIVersion("v1").WithKind("Node").WithName(node.Name).WithUID(node.UID)).
			WithSpec(coordinationapply.LeaseSpec().WithHolderIdentity(node.Name).WithRenewTime(metav1.NowMicro()))
		if err := c.Apply(ctx, lease, client.FieldOwner("kubelet"), client.ForceOwnership); err != nil {
			return err
		}
	}
	return nil
}
