package workload

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/cache"
)

func stripNode(obj any) (any, error) {
	if node, ok := obj.(*corev1.Node); ok {
		node.ManagedFields = nil
		node.Status = corev1.NodeStatus{
			Conditions: node.Status.Conditions,
			NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: node.Status.NodeInfo.KubeletVersion, BootID: node.Status.NodeInfo.BootID},
		}
	}
	return obj, nil
}

// onNodeChange calls changed for every event but a kubelet's heartbeat.
func onNodeChange(changed func(node string)) cache.ResourceEventHandler {
	always := func(obj any) {
		if name, err := cache.DeletionHandlingMetaNamespaceKeyFunc(obj); err == nil {
			changed(name)
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    always,
		DeleteFunc: always,
		UpdateFunc: func(oldObj, newObj any) {
			before, _ := oldObj.(*corev1.Node)
			if after, ok := newObj.(*corev1.Node); ok && (before == nil || !sameButForHeartbeat(before, after)) {
				changed(after.Name)
			}
		},
	}
}

func sameButForHeartbeat(a, b *corev1.Node) bool {
	return a.UID == b.UID && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		a.Status.NodeInfo.KubeletVersion == b.Status.NodeInfo.KubeletVersion && a.Status.NodeInfo.BootID == b.Status.NodeInfo.BootID &&
		equality.Semantic.DeepEqual(a.Spec, b.Spec) &&
		slices.EqualFunc(a.Status.Conditions, b.Status.Conditions, func(x, y corev1.NodeCondition) bool {
			return x.Type == y.Type && x.Status == y.Status && x.Reason == y.Reason && x.Message == y.Message
		})
}
