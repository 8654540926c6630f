package simulation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Scenario is all that a run depends on.
type Scenario struct {
	// Seed fixes how long things take, in which order drydock's controllers run, and which writes a fault hits.
	Seed     uint64        `json:"seed"`
	Clusters []ClusterSpec `json:"clusters"`
	Rules    Rules         `json:"rules"`
	Events   []Event       `json:"events"`
}

// ClusterSpec is one ClusterClass cluster. In a fleet, the first is the earlier wave.
type ClusterSpec struct {
	// Workers are the replicas of each MachineDeployment. Each lies in a zone of its own.
	Workers []int32 `json:"workers"`
	// Members is how many Machines the control plane has. With none it is a managed one.
	Members int32 `json:"members,omitempty"`
	// MaxSurge is the MachineDeployments'. With 0, their maxUnavailable is 1.
	MaxSurge int32 `json:"maxSurge"`
}

// Rules are those of every cluster's policy. A zero is a rule that is not set, but for MaxDraining.
type Rules struct {
	MaxDraining    int `json:"maxDraining"`
	ZoneDraining   int `json:"zoneDraining,omitempty"`
	MaxUnavailable int `json:"maxUnavailable,omitempty"`
	// OneZone is maxDomains: 1.
	OneZone bool `json:"oneZone,omitempty"`
	// Windows opens a window for the first three minutes of every five.
	Windows bool `json:"windows,omitempty"`
	// CheckEvery is how often the policy's one check is evaluated. Workloads makes that a workloads check.
	CheckEvery Seconds `json:"checkEvery,omitempty"`
	Workloads  bool    `json:"workloads,omitempty"`
	Soak       Seconds `json:"soak,omitempty"`
	// WaveSoak and MaxClusters are the later wave's.
	WaveSoak    Seconds `json:"waveSoak,omitempty"`
	MaxClusters int     `json:"maxClusters,omitempty"`
}

// Event is something that people, hardware or the network do.
type Event struct {
	At Seconds `json:"at"`
	Do Action  `json:"do"`
	// Cluster and Pick are indexes, and wrap around. Pick is into whatever the action needs: nodes, groups or kinds.
	Cluster int `json:"cluster,omitempty"`
	Pick    int `json:"pick,omitempty"`
	// For is how long it lasts. A maintenance is cancelled then, if that is set.
	For Seconds `json:"for,omitempty"`
	Job Job     `json:"job,omitzero"`
}

// Job is what a maintenance asks for.
type Job struct {
	Nodes          int                  `json:"nodes,omitempty"`
	CordonFirst    bool                 `json:"cordonFirst,omitempty"`
	MaxUnavailable int                  `json:"maxUnavailable,omitempty"`
	DoneWhen       v1alpha1.DoneWhen    `json:"doneWhen,omitempty"`
	Replacement    v1alpha1.Replacement `json:"replacement,omitempty"`
	GiveUpAfter    Seconds              `json:"giveUpAfter,omitempty"`
	// From and Until count from the event.
	From           Seconds `json:"from,omitempty"`
	Until          Seconds `json:"until,omitempty"`
	RespectWindows bool    `json:"respectWindows,omitempty"`
}

// Seconds is a duration in a scenario.
type Seconds int

func (s Seconds) duration() time.Duration { return time.Duration(s) * time.Second }

// String returns the scenario as YAML, with one event on each line.
func (s Scenario) String() string {
	line := func(value any) []byte {
		data, _ := json.Marshal(value) // These types cannot fail to be written.
		return bytes.ReplaceAll(bytes.ReplaceAll(bytes.ReplaceAll(data, []byte(`"`), nil), []byte(":"), []byte(": ")), []byte(","), []byte(", "))
	}
	out := fmt.Appendf(nil, "seed: %d\nclusters: %s\nrules: %s\nevents:\n", s.Seed, line(s.Clusters), line(s.Rules))
	for _, e := range s.Events {
		out = fmt.Appendf(out, "- %s\n", line(e))
	}
	return string(out)
}

// ReadScenario reads a file that has a Scenario's String.
func ReadScenario(path string) (s Scenario, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return s, err
	}
	if err := yaml.UnmarshalStrict(data, &s); err != nil {
		return s, fmt.Errorf("reading %s: %w", path, err)
	}
	if len(s.Clusters) == 0 {
		return s, fmt.Errorf("%s has no cluster", path)
	}
	for _, e := range s.Events {
		if actions[e.Do] == nil {
			return s, fmt.Errorf("%s has the unknown action %q", path, e.Do)
		}
	}
	return s, nil
}
