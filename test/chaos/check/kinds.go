package check

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The names that drydock's manual gives.
const (
	domain           = "drydock.dev/"
	holdAnnotation   = domain + "hold"
	marksAnnotation  = domain + "marks"
	preDrainHook     = "pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock"
	preTerminateHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock"
	ownValue         = "drydock"

	// Each is a stage of a NodeMaintenance and an action of a NodeDrain.
	cordon = "Cordon"
	drain  = "Drain"
)

// object is a kind of which only the metadata and the conditions are read.
type object struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            status `json:"status"`
}

type status struct {
	Conditions []metav1.Condition `json:"conditions"`
}

type controlPlane struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Version string `json:"version"`
	} `json:"spec"`
}

type maintenance struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Stage       string              `json:"stage"`
		NodeNames   []string            `json:"nodeNames"`
		MaxDraining *intstr.IntOrString `json:"maxDraining"`
		Drain       struct {
			Timeout   metav1.Duration `json:"timeout"`
			OnTimeout string          `json:"onTimeout"`
		} `json:"drain"`
	} `json:"spec"`
	Status status `json:"status"`
}

func (m *maintenance) active() bool {
	return m.DeletionTimestamp == nil && (m.Spec.Stage == cordon || m.Spec.Stage == drain)
}

type nodeDrain struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeName string    `json:"nodeName"`
		Action   string    `json:"action"`
		Requests []request `json:"requests"`
	} `json:"spec"`
	Status status `json:"status"`
}

type request struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Action string `json:"action"`
}

// drainsFor reports whether an object's request has been granted its drain.
func (d *nodeDrain) drainsFor(kind, name string) bool {
	return d != nil && slices.Contains(d.Spec.Requests, request{Kind: kind, Name: name, Action: drain})
}
