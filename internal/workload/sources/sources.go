// Package sources finds other tools' maintenance in a workload cluster, through Discovery and the
// conditions of its Nodes. It only reads.
package sources

import "time"

// NodeConditions is the name of the source that the maintenance conditions of Nodes make up.
const NodeConditions = "nodes"

// Snapshot is all the maintenance that other tools have in one cluster. Its lists are sorted.
type Snapshot struct {
	// APIs are the maintenance APIs that the cluster serves, as resource.group.
	APIs []string
	// Requests are those that name at least one node that exists.
	Requests []Request
	// Problems are the APIs that have or may have requests which cannot be read.
	Problems []Problem
}

// Request is one maintenance of another tool.
type Request struct {
	// Source is its API as resource.group, or NodeConditions.
	Source string
	// Name is its name, or namespace/name.
	Name   string
	Reason string
	Nodes  []string
	State  State
	// Since is when the last of a Node's active conditions became true. It is zero for any other source.
	Since time.Time
}

// State is how far a Request has come.
type State int

// The States. Active and Drained both have their nodes out of service.
const (
	Planned State = iota
	Active
	Drained
)

// Problem is a source that cannot be read.
type Problem struct {
	Source string
	// Message gives the cause, and stays the same while the cause does.
	Message string
}
