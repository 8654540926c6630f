package provider

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

func makeControlPlane(node *corev1.Node) {
	node.Labels[controlPlaneRole] = ""
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule})
}

// runKubeadm leaves behind what KubeadmControlPlane expects of kubeadm on a node with external etcd.
func (p *Provider) runKubeadm(ctx context.Context, site *Site, machine *clusterv1.Machine, node string) error {
	// All clusters of the lab share the one ConfigMap. KubeadmControlPlane writes it, and decides nothing by it.
	objects := []client.Object{&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadm-config"},
		Data:       map[string]string{"ClusterConfiguration": "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"},
	}}
	for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		objects = append(objects, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:   metav1.NamespaceSystem,
				Name:        component + "-" + node,
				Labels:      map[string]string{"tier": "control-plane", "component": component},
				Annotations: map[string]string{corev1.MirrorPodAnnotationKey: component},
			},
			Spec: corev1.PodSpec{
				NodeName:    node,
				Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
				Containers:  []corev1.Container{{Name: component, Image: component + ":" + machine.Spec.Version}},
			},
		})
	}
	for _, o := range objects {
		if err := site.Client.Create(ctx, o); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}

	if machine.Spec.Bootstrap.ConfigRef.Kind != "KubeadmConfig" {
		return nil
	}
	// Without the annotation KubeadmControlPlane would read the date through a port-forward to the pod.
	config := &bootstrapv1.KubeadmConfig{ObjectMeta: metav1.ObjectMeta{Namespace: machine.Namespace, Name: machine.Spec.Bootstrap.ConfigRef.Name}}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`,
		clusterv1.MachineCertificatesExpiryDateAnnotation, time.Now().AddDate(1, 0, 0).Format(time.RFC3339))
	return p.management.Patch(ctx, config, client.RawPatch(types.MergePatchType, patch))
}
