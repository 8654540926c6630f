package state_test

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/internal/state"
)

// These are what a running drydock has stored. Every later release must be able to undo them.
const (
	releasedMarks = `{"version":1,"action":"Drain","startedAt":"2027-03-01T12:00:00Z","cordon":true,"surge":true,` +
		`"shield":{"prior":"false"},"exclusion":{},"excludedAt":"2027-03-01T12:00:01Z"}`
	releasedSurge = `{"version":1,"podTemplateHash":"abc","replicaSet":"web-abc","replicaSetUID":"rs",` +
		`"deployment":"web","deploymentUID":"d","since":"2027-03-01T12:00:00Z"}`
)

func TestStoredFormatOfNodes(t *testing.T) {
	g := NewWithT(t)
	before := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Labels:      map[string]string{"zone": "c"},
		Annotations: map[string]string{state.ShieldAnnotation: "false"},
	}}
	stored := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}, ObjectMeta: metav1.ObjectMeta{
		Labels:      map[string]string{"zone": "c", corev1.LabelNodeExcludeBalancers: "true"},
		Annotations: map[string]string{state.ShieldAnnotation: "true", "drydock.dev/marks": releasedMarks},
	}}
	wanted := draining
	wanted.Surge = true
	g.Expect(state.ApplyMarks(before, wanted, now)).To(Equal(stored))
	g.Expect(state.Unmark(stored)).To(Equal(before))
}

func TestStoredFormatOfPods(t *testing.T) {
	g := NewWithT(t)
	rs := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "web-abc", UID: "rs"}}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "d"}}
	before := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Labels:          map[string]string{"app": "web", "pod-template-hash": "abc"},
		Annotations:     map[string]string{"note": "kept"},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(rs, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))},
	}}
	stored := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Labels:          map[string]string{"app": "web"},
		Annotations:     map[string]string{"note": "kept", "drydock.dev/surge": releasedSurge},
		OwnerReferences: []metav1.OwnerReference{},
	}}
	g.Expect(state.ReleasePod(before, rs, deployment, now)).To(Equal(stored))
	g.Expect(state.RestorePod(stored)).To(Equal(before))
}
