// Package drain decides what a drain does with each pod of a node, which evictions go next, and why the
// rest wait. It makes no request and reads no clock: Next serves the running drain, and Predict the
// dry run.
package drain
