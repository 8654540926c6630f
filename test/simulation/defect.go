package simulation

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/scheduler"
)

// Defect breaks drydock from the outside, to show that an invariant notices. The zero value breaks nothing.
type Defect struct {
	// Read changes a copy of each object that drydock reads, and Observe what it sees of a workload cluster.
	Read    func(client.Object)
	Observe func(*scheduler.Input)
	// Write changes each object that drydock writes. The stored one is nil for a creation.
	Write func(stored, next client.Object)
}

func (d Defect) misread(o client.Object) client.Object {
	if d.Read != nil {
		o = clone(o)
		d.Read(o)
	}
	return o
}

func (d Defect) misobserve(in *scheduler.Input) {
	if d.Observe != nil {
		d.Observe(in)
	}
}

func (d Defect) miswrite(stored, next client.Object) {
	if d.Write != nil {
		assign(next, clone(next)) // It shares memory with the stored one.
		d.Write(stored, next)
	}
}
