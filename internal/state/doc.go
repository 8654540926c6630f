// Package state has every format that drydock stores in an annotation, each with a version and a test
// that pins it. Status can be rebuilt; what is here cannot, so it refers to names and survives a restart
// and clusterctl move.
package state
