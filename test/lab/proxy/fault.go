package proxy

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Fault is what goes wrong with the requests that it matches. Its effects come in the order of the fields.
type Fault struct {
	Match
	// Share is the part of the matching requests that it hits, drawn from Seed. 0 means all.
	Share float64
	Seed  uint64
	// Times is how many requests it hits before it is spent. 0 means no limit.
	Times int

	// Before runs, and the request waits for it.
	Before  func(Request)
	Latency time.Duration
	// Hang leaves the request unanswered until the fault is lifted. Open watches are cut.
	Hang bool
	// Drop aborts the request without an answer. Open watches are cut.
	Drop bool
	// Status is answered in place of the API server's: 403, 429, 500 and so on.
	Status int
}

type activeFault struct {
	Fault
	random *rand.Rand
	hits   int
	lifted chan struct{}
}

// Inject applies a fault until lift is called.
func (p *Proxy) Inject(f Fault) (lift func()) {
	active := &activeFault{Fault: f, random: rand.New(rand.NewPCG(f.Seed, 0)), lifted: make(chan struct{})}
	p.mu.Lock()
	p.faults = append(p.faults, active)
	p.mu.Unlock()
	if f.Hang || f.Drop {
		p.CutWatches(f.Match)
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.faults, active); i >= 0 {
			p.faults = slices.Delete(p.faults, i, i+1)
			close(active.lifted)
		}
	}
}

// CutWatches breaks the matching watches that are open now.
func (p *Proxy) CutWatches(m Match) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for r, cut := range p.watches {
		if m.matches(*r) {
			cut()
		}
	}
}

func (p *Proxy) faultsFor(r Request) []*activeFault {
	p.mu.Lock()
	defer p.mu.Unlock()
	var hit []*activeFault
	for _, f := range p.faults {
		if f.matches(r) && (f.Times == 0 || f.hits < f.Times) && (f.Share == 0 || f.random.Float64() < f.Share) {
			f.hits++
			hit = append(hit, f)
		}
	}
	return hit
}

// strike applies the effects and returns the status to answer with, or 0 to go on.
func (f *activeFault) strike(ctx context.Context, r Request) int {
	if f.Before != nil {
		f.Before(r)
	}
	select {
	case <-time.After(f.Latency):
	case <-ctx.Done():
	}
	if f.Hang {
		select {
		case <-f.lifted:
		case <-ctx.Done():
		}
	}
	if f.Drop || ctx.Err() != nil {
		panic(http.ErrAbortHandler)
	}
	return f.Status
}

func writeStatus(w http.ResponseWriter, r Request, code int) {
	resource := schema.GroupResource{Group: r.Group, Resource: r.Resource}
	status := apierrors.NewGenericServerResponse(code, r.Verb, resource, r.Name, "refused by the lab", 0, false).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	if code == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status) // Only a client that has gone makes this fail.
}
