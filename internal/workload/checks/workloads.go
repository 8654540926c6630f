package checks

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxNodeLists is the number of nodes beyond which one list of all pods costs less than a list for each.
const maxNodeLists = 50

// workloads evaluates a WorkloadsCheck, and takes its baselines.
type workloads struct {
	api   clients
	clock clock.PassiveClock
}

func (w workloads) evaluate(ctx context.Context, moved state.Baseline) outcome {
	allowed, namespaces := map[workloadKey]int32{}, sets.New[string]()
	for _, m := range moved.Workloads {
		allowed[workloadKey{m.Kind, m.Namespace, m.Name}] = m.Unavailable
		namespaces.Insert(m.Namespace)
	}
	found, err := w.survey(ctx, namespaces, moved.All)
	if err != nil {
		return unknown("The workloads cannot be read: %s", cause(err))
	}
	// An operator's workload is known only by its pods, and may have none left.
	for key := range allowed {
		found.replicasOf(key)
	}

	var worse []string
	for key, replicas := range found.workloads {
		before, named := allowed[key]
		if !named && !moved.All {
			continue
		}
		unavailable, err := w.unavailable(ctx, key, replicas)
		if err != nil {
			return unknown("%s cannot be read: %s", key, cause(err))
		}
		if unavailable > before {
			worse = append(worse, key.String())
		}
	}
	if len(worse) > 0 {
		slices.Sort(worse)
		return failed("Less available than before its pods were moved: %s", text.List(worse, maxNamed))
	}
	return passed()
}

// baselines returns, for each of the nodes, the workloads that its drain would move.
func (w workloads) baselines(ctx context.Context, nodes []string) (map[string]state.Baseline, error) {
	namespaces, all := sets.New[string](), len(nodes) > maxNodeLists
	for _, node := range nodes {
		if all {
			break
		}
		options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
		err := each(ctx, w.api.typed.CoreV1().Pods("").List, options, func(pod *corev1.Pod) error {
			if isReplica(pod) && wouldMove(pod) {
				namespaces.Insert(pod.Namespace)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	found, err := w.survey(ctx, namespaces, all)
	if err != nil {
		return nil, err
	}

	wanted, byNode := sets.New(nodes...), map[string][]state.Workload{}
	for key, replicas := range found.workloads {
		on := replicas.nodes.Intersection(wanted)
		if len(on) == 0 {
			continue
		}
		unavailable, err := w.unavailable(ctx, key, replicas)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		for node := range on {
			byNode[node] = append(byNode[node], state.Workload{Kind: key.kind, Namespace: key.namespace, Name: key.name, Unavailable: unavailable})
		}
	}
	baselines := make(map[string]state.Baseline, len(nodes))
	for _, node := range nodes {
		baselines[node] = state.Baseline{}.Merge(state.Baseline{Workloads: byNode[node]})
	}
	return baselines, nil
}
