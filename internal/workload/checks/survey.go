package checks

import (
	"context"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/capi-drydock/drydock/internal/drain"
)

// The kinds whose objects a survey lists. Any other is spelled with its group, as Cluster.postgresql.cnpg.io.
const (
	kindDeployment  = "Deployment"
	kindStatefulSet = "StatefulSet"
	kindReplicaSet  = "ReplicaSet"
)

type workloadKey struct{ kind, namespace, name string }

func (k workloadKey) String() string { return k.kind + " " + k.namespace + "/" + k.name }

func (k workloadKey) isListed() bool {
	return k.kind == kindDeployment || k.kind == kindStatefulSet || k.kind == kindReplicaSet
}

func ownerKey(namespace string, owner *metav1.OwnerReference) workloadKey {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	if kind.Group == appsv1.GroupName {
		kind.Group = ""
	}
	return workloadKey{kind.String(), namespace, owner.Name}
}

// replicas are those of one workload. They are counted from its pods: a controller's status lags behind them,
// and still shows an evicted pod as available.
type replicas struct {
	// desired is set for the listed kinds. It is zero for a workload that is gone.
	desired            int32
	present, available int32
	// nodes are those whose drain would move one of them.
	nodes sets.Set[string]
}

// survey is the workloads of some namespaces.
type survey struct {
	now       time.Time
	workloads map[workloadKey]*replicas
	// controllers are the ReplicaSets and StatefulSets.
	controllers map[types.UID]controller
}

type controller struct {
	workload workloadKey
	minReady time.Duration
}

func (w workloads) survey(ctx context.Context, namespaces sets.Set[string], all bool) (*survey, error) {
	s := &survey{now: w.clock.Now(), workloads: map[workloadKey]*replicas{}, controllers: map[types.UID]controller{}}
	if all {
		namespaces = sets.New(metav1.NamespaceAll)
	}
	apps, everything := w.api.typed.AppsV1(), metav1.ListOptions{}
	for _, namespace := range sets.List(namespaces) {
		err := each(ctx, apps.Deployments(namespace).List, everything, func(d *appsv1.Deployment) error {
			s.desire(workloadKey{kindDeployment, d.Namespace, d.Name}, d, d.Spec.Replicas)
			return nil
		})
		if err == nil {
			err = each(ctx, apps.StatefulSets(namespace).List, everything, s.addStatefulSet)
		}
		if err == nil {
			err = each(ctx, apps.ReplicaSets(namespace).List, everything, s.addReplicaSet)
		}
		if err == nil {
			err = each(ctx, w.api.typed.CoreV1().Pods(namespace).List, everything, s.addPod)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *survey) replicasOf(key workloadKey) *replicas {
	if s.workloads[key] == nil {
		s.workloads[key] = &replicas{nodes: sets.New[string]()}
	}
	return s.workloads[key]
}

func (s *survey) desire(key workloadKey, workload metav1.Object, replicas *int32) {
	if workload.GetDeletionTimestamp() == nil {
		s.replicasOf(key).desired = ptr.Deref(replicas, 1)
	}
}

func (s *survey) addStatefulSet(set *appsv1.StatefulSet) error {
	key := workloadKey{kindStatefulSet, set.Namespace, set.Name}
	s.desire(key, set, set.Spec.Replicas)
	s.controllers[set.UID] = controller{key, time.Duration(set.Spec.MinReadySeconds) * time.Second}
	return nil
}

// addReplicaSet counts a ReplicaSet's pods for its owner, if it has one: a new revision is the same workload.
func (s *survey) addReplicaSet(set *appsv1.ReplicaSet) error {
	key := workloadKey{kindReplicaSet, set.Namespace, set.Name}
	if owner := metav1.GetControllerOfNoCopy(set); owner != nil {
		key = ownerKey(set.Namespace, owner)
	} else {
		s.desire(key, set, set.Spec.Replicas)
	}
	s.controllers[set.UID] = controller{key, time.Duration(set.Spec.MinReadySeconds) * time.Second}
	return nil
}

func (s *survey) addPod(pod *corev1.Pod) error {
	if !isReplica(pod) {
		return nil
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	c, ok := s.controllers[owner.UID]
	if !ok {
		c.workload = ownerKey(pod.Namespace, owner)
	}
	r := s.replicasOf(c.workload)
	if wouldMove(pod) {
		r.nodes.Insert(pod.Spec.NodeName)
	}
	if pod.DeletionTimestamp == nil {
		r.present++
		if isAvailable(pod, c.minReady, s.now) {
			r.available++
		}
	}
	return nil
}

// isReplica reports whether a pod is meant to keep running, and has a controller that would start it elsewhere.
// Those of Jobs and workflows end by themselves, and those of DaemonSets and kubelets belong to their node.
func isReplica(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	ends := pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	return owner != nil && owner.Kind != "DaemonSet" && owner.Kind != "Node" && !ends && !drain.IsFinished(pod)
}

func wouldMove(pod *corev1.Pod) bool {
	return (&drain.Classifier{}).Classify(pod).Treatment != drain.Skip
}

func isAvailable(pod *corev1.Pod, minReady time.Duration, now time.Time) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue && (minReady == 0 || !c.LastTransitionTime.Add(minReady).After(now))
		}
	}
	return false
}

// unavailable returns how many replicas a workload lacks.
func (w workloads) unavailable(ctx context.Context, key workloadKey, r *replicas) (int32, error) {
	desired := r.desired
	if !key.isListed() {
		scale, hasScale, err := w.scale(ctx, key)
		if err != nil {
			return 0, err
		}
		desired = r.present
		if hasScale {
			desired = scale
		}
	}
	return max(desired-r.available, 0), nil
}

// scale asks an operator's own kind how many pods it wants, as a PodDisruptionBudget does. It reports false for
// an object that is gone or does not say.
func (w workloads) scale(ctx context.Context, key workloadKey) (int32, bool, error) {
	mapping, err := w.api.mapper.RESTMapping(schema.ParseGroupKind(key.kind))
	if meta.IsNoMatchError(err) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	if mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return 0, false, nil
	}
	scale, err := w.api.dynamic.Resource(mapping.Resource).Namespace(key.namespace).Get(ctx, key.name, metav1.GetOptions{}, "scale")
	// The API server answers so for a custom resource that leaves its number of replicas unset.
	if apierrors.IsNotFound(err) || apierrors.IsInternalError(err) && strings.Contains(err.Error(), "spec replicas field") {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	desired, _, err := unstructured.NestedInt64(scale.Object, "spec", "replicas")
	return int32(desired), true, err // A Scale's field is an int32.
}
