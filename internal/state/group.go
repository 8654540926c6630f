package state

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// GroupAnnotation holds a Machine's Group as JSON.
const GroupAnnotation = "drydock.dev/group"

const groupVersion = 1

// groupLabels tie a Machine to its MachineSet and MachineDeployment. They must all go together with its owner:
// with some left, its MachineDeployment stays "upgrading", and with the owner left, Cluster API cannot finish
// the Machine's deletion once the MachineSet is gone.
var groupLabels = []string{
	clusterv1.MachineDeploymentUniqueLabel, clusterv1.MachineSetNameLabel, clusterv1.MachineDeploymentNameLabel,
	clusterv1.ClusterTopologyOwnedLabel, clusterv1.ClusterTopologyMachineDeploymentNameLabel,
}

// Group is what a deleting Machine belonged to, before drydock took it out so that a replacement would come.
type Group struct {
	Version           int    `json:"version"`
	MachineSet        string `json:"machineSet"`
	MachineDeployment string `json:"machineDeployment,omitempty"`
	// Outdated is whether a rollout was replacing the Machine.
	Outdated bool `json:"outdated,omitempty"`
	// Labels are those that were removed.
	Labels labels.Set `json:"labels,omitempty"`
}

// ReadGroup returns a Machine's Group, and whether it has one that can be read.
func ReadGroup(m *clusterv1.Machine) (Group, bool) {
	value, ok := m.Annotations[GroupAnnotation]
	if !ok {
		return Group{}, false
	}
	var g Group
	if json.Unmarshal([]byte(value), &g) != nil || g.Version != groupVersion || g.MachineSet == "" {
		return Group{}, false
	}
	return g, true
}

// Detach takes a Machine out of the MachineSet that g names, and records g on it. A MachineSet puts the labels
// back on a live Machine, so this is for deleting ones only.
func Detach(m *clusterv1.Machine, g Group) {
	g.Version, g.Labels = groupVersion, labels.Set{}
	for _, key := range groupLabels {
		if value, ok := m.Labels[key]; ok {
			g.Labels[key] = value
		}
	}
	m.Labels = DetachedLabels(m)
	m.OwnerReferences = slices.DeleteFunc(m.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "MachineSet" && o.Name == g.MachineSet })
	metav1.SetMetaDataAnnotation(&m.ObjectMeta, GroupAnnotation, encode(g))
}

// DetachedLabels returns the labels that Detach leaves on a Machine.
func DetachedLabels(m *clusterv1.Machine) labels.Set {
	left := maps.Clone(m.Labels)
	for _, key := range groupLabels {
		delete(left, key)
	}
	return left
}

// OriginalLabels returns a Machine's labels with those that Detach has removed.
func OriginalLabels(m *clusterv1.Machine) labels.Set {
	g, _ := ReadGroup(m)
	return labels.Merge(g.Labels, m.Labels)
}
