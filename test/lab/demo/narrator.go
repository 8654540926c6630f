package demo

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/test/lab"
)

// narrator writes the scenario down.
type narrator struct {
	out   io.Writer
	start time.Time
	// said is the last thing said about each node.
	said map[string]string
}

func (n *narrator) print(text string) {
	_, _ = fmt.Fprintln(n.out, text) // The checks go on without an audience.
}

func (n *narrator) heading(title string) {
	n.print("\n== " + title)
}

func (n *narrator) say(format string, args ...any) {
	n.print(fmt.Sprintf("%4.0fs  ", time.Since(n.start).Seconds()) + fmt.Sprintf(format, args...))
}

func (n *narrator) quote(text string) {
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		n.print(strings.TrimRight("         "+line, " "))
	}
}

func (n *narrator) kubectl(ctx context.Context, api lab.API, args ...string) error {
	out, err := api.Kubectl(ctx, args...)
	shown := slices.Clone(args)
	for i, arg := range shown {
		if strings.Contains(arg, `"`) {
			shown[i] = "'" + arg + "'"
		}
	}
	n.say("$ kubectl %s", strings.Join(shown, " "))
	n.quote(out)
	return err
}

func (n *narrator) apply(ctx context.Context, api lab.API, manifest string) error {
	out, err := api.Apply(ctx, manifest)
	n.say("$ kubectl apply -f - <<EOF")
	n.quote(manifest + "EOF\n" + out)
	return err
}

// noteNodes says what has changed about the nodes. After a failed read, the next call catches up.
func (n *narrator) noteNodes(ctx context.Context, cluster *lab.Cluster) {
	nodes, err := cluster.Nodes(ctx)
	pods := &corev1.PodList{}
	if err != nil || cluster.Client.List(ctx, pods) != nil {
		return
	}
	count := map[string]int{}
	for _, pod := range pods.Items {
		if app := pod.Labels[lab.AppLabel]; app != "" && app != "agent" {
			count[pod.Spec.NodeName]++
		}
	}
	gone := maps.Clone(n.said)
	for _, node := range nodes {
		delete(gone, node.Name)
		state := describe(&node, count[node.Name])
		if n.said[node.Name] != state {
			n.said[node.Name] = state
			n.say("node %s  %s", node.Name, state)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		delete(n.said, name)
		n.say("node %s  is gone", name)
	}
}

func describe(node *corev1.Node, pods int) string {
	state := node.Labels[corev1.LabelTopologyZone] + "  " + node.Status.NodeInfo.KubeletVersion + "  "
	switch {
	case !node.Spec.Unschedulable:
		state += "in service"
	case pods > 0:
		state += "cordoned, draining"
	default:
		return state + "cordoned, empty"
	}
	for _, taint := range node.Spec.Taints {
		if strings.HasPrefix(taint.Key, "drydock.dev/") {
			state += ", tainted " + taint.Key
		}
	}
	return state
}
