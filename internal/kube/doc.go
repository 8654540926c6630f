// Package kube is the Kubernetes plumbing that drydock's parts share: conditions, patches, cache indexes,
// requeues and the program's version. It knows nothing of drains.
package kube
