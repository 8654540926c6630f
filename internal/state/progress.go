package state

import (
	"encoding/json"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ProgressAnnotation holds a ClusterMaintenance's Progress as JSON. It is no status, because clusterctl move drops that.
const ProgressAnnotation = "drydock.dev/progress"

const progressVersion = 1

// Progress is what checks, zones and waves must remember of a cluster.
type Progress struct {
	// Step is the last step, until it is forgotten.
	Step *Step `json:"step,omitempty"`
	// FailedSets are the MachineSets that were superseded while their step was failing, until they are empty.
	FailedSets []string `json:"failedSets,omitempty"`
	// Domains are where work has begun and is not finished.
	Domains []Domain `json:"domains,omitempty"`
	// Rollout is the one that is pending or running, and Settled what the last one left. Only a cluster in a wave has them.
	Rollout *Rollout `json:"rollout,omitempty"`
	Settled *Settled `json:"settled,omitempty"`
}

// Step is the nodes that went together.
type Step struct {
	BeganAt metav1.MicroTime  `json:"beganAt"`
	EndedAt *metav1.MicroTime `json:"endedAt,omitempty"`
	// After is when the step before it ended, if there was one.
	After *metav1.MicroTime `json:"after,omitempty"`
	// Unproven is whether it began although the checks had not passed: on an override, for a repair, on the way back.
	Unproven bool `json:"unproven,omitempty"`

	Nodes []string `json:"nodes,omitempty"`
	// Groups are the MachineDeployments that owe it replacements, and ControlPlane whether the control plane does.
	Groups       []string `json:"groups,omitempty"`
	ControlPlane bool     `json:"controlPlane,omitempty"`
	// Sets are the MachineSets that were taking over from its nodes, and Moved the workloads that it moved. Both
	// take in those of the steps before it that were never proven.
	Sets  []string `json:"sets,omitempty"`
	Moved Baseline `json:"moved,omitzero"`
}

// Domain is one value of a budget's topologyKey.
type Domain struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Groups are the MachineDeployments that lie wholly in it and have begun to roll.
	Groups []string `json:"groups,omitempty"`
}

// Rollout is a cluster's way to one version, class and set of templates.
type Rollout struct {
	PendingSince metav1.Time `json:"pendingSince"`
	Version      string      `json:"version,omitempty"`
	Class        string      `json:"class,omitempty"`
	Templates    []Template  `json:"templates,omitempty"`
	// NewVersion and NewClass say what has caused it. With neither, a template has changed.
	NewVersion bool `json:"newVersion,omitempty"`
	NewClass   bool `json:"newClass,omitempty"`

	// Slot is whether it counts under maxClusters.
	Slot bool `json:"slot,omitempty"`
	// HeldSince is since when it has had a slot that it may not use.
	HeldSince *metav1.Time `json:"heldSince,omitempty"`
	// Begun is whether it has begun with the waves' leave. They hold it no longer.
	Begun bool `json:"begun,omitempty"`
}

// Template is a hash of a MachineDeployment's name and version, and one of the templates that it had with those.
type Template struct {
	Group string `json:"group"`
	Refs  string `json:"refs"`
}

// Settled is what a cluster ran when its last rollout ended.
type Settled struct {
	Version string `json:"version,omitempty"`
	Class   string `json:"class,omitempty"`
	// SoakStart is since when no check has been seen to fail. It is unset until they have all passed.
	SoakStart *metav1.Time `json:"soakStart,omitempty"`
}

type storedProgress struct {
	Version int `json:"version"`
	Progress
}

// ReadProgress returns a ClusterMaintenance's Progress. One that cannot be read is empty.
func ReadProgress(object metav1.Object) Progress {
	var s storedProgress
	if json.Unmarshal([]byte(object.GetAnnotations()[ProgressAnnotation]), &s) != nil || s.Version != progressVersion {
		return Progress{}
	}
	return s.Progress
}

// Encode returns the value of the annotation, or "" if there should be none.
func (p Progress) Encode() string {
	if reflect.ValueOf(p).IsZero() {
		return ""
	}
	value, _ := json.Marshal(storedProgress{Version: progressVersion, Progress: p}) // These types cannot fail to be written.
	return string(value)
}

// HasSlot reports whether the cluster counts under maxClusters.
func (p Progress) HasSlot() bool { return p.Rollout != nil && p.Rollout.Slot }
