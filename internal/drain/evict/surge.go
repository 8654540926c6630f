package evict

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
)

// siblingSample is how many of a Deployment's pods on other nodes are looked at for one that serves.
const siblingSample = 20

// surge releases a pod from its ReplicaSet if its Deployment would otherwise have no pod that serves, and if it
// may run beside another.
func surge(ctx context.Context, conn *workload.Connection, step drain.Step) drain.Outcome {
	c, pod := conn.Client, step.Pod
	rs, d, err := lastOf(ctx, conn, step)
	if client.IgnoreNotFound(err) != nil {
		return outcomeOf(err)
	}
	if d == nil {
		return drain.Outcome{Result: drain.NotSurged}
	}
	objection, err := objection(ctx, c, pod, d)
	if err != nil {
		return outcomeOf(err)
	}
	if objection != "" {
		return drain.Outcome{Result: drain.NotSurged, Message: objection}
	}
	return outcomeOf(editPod(ctx, c, pod, func(live *corev1.Pod) *corev1.Pod {
		if live.DeletionTimestamp != nil || !drain.MaySurge(live) || !metav1.IsControlledBy(live, rs) {
			return nil
		}
		return state.ReleasePod(live, rs, d, time.Now())
	}))
}

// lastOf returns a pod's ReplicaSet and Deployment if the drain would leave that without a pod, and otherwise nil.
func lastOf(ctx context.Context, conn *workload.Connection, step drain.Step) (*appsv1.ReplicaSet, *appsv1.Deployment, error) {
	apps, pod := conn.Client.AppsV1(), step.Pod
	rs, err := apps.ReplicaSets(pod.Namespace).Get(ctx, metav1.GetControllerOfNoCopy(pod).Name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	owner, replicas := metav1.GetControllerOfNoCopy(rs), ptr.Deref(rs.Spec.Replicas, 1)
	if !metav1.IsControlledBy(pod, rs) || replicas == 0 || replicas > 1 && step.Budgeted || owner == nil || owner.Kind != "Deployment" {
		return nil, nil, nil
	}
	d, err := apps.Deployments(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if err != nil || d.UID != owner.UID || d.DeletionTimestamp != nil {
		return nil, nil, err
	}
	switch replicas = ptr.Deref(d.Spec.Replicas, 1); {
	case replicas == 1:
		return rs, d, nil
	case replicas == 0 || step.Budgeted:
		return nil, nil, nil
	}
	if serves, err := servesElsewhere(ctx, conn, d, pod.Spec.NodeName); serves || err != nil {
		return nil, nil, err
	}
	return rs, d, nil
}

// servesElsewhere reports whether a Deployment has a Ready pod on another node. One that is cordoned does not
// count, because it may be being drained at this moment.
func servesElsewhere(ctx context.Context, conn *workload.Connection, d *appsv1.Deployment, node string) (bool, error) {
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil {
		return false, fmt.Errorf("the selector of Deployment %s: %w", drain.Name(d), err)
	}
	pods, err := conn.Client.CoreV1().Pods(d.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: selector.String(), FieldSelector: fields.OneTermNotEqualSelector(nodeField, node).String(), Limit: siblingSample,
	})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		host := conn.Node(pod.Spec.NodeName)
		return drain.Serves(&pod) && host != nil && !host.Spec.Unschedulable
	}), nil
}

func objection(ctx context.Context, c kubernetes.Interface, pod *corev1.Pod, d *appsv1.Deployment) (string, error) {
	var claims []*corev1.PersistentVolumeClaim
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := c.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, v.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return fmt.Sprintf("PersistentVolumeClaim %s/%s is gone", pod.Namespace, v.PersistentVolumeClaim.ClaimName), nil
		}
		if err != nil {
			return "", err
		}
		claims = append(claims, claim)
	}
	services, err := c.CoreV1().Services(pod.Namespace).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return "", err
	}
	return drain.NotSurgeable(pod, d, claims, services.Items), nil
}

func restore(ctx context.Context, c kubernetes.Interface, pod *corev1.Pod) error {
	return editPod(ctx, c, pod, func(live *corev1.Pod) *corev1.Pod {
		if !state.IsSurged(live) {
			return nil
		}
		return state.RestorePod(live)
	})
}

// RestoreAll gives every surged pod on a node back to its ReplicaSet. Close the node's Run first.
func RestoreAll(ctx context.Context, c kubernetes.Interface, node string) error {
	pods, err := c.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: onNode(node)})
	if err != nil {
		return fmt.Errorf("looking for surged pods: %w", err)
	}
	var errs []error
	for i := range pods.Items {
		pod := &pods.Items[i]
		if !state.IsSurged(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		if err := restore(ctx, c, pod); err != nil && outcomeOf(err).Result != drain.Outdated {
			errs = append(errs, fmt.Errorf("giving pod %s back to its ReplicaSet: %w", drain.Name(pod), err))
		}
	}
	return errors.Join(errs...)
}

// editPod patches a pod with the result of edit, which returns nil if the pod no longer needs it. It reads
// the pod anew: a patch made from a stripped one would remove what was stripped.
func editPod(ctx context.Context, c kubernetes.Interface, seen *corev1.Pod, edit func(*corev1.Pod) *corev1.Pod) error {
	pods := c.CoreV1().Pods(seen.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := pods.Get(ctx, seen.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edited := edit(live)
		if edited == nil || live.UID != seen.UID {
			return errOutdated
		}
		patch := client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})
		data, err := patch.Data(edited)
		if err == nil {
			_, err = pods.Patch(ctx, seen.Name, patch.Type(), data, metav1.PatchOptions{})
		}
		return err
	})
}
