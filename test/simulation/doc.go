// Package simulation runs drydock's reconcilers on a fleet that exists only in memory, on a clock that jumps from one
// event to the next. A seed fixes everything that happens. docs/simulation.md says what is real and what is modelled.
//
// The files are of four kinds:
//
//   - the run: scenario, generate, run, events, shrink
//   - the models: store, capi_*, host, people
//   - drydock's process: leader, client, observer, node
//   - the invariants: judge*
package simulation
