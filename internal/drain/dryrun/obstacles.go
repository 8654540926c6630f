package dryrun

import (
	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

// Obstacle is something that would keep a node from emptying as things stand.
type Obstacle struct {
	Node string
	v1alpha1.Blocker
	// Permanent is whether it would stay until someone acts. It is not if a pod is expected to finish, its budget
	// to have room again, or its operator to move it.
	Permanent bool
}

// Obstacles returns what a rollout would meet on all of a cluster's nodes, under its policies' drain options.
func Obstacles(s *Snapshot) (found []Obstacle) {
	p := newPredictor(s, v1alpha1.DrainOptions{})
	p.options, p.forMachine = drain.WithDefaults(s.Policies.DrainOptions(v1alpha1.DrainOptions{}), true), true
	for _, node := range s.Nodes {
		if p.rulesErr != nil {
			return []Obstacle{{Node: node.Name, Blocker: drain.InvalidRule(p.rulesErr).Blocker, Permanent: true}}
		}
		for _, prediction := range p.predict(node) {
			if prediction.Blocker != nil {
				found = append(found, Obstacle{Node: node.Name, Blocker: *prediction.Blocker, Permanent: prediction.Permanent})
			}
		}
	}
	return found
}
