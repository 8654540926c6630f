package evict

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/internal/drain"
)

// isReplica reports whether a pod would be a working replica of drydock, if this were its own cluster.
func (s Self) isReplica(pod *corev1.Pod) bool {
	return s.UID != "" && (pod.UID == s.UID ||
		pod.Namespace == s.Namespace && pod.Labels["app.kubernetes.io/name"] == "drydock" && drain.IsReady(pod))
}

// ownPods returns what tells drydock's own replicas among pods, or nil if there are none. All of them are
// spared, since the others may be leaving at the same moment; their budget lets all but the last go.
func (c *cluster) ownPods(ctx context.Context, pods []*corev1.Pod) func(*corev1.Pod) bool {
	if slices.ContainsFunc(pods, c.self.isReplica) && c.maybeSelfHosted(ctx) {
		return c.self.isReplica
	}
	return nil
}

func (c *cluster) maybeSelfHosted(ctx context.Context) bool {
	c.mu.Lock()
	known := c.selfHosted
	c.mu.Unlock()
	if known != nil {
		return *known
	}
	pod, err := c.conn.Client.CoreV1().Pods(c.self.Namespace).Get(ctx, c.self.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.selfHosted = new(err == nil && pod.UID == c.self.UID)
	return *c.selfHosted
}
