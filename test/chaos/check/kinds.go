package check

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The names that drydock's manual gives.
const (
	domain             = "drydock.dev/"
	holdAnnotation     = domain + "hold"
	overrideAnnotation = domain + "skip-hold-until"
	doneAnnotation     = domain + "done"
	forceAnnotation    = domain + "force-pods"
	marksAnnotation    = domain + "marks"
	preDrainHook       = "pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock"
	preTerminateHook   = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock"
	ownValue           = "drydock"

	// Each is a stage of a NodeMaintenance and an action of a NodeDrain.
	cordon = "Cordon"
	drain  = "Drain"

	// The kinds that ask for a node.
	byMaintenance = "NodeMaintenance"
	byMachine     = "Machine"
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
		Version  string `json:"version"`
		Replicas int    `json:"replicas"`
	} `json:"spec"`
}

type policy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Mode    string   `json:"mode"`
		Freezes []freeze `json:"freezes"`
	} `json:"spec"`
}

type freeze struct {
	From  metav1.Time `json:"from"`
	Until metav1.Time `json:"until"`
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
	return m != nil && m.DeletionTimestamp == nil && (m.Spec.Stage == cordon || m.Spec.Stage == drain)
}

type nodeDrain struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeName string    `json:"nodeName"`
		Action   string    `json:"action"`
		Requests []request `json:"requests"`
	} `json:"spec"`
	Status drainStatus `json:"status"`
}

type drainStatus struct {
	Conditions []metav1.Condition `json:"conditions"`
	WaitingFor struct {
		Reason string `json:"reason"`
	} `json:"waitingFor"`
	Blockers []struct {
		Pod   string `json:"pod"`
		Cause string `json:"cause"`
	} `json:"blockers"`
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

func (d *nodeDrain) drained() bool {
	return d != nil && meta.IsStatusConditionTrue(d.Status.Conditions, "Drained")
}

// lists reports whether an annotation's comma-separated value has an entry.
func (d *nodeDrain) lists(annotation, entry string) bool {
	return d != nil && slices.ContainsFunc(strings.Split(d.Annotations[annotation], ","), func(e string) bool { return strings.TrimSpace(e) == entry })
}
