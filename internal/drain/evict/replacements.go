package evict

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/state"
)

// surgeWatch follows the Deployment of one surged pod, and once that is known, its pods.
type surgeWatch struct {
	deployment *watch[*appsv1.Deployment]
	pods       *watch[*corev1.Pod]
}

// replacements keeps a surgeWatch for each surged pod and no other, and returns the views that are current.
func (r *Run) replacements(pods []*corev1.Pod) (map[types.UID]*drain.Replacements, error) {
	views := map[types.UID]*drain.Replacements{}
	for _, pod := range pods {
		if surge, ok := state.ReadSurge(pod); ok && pod.DeletionTimestamp == nil {
			if r.surges[pod.UID] == nil {
				r.surges[pod.UID] = &surgeWatch{}
			}
			var err error
			if views[pod.UID], err = r.surges[pod.UID].view(r.ctx, r, pod.Namespace, surge.Deployment); err != nil {
				return nil, err
			}
		}
	}
	for uid, w := range r.surges {
		if _, needed := views[uid]; !needed {
			w.deployment.stop()
			w.pods.stop()
			delete(r.surges, uid)
		}
	}
	return views, nil
}

// view returns nil while either watch is not current.
func (w *surgeWatch) view(ctx context.Context, r *Run, namespace, name string) (view *drain.Replacements, err error) {
	client, wake := r.cluster.conn.Client, func(string) { r.wake() }
	if w.deployment == nil {
		q := query{client: client.AppsV1().RESTClient(), resource: "deployments", namespace: namespace,
			fields: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
		if w.deployment, err = startWatch(ctx, &appsv1.Deployment{}, q, wake); err != nil {
			return nil, err
		}
	}
	if isCurrent := w.deployment.err() == nil; !isCurrent {
		return view, nil
	}
	d, exists := w.deployment.get(namespace + "/" + name)
	if !exists {
		return &drain.Replacements{}, nil
	}
	if w.pods == nil {
		selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
		if err != nil {
			return nil, fmt.Errorf("the selector of Deployment %s: %w", drain.Name(d), err)
		}
		q := query{client: client.CoreV1().RESTClient(), resource: "pods", namespace: namespace, labels: selector.String()}
		if w.pods, err = startWatch(ctx, &corev1.Pod{}, q, wake); err != nil {
			return nil, err
		}
	}
	if w.pods.err() == nil {
		view = &drain.Replacements{Deployment: d, Pods: w.pods.list()}
	}
	return view, nil
}
