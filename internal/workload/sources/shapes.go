package sources

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// A shape reads one object of a maintenance API. To support another tool, add its shape to shapes.
type shape func(object map[string]any) (claim, error)

// shapes are the APIs that are known by name. Any other is read as the Kubernetes proposal.
var shapes = map[schema.GroupVersion]shape{
	{Group: "nodemaintenance.medik8s.io", Version: "v1beta1"}: medik8s,
	{Group: "maintenance.nvidia.com", Version: "v1alpha1"}:    nvidia,
}

func shapeOf(api schema.GroupVersion) shape {
	if known, ok := shapes[api]; ok {
		return known
	}
	return proposal
}

// claim is what one object asks for. The zero claim asks for nothing.
type claim struct {
	nodeName string
	selector *nodeaffinity.NodeSelector
	reason   string
	state    State
}

var errNoNodeName = errors.New("spec.nodeName is not set")

func medik8s(object map[string]any) (claim, error) {
	var m struct {
		Spec struct {
			NodeName string `json:"nodeName"`
			Reason   string `json:"reason"`
		} `json:"spec"`
		Status struct {
			Phase string `json:"phase"`
		} `json:"status"`
	}
	if err := decode(object, &m); err != nil {
		return claim{}, err
	}
	c := claim{nodeName: m.Spec.NodeName, reason: m.Spec.Reason, state: Active}
	switch {
	case m.Status.Phase == "Failed":
		return claim{}, nil
	case c.nodeName == "":
		return claim{}, errNoNodeName
	case m.Status.Phase == "Succeeded":
		c.state = Drained
	}
	return c, nil
}

func nvidia(object map[string]any) (claim, error) {
	var m struct {
		Spec struct {
			NodeName    string `json:"nodeName"`
			RequestorID string `json:"requestorID"`
		} `json:"spec"`
		Status conditions `json:"status"`
	}
	if err := decode(object, &m); err != nil {
		return claim{}, err
	}
	if m.Spec.NodeName == "" {
		return claim{}, errNoNodeName
	}
	c := claim{nodeName: m.Spec.NodeName, state: Active}
	if m.Spec.RequestorID != "" {
		c.reason = "requested by " + m.Spec.RequestorID
	}
	switch cmp.Or(m.Status.get("Ready").Reason, "Pending") {
	case "Pending":
		c.state = Planned
	case "Ready":
		c.state = Drained
	}
	return c, nil
}

// proposal reads the NodeMaintenance of KEP-4212.
func proposal(object map[string]any) (claim, error) {
	var m struct {
		Spec struct {
			NodeSelector corev1.NodeSelector `json:"nodeSelector"`
			Stage        string              `json:"stage"`
			Reason       string              `json:"reason"`
		} `json:"spec"`
		Status conditions `json:"status"`
	}
	if err := decode(object, &m); err != nil {
		return claim{}, err
	}
	if len(m.Spec.NodeSelector.NodeSelectorTerms) == 0 {
		return claim{}, errors.New("spec.nodeSelector.nodeSelectorTerms is not set")
	}
	c := claim{reason: m.Spec.Reason, state: Active}
	switch m.Spec.Stage {
	case "Complete":
		return claim{}, nil
	case "Idle":
		c.state = Planned
	case "Cordon":
	case "Drain":
		if m.Status.get("Drained").Status == metav1.ConditionTrue {
			c.state = Drained
		}
	default:
		return claim{}, fmt.Errorf("spec.stage is %.64q, not Idle, Cordon, Drain or Complete", m.Spec.Stage)
	}
	var err error
	if c.selector, err = nodeaffinity.NewNodeSelector(&m.Spec.NodeSelector); err != nil {
		return claim{}, fmt.Errorf("spec.nodeSelector is invalid: %w", err)
	}
	return c, nil
}

// conditions is a status with only those fields of its conditions that the shapes rest on.
type conditions struct {
	Conditions []condition `json:"conditions"`
}

type condition struct {
	Type   string                 `json:"type"`
	Status metav1.ConditionStatus `json:"status"`
	Reason string                 `json:"reason"`
}

func (s conditions) get(conditionType string) condition {
	for _, c := range s.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

func decode(object map[string]any, into any) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, into); err != nil {
		return fmt.Errorf("a field has the wrong type: %w", err)
	}
	return nil
}
