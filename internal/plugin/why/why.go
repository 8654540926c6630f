// Package why explains what a cluster, maintenance, Machine or node waits for: a chain from the symptom
// down to the pod, budget or window behind it, with the commands that would clear it. It decides nothing
// anew, and only follows what the reconcilers have written.
package why

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/internal/plugin/hint"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
)

// Step is one link of the chain. It is also the output of why -o json.
type Step struct {
	// Kind and Name are what the step is about. Both are empty if that is the same as in the step above.
	Kind string `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
	// Reason is the condition's reason or the blocker's cause, where the step rests on one.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message"`
	Causes  []Step `json:"causes,omitempty"`
	// Fixes come after the causes, whose own are safer, and the safest of them comes first.
	Fixes []Fix `json:"fixes,omitempty"`
}

// Fix is a way to clear a Step.
type Fix struct {
	Description string `json:"description"`
	// Command is empty for a wait, and for a reboot, which is not done through Kubernetes.
	Command string `json:"command,omitempty"`
	// Cost is what it gives up. It is empty for a safe way.
	Cost string `json:"cost,omitempty"`
}

// maxSiblings keeps the chain of a large cluster on a screen or two.
const maxSiblings = 5

// Explain returns the chain for a target.
func Explain(target snapshot.Target, fleet Fleet, commands hint.Commands, now time.Time) Step {
	e := &explainer{c: target.Cluster, fleet: fleet, commands: commands.In(target.Cluster.Namespace), now: now, told: sets.New[string]()}
	e.first("cluster")
	var step Step
	switch target.Kind {
	case snapshot.KindCluster:
		step = e.cluster()
	case snapshot.KindMaintenance:
		step = e.maintenance(e.c.Maintenance(target.Name))
	case snapshot.KindMachine:
		step = e.machine(e.c.Machine(target.Name))
	case snapshot.KindNode:
		step = e.nodeOrItsMachine(target.Name)
	case snapshot.KindDeployment, snapshot.KindSet, snapshot.KindPool:
		step = e.group(target.Object)
	}
	step.Causes = append(e.caveats(), step.Causes...)
	return step
}

type explainer struct {
	c        snapshot.Cluster
	commands hint.Commands
	now      time.Time
	told     sets.Set[string]
	fleet    Fleet
	// awaited is whether c is another cluster, which the one that was asked about waits for.
	awaited bool
}

// first reports whether a topic comes up for the first time. Several chains can lead to one node, and
// a maintenance can wait for itself.
func (e *explainer) first(topic string) bool {
	defer e.told.Insert(e.topic(topic))
	return !e.told.Has(e.topic(topic))
}

func (e *explainer) topic(name string) string { return e.c.Namespace + "/" + e.c.Name + " " + name }

// limit explains the first few items, and counts the rest.
func limit[T any](items []T, noun string, explain func(T) Step) []Step {
	var steps []Step
	for i, item := range items {
		if i == maxSiblings {
			return append(steps, Step{Message: fmt.Sprintf("%d more of the %s are not shown", len(items)-i, noun)})
		}
		steps = append(steps, explain(item))
	}
	return steps
}

// notSeen is the message for an object whose status is older than its spec.
const notSeen = "drydock has not acted on its latest change yet; if that lasts, check that drydock is running"
