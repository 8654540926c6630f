package evict

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/state"
)

// surge releases a pod from its ReplicaSet if it is a Deployment's only one, and may run beside another.
func surge(ctx context.Context, c kubernetes.Interface, pod *corev1.Pod) drain.Outcome {
	rs, d, err := soleOwners(ctx, c, pod)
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

// soleOwners returns a pod's ReplicaSet and Deployment if each wants exactly one replica, and otherwise nil.
func soleOwners(ctx context.Context, c kubernetes.Interface, pod *corev1.Pod) (*appsv1.ReplicaSet, *appsv1.Deployment, error) {
	rs, err := c.AppsV1().ReplicaSets(pod.Namespace).Get(ctx, metav1.GetControllerOfNoCopy(pod).Name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	owner := metav1.GetControllerOfNoCopy(rs)
	if !metav1.IsControlledBy(pod, rs) || ptr.Deref(rs.Spec.Replicas, 1) != 1 || owner == nil || owner.Kind != "Deployment" {
		return nil, nil, nil
	}
	d, err := c.AppsV1().Deployments(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if err != nil || d.UID != owner.UID || d.DeletionTimestamp != nil || ptr.Deref(d.Spec.Replicas, 1) != 1 {
		return nil, nil, err
	}
	return rs, d, nil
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
