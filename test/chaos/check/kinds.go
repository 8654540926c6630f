package check

import (
	"slices"
	"strings"
	"time"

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
	replacedAnnotation = domain + "replacement"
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

	// The values of doneWhen, beside the default.
	rebooted = "Rebooted"
	replaced = "Replaced"
)

// report is a ClusterMaintenance.
type report struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions []metav1.Condition `json:"conditions"`
		ObservedBy string             `json:"observedBy"`
		Checks     []checkResult      `json:"checks"`
	} `json:"status"`
}

type checkResult struct {
	Result string `json:"result"`
}

type controlPlane struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Version  string `json:"version"`
		Replicas int    `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Version string `json:"version"`
	} `json:"status"`
}

type policy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Mode            string               `json:"mode"`
		Freezes         []freeze             `json:"freezes"`
		ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
		Soak            metav1.Duration      `json:"soak"`
		Checks          []policyCheck        `json:"checks"`
		Rollout         struct {
			After       *wave               `json:"after"`
			MaxClusters *intstr.IntOrString `json:"maxClusters"`
		} `json:"rollout"`
	} `json:"spec"`
}

type policyCheck struct {
	Objects struct {
		Name       string `json:"name"`
		Expression string `json:"expression"`
	} `json:"objects"`
}

type wave struct {
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	Soak            metav1.Duration      `json:"soak"`
}

type freeze struct {
	From  metav1.Time `json:"from"`
	Until metav1.Time `json:"until"`
}

type maintenance struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Stage          string              `json:"stage"`
		NodeNames      []string            `json:"nodeNames"`
		MaxDraining    *intstr.IntOrString `json:"maxDraining"`
		DoneWhen       string              `json:"doneWhen"`
		Replacement    string              `json:"replacement"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
		Schedule       struct {
			From  *metav1.Time `json:"from"`
			Until *metav1.Time `json:"until"`
		} `json:"schedule"`
		Drain struct {
			Timeout   metav1.Duration `json:"timeout"`
			OnTimeout string          `json:"onTimeout"`
		} `json:"drain"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Phase      string             `json:"phase"`
		EndedAt    *metav1.Time       `json:"endedAt"`
	} `json:"status"`
}

func (m *maintenance) active() bool {
	return m != nil && m.DeletionTimestamp == nil && (m.Spec.Stage == cordon || m.Spec.Stage == drain) && !m.endedByItself()
}

// unattended reports whether a maintenance starts, pauses and ends with no edit of its spec.
func (m *maintenance) unattended() bool {
	return m.Spec.DoneWhen == rebooted || m.replaces() || m.Spec.Schedule.From != nil || m.Spec.Schedule.Until != nil
}

func (m *maintenance) endedByItself() bool { return m.unattended() && m.Status.EndedAt != nil }

func (m *maintenance) replaces() bool { return m != nil && m.Spec.DoneWhen == replaced }

func (m *maintenance) replacesFirst() bool { return m.replaces() && m.Spec.Replacement != "After" }

// over reports whether a maintenance's schedule has ended.
func (m *maintenance) over(at time.Time) bool {
	return m.Spec.Schedule.Until != nil && !at.Before(m.Spec.Schedule.Until.Time)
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

// takenBy reports whether a maintenance has been granted the node.
func (d *nodeDrain) takenBy(name string) bool {
	return d.drainsFor(byMaintenance, name) || d != nil && slices.Contains(d.Spec.Requests, request{Kind: byMaintenance, Name: name, Action: cordon})
}

// wantedBy reports whether a maintenance has the node, or waits for it.
func (d *nodeDrain) wantedBy(name string) bool {
	return d != nil && slices.ContainsFunc(d.Spec.Requests, func(r request) bool { return r.Kind == byMaintenance && r.Name == name })
}

// drainers returns the requests that have been granted the drain.
func (d *nodeDrain) drainers() []request {
	return slices.DeleteFunc(slices.Clone(d.Spec.Requests), func(r request) bool { return r.Action != drain })
}

func (d *nodeDrain) drained() bool {
	return d != nil && meta.IsStatusConditionTrue(d.Status.Conditions, "Drained")
}

// lists reports whether an annotation's comma-separated value has an entry.
func (d *nodeDrain) lists(annotation, entry string) bool {
	return d != nil && slices.ContainsFunc(strings.Split(d.Annotations[annotation], ","), func(e string) bool { return strings.TrimSpace(e) == entry })
}
