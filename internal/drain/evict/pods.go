package evict

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
)

const nodeField = "spec.nodeName"

func onNode(node string) string { return fields.OneTermEqualSelector(nodeField, node).String() }

// podView is the pods of one node.
type podView interface {
	list() []*corev1.Pod
	// err returns why the view is not current, or nil.
	err() error
}

// allPods is one watch of a cluster's pods, for the nodes of a long queue.
type allPods struct {
	*watch[*corev1.Pod]
	byNode cache.Indexer
	// runs are those that use it, by node.
	runs map[string]*Run
}

// sharedView is one node's part of allPods.
type sharedView struct {
	*allPods
	node string
}

func (v sharedView) list() []*corev1.Pod {
	items, _ := v.byNode.ByIndex(nodeField, v.node) // The index exists.
	return typed[*corev1.Pod](items)
}

// watchPods gives a run its view, and must be called with mu held. A node that drains has a watch of its own,
// which loads at once. Those that wait do too, until there are so many that one watch for all is cheaper.
func (c *cluster) watchPods(r *Run) (podView, error) {
	q := query{client: c.conn.Client.CoreV1().RESTClient(), resource: "pods", fields: onNode(r.node)}
	if r.drains || c.allPods == nil && len(c.runs) < c.nodeWatches {
		return startWatch(r.ctx, &corev1.Pod{}, q, func(string) { r.wake() })
	}
	if c.allPods == nil {
		q.fields, q.key = fields.OneTermNotEqualSelector(nodeField, "").String(), nodeOf
		w, err := startWatch(c.conn.Context(), &corev1.Pod{}, q, c.podChanged)
		if err != nil {
			return nil, err
		}
		byNode, err := indexByNode(w.informer.Store)
		if err != nil {
			w.stop()
			return nil, err
		}
		c.allPods = &allPods{watch: w, byNode: byNode, runs: map[string]*Run{}}
	}
	c.allPods.runs[r.node] = r
	return sharedView{allPods: c.allPods, node: r.node}, nil
}

// unwatchPods must be called with mu held.
func (c *cluster) unwatchPods(r *Run) {
	if c.allPods == nil || c.allPods.runs[r.node] != r {
		return
	}
	if delete(c.allPods.runs, r.node); len(c.allPods.runs) == 0 {
		c.allPods.stop()
		c.allPods = nil
	}
}

func (c *cluster) podChanged(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case node == "":
		c.wakeAll()
	case c.allPods != nil && c.allPods.runs[node] != nil:
		c.allPods.runs[node].wake()
	}
}

func indexByNode(store cache.Store) (cache.Indexer, error) {
	indexer, ok := store.(cache.Indexer)
	if !ok {
		return nil, errors.New("the store of pods cannot be indexed")
	}
	return indexer, indexer.AddIndexers(cache.Indexers{nodeField: func(obj any) ([]string, error) {
		node, err := nodeOf(obj)
		return []string{node}, err
	}})
}

func nodeOf(obj any) (string, error) {
	if gone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = gone.Obj
	}
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return "", errors.New("not a pod")
	}
	return pod.Spec.NodeName, nil
}
