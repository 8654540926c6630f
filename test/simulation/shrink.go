package simulation

import (
	"slices"
	"testing"
)

// Shrink returns a scenario that breaks the same invariant as s, and from which nothing more can be taken.
func Shrink(t *testing.T, s Scenario, broken Invariant, defect Defect) Scenario {
	for shrunk := true; shrunk; {
		shrunk = false
		for i := 0; i < len(simpler(s)); i++ {
			candidate := simpler(s)[i]
			if v := Run(t, candidate, Options{Defect: defect}).Violation; v != nil && v.Invariant == broken {
				s, shrunk, i = candidate, true, i-1
			}
		}
	}
	return s
}

// simpler returns the scenarios that have one thing less than s.
func simpler(s Scenario) (all []Scenario) {
	try := func(change func(*Scenario)) {
		next := s
		next.Events, next.Clusters = slices.Clone(s.Events), slices.Clone(s.Clusters)
		if change(&next); next.String() != s.String() {
			all = append(all, next)
		}
	}
	for i := range s.Events {
		try(func(s *Scenario) { s.Events = slices.Delete(s.Events, i, i+1) })
	}
	try(func(s *Scenario) { s.Clusters = s.Clusters[:max(len(s.Clusters)-1, 1)] })
	for i := range s.Clusters {
		try(func(s *Scenario) { s.Clusters[i].Members = 0 })
		try(func(s *Scenario) { s.Clusters[i].Workers = s.Clusters[i].Workers[:1] })
	}
	try(func(s *Scenario) { s.Rules.Windows = false })
	try(func(s *Scenario) { s.Rules.OneZone = false })
	try(func(s *Scenario) { s.Rules.ZoneDraining = 0 })
	try(func(s *Scenario) { s.Rules.MaxUnavailable = 0 })
	try(func(s *Scenario) { s.Rules.CheckEvery, s.Rules.Workloads = 0, false })
	try(func(s *Scenario) { s.Rules.Soak = 0 })
	try(func(s *Scenario) { s.Rules.WaveSoak = 0 })
	try(func(s *Scenario) { s.Rules.MaxClusters = 0 })
	for i := range s.Events {
		for _, change := range []func(*Job){
			func(j *Job) { j.Nodes = min(j.Nodes, max(j.Nodes-1, 1)) },
			func(j *Job) { j.CordonFirst = false },
			func(j *Job) { j.MaxUnavailable = 0 },
			func(j *Job) { j.GiveUpAfter = 0 },
			func(j *Job) { j.From, j.Until = 0, 0 },
			func(j *Job) { j.RespectWindows = false },
		} {
			try(func(s *Scenario) { change(&s.Events[i].Job) })
		}
	}
	return all
}
