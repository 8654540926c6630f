package state

import (
	"encoding/json"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SurgeAnnotation holds a pod's Surge as JSON.
const SurgeAnnotation = "drydock.dev/surge"

const surgeVersion = 1

// Surge is what drydock took from a pod so that its ReplicaSet would start a replacement beside it.
type Surge struct {
	Version       int         `json:"version"`
	Hash          string      `json:"podTemplateHash"`
	ReplicaSet    string      `json:"replicaSet"`
	ReplicaSetUID types.UID   `json:"replicaSetUID"`
	Deployment    string      `json:"deployment"`
	DeploymentUID types.UID   `json:"deploymentUID"`
	Since         metav1.Time `json:"since"`
}

// ReadSurge returns a pod's Surge, and whether it has one that can be read.
func ReadSurge(pod *corev1.Pod) (Surge, bool) {
	value, ok := pod.Annotations[SurgeAnnotation]
	if !ok {
		return Surge{}, false
	}
	var s Surge
	if json.Unmarshal([]byte(value), &s) != nil || s.Hash == "" || s.ReplicaSet == "" || s.ReplicaSetUID == "" || s.Deployment == "" {
		return Surge{}, false
	}
	return s, true
}

// IsSurged reports whether drydock has released a pod from its ReplicaSet.
func IsSurged(pod *corev1.Pod) bool {
	_, ok := ReadSurge(pod)
	return ok
}

// ReleasePod returns a copy of a pod that is no longer its ReplicaSet's, and has all its other labels.
func ReleasePod(pod *corev1.Pod, rs *appsv1.ReplicaSet, d *appsv1.Deployment, now time.Time) *corev1.Pod {
	out := pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&out.ObjectMeta, SurgeAnnotation, encode(Surge{
		Version: surgeVersion, Hash: pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], ReplicaSet: rs.Name, ReplicaSetUID: rs.UID,
		Deployment: d.Name, DeploymentUID: d.UID, Since: metav1.NewTime(now),
	}))
	delete(out.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	out.OwnerReferences = slices.DeleteFunc(out.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == rs.UID })
	return out
}

// RestorePod returns a copy of a pod with ReleasePod undone. It gets its owner back as well as its label,
// so that it is collected, not left an orphan, if the ReplicaSet has been deleted meanwhile.
func RestorePod(pod *corev1.Pod) *corev1.Pod {
	out := pod.DeepCopy()
	s, ok := ReadSurge(pod)
	if !ok {
		return out
	}
	delete(out.Annotations, SurgeAnnotation)
	metav1.SetMetaDataLabel(&out.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, s.Hash)
	if metav1.GetControllerOfNoCopy(out) == nil {
		owner := &metav1.ObjectMeta{Name: s.ReplicaSet, UID: s.ReplicaSetUID}
		out.OwnerReferences = append(out.OwnerReferences, *metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")))
	}
	return out
}

func encode[T Marks | Surge | Group](value T) string {
	data, _ := json.Marshal(value) // None of them has a value that fails to encode.
	return string(data)
}
