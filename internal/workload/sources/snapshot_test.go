package sources

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

var threeNodes = []*corev1.Node{
	{ObjectMeta: metav1.ObjectMeta{Name: "c", Labels: map[string]string{"zone": "1"}}},
	{ObjectMeta: metav1.ObjectMeta{Name: "b", Labels: map[string]string{"zone": "2"}}},
	{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"zone": "1"}}},
}

const zoneOne = `nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: ["1"]}]}]}`

var shapeCases = []struct {
	name    string
	shape   shape
	object  string
	nodes   []string
	state   State
	reason  string
	problem string
}{
	{name: "medik8s before it has a status", shape: medik8s, object: `{spec: {nodeName: a, reason: disk}}`, nodes: []string{"a"}, state: Active, reason: "disk"},
	{name: "medik8s running", shape: medik8s, object: `{spec: {nodeName: a}, status: {phase: Running}}`, nodes: []string{"a"}, state: Active},
	{name: "medik8s succeeded", shape: medik8s, object: `{spec: {nodeName: a}, status: {phase: Succeeded}}`, nodes: []string{"a"}, state: Drained},
	{name: "medik8s failed", shape: medik8s, object: `{spec: {nodeName: a}, status: {phase: Failed}}`},
	{name: "medik8s for a node that is gone", shape: medik8s, object: `{spec: {nodeName: gone}}`},
	{name: "medik8s without a node", shape: medik8s, object: `{spec: {}}`, problem: "spec.nodeName is not set"},
	{name: "medik8s with a list of nodes", shape: medik8s, object: `{spec: {nodeName: [a]}}`, problem: "wrong type"},
	{name: "a reason stays text", shape: medik8s, object: `{spec: {nodeName: a, reason: "x\ny"}}`, nodes: []string{"a"}, state: Active, reason: `x\ny`},

	{name: "NVIDIA before it has a status", shape: nvidia, object: `{spec: {nodeName: b, requestorID: ops}}`, nodes: []string{"b"}, state: Planned, reason: "requested by ops"},
	{name: "NVIDIA uninitialized", shape: nvidia, object: `{spec: {nodeName: b}, status: {conditions: [{type: Ready, reason: ""}]}}`, nodes: []string{"b"}, state: Planned},
	{name: "NVIDIA pending", shape: nvidia, object: `{spec: {nodeName: b}, status: {conditions: [{type: Failed, reason: X}, {type: Ready, reason: Pending}]}}`, nodes: []string{"b"}, state: Planned},
	{name: "NVIDIA scheduled", shape: nvidia, object: `{spec: {nodeName: b}, status: {conditions: [{type: Ready, reason: Scheduled}]}}`, nodes: []string{"b"}, state: Active},
	{name: "NVIDIA failed", shape: nvidia, object: `{spec: {nodeName: b}, status: {conditions: [{type: Ready, reason: RequestorFailed}]}}`, nodes: []string{"b"}, state: Active},
	{name: "NVIDIA ready and being deleted", shape: nvidia, object: `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, spec: {nodeName: b}, status: {conditions: [{type: Ready, reason: Ready}]}}`, nodes: []string{"b"}, state: Drained},
	{name: "NVIDIA without a node", shape: nvidia, object: `{}`, problem: "spec.nodeName is not set"},

	{name: "proposal idle", shape: proposal, object: `{spec: {stage: Idle, reason: kernel, ` + zoneOne + `}}`, nodes: []string{"a", "c"}, state: Planned, reason: "kernel"},
	{name: "proposal cordon", shape: proposal, object: `{spec: {stage: Cordon, ` + zoneOne + `}}`, nodes: []string{"a", "c"}, state: Active},
	{name: "proposal drain", shape: proposal, object: `{spec: {stage: Drain, ` + zoneOne + `}}`, nodes: []string{"a", "c"}, state: Active},
	{name: "proposal drained", shape: proposal, object: `{spec: {stage: Drain, ` + zoneOne + `}, status: {conditions: [{type: Drained, status: "True"}]}}`, nodes: []string{"a", "c"}, state: Drained},
	{name: "proposal complete", shape: proposal, object: `{spec: {stage: Complete, ` + zoneOne + `}}`},
	{name: "proposal by name", shape: proposal, object: `{spec: {stage: Drain, nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [b]}]}]}}}`, nodes: []string{"b"}, state: Active},
	{name: "proposal that selects nothing", shape: proposal, object: `{spec: {stage: Drain, nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: Exists}]}]}}}`},
	{name: "an unknown stage", shape: proposal, object: `{spec: {stage: Reboot, ` + zoneOne + `}}`, problem: `spec.stage is "Reboot"`},
	{name: "no stage", shape: proposal, object: `{spec: {drain: true, ` + zoneOne + `}}`, problem: `spec.stage is ""`},
	{name: "a label selector", shape: proposal, object: `{spec: {stage: Drain, nodeSelector: {matchLabels: {zone: "1"}}}}`, problem: "nodeSelectorTerms is not set"},
	{name: "an unknown operator", shape: proposal, object: `{spec: {stage: Drain, nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Like}]}]}}}`, problem: "spec.nodeSelector is invalid"},
	{name: "another shape altogether", shape: proposal, object: `{spec: {hosts: [a]}}`, problem: "ns/m has a shape that drydock does not know"},
}

func snapshotOf(g Gomega, read shape, object map[string]any) Snapshot {
	stored, err := toEntry(read)(&unstructured.Unstructured{Object: object})
	g.Expect(err).NotTo(HaveOccurred())
	e := stored.(*entry)
	e.Namespace, e.Name = "ns", "m"
	return snapshot([]view{{api: "tool", entries: []*entry{e}}}, threeNodes)
}

func TestShapes(t *testing.T) {
	for _, tc := range shapeCases {
		t.Run(tc.name, func(t *testing.T) {
			g := NewWithT(t)
			var object map[string]any
			g.Expect(yaml.Unmarshal([]byte(tc.object), &object)).To(Succeed())
			got := snapshotOf(g, tc.shape, object)

			var want []Request
			if tc.nodes != nil {
				want = []Request{{Source: "tool", Name: "ns/m", Reason: tc.reason, Nodes: tc.nodes, State: tc.state}}
			}
			g.Expect(got.Requests).To(Equal(want))
			if tc.problem == "" {
				g.Expect(got.Problems).To(BeEmpty())
			} else {
				g.Expect(got.Problems).To(ConsistOf(HaveField("Message", ContainSubstring(tc.problem))))
			}
		})
	}
}

func FuzzShapes(f *testing.F) {
	for _, tc := range shapeCases {
		seed, err := yaml.YAMLToJSON([]byte(tc.object))
		NewWithT(f).Expect(err).NotTo(HaveOccurred())
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var object map[string]any
		if !json.Valid(data) || utiljson.Unmarshal(data, &object) != nil {
			t.Skip("no API server would send this")
		}
		g := NewWithT(t)
		for _, read := range []shape{medik8s, nvidia, proposal} {
			got := snapshotOf(g, read, object)
			g.Expect(got).To(Equal(snapshotOf(g, read, object)), "messages are stable")
			g.Expect(len(got.Requests) + len(got.Problems)).To(BeNumerically("<=", 1))
			for _, request := range got.Requests {
				g.Expect(request.Nodes).To(HaveEach(BeElementOf("a", "b", "c")))
				g.Expect(request.Reason).To(Equal(text.Clip(request.Reason, maxText)))
			}
			for _, problem := range got.Problems {
				g.Expect(problem.Message).To(Equal(text.Clip(problem.Message, 3*maxText)))
			}
		}
	})
}

func TestNodeConditions(t *testing.T) {
	theirs := func(t corev1.NodeConditionType) corev1.NodeCondition {
		return corev1.NodeCondition{Type: t, Status: corev1.ConditionTrue, Reason: "Firmware"}
	}
	ours := corev1.NodeCondition{Type: state.Drained, Status: corev1.ConditionTrue, Reason: state.ConditionReason}
	over := corev1.NodeCondition{Type: state.Drained, Status: corev1.ConditionFalse}
	for _, tc := range []struct {
		name       string
		conditions []corev1.NodeCondition
		state      State
		reason     string
	}{
		{"false, ours and unrelated", []corev1.NodeCondition{over, ours, theirs(corev1.NodeReady)}, 0, ""},
		{"planned", []corev1.NodeCondition{theirs(state.MaintenancePlanned)}, Planned, "MaintenancePlanned: Firmware"},
		{"planned beside ours", []corev1.NodeCondition{ours, theirs(state.MaintenancePlanned)}, Planned, "MaintenancePlanned: Firmware"},
		{"in progress", []corev1.NodeCondition{theirs(state.MaintenancePlanned), theirs(state.MaintenanceInProgress)}, Active, "MaintenanceInProgress: Firmware"},
		{"draining", []corev1.NodeCondition{over, theirs(state.DrainInProgress)}, Active, "DrainInProgress: Firmware"},
		{"drained", []corev1.NodeCondition{theirs(state.MaintenanceInProgress), theirs(state.Drained)}, Drained, "Drained: Firmware"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Status: corev1.NodeStatus{Conditions: tc.conditions}}
			var want Snapshot
			if tc.reason != "" {
				want.Requests = []Request{{Source: NodeConditions, Name: "a", Reason: tc.reason, Nodes: []string{"a"}, State: tc.state}}
			}
			NewWithT(t).Expect(snapshot(nil, []*corev1.Node{node})).To(Equal(want))
		})
	}
}

func TestSnapshotDoesNotDependOnOrder(t *testing.T) {
	var entries []*entry
	for i := range 3 {
		entries = append(entries,
			&entry{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("good-", i)}, claim: claim{nodeName: "a"}},
			&entry{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("bad-", i)}, err: errNoNodeName})
	}
	views := []view{{api: "x", entries: entries}, {api: "y", entries: entries}}
	want := snapshot(views, threeNodes)
	slices.Reverse(entries)
	slices.Reverse(views)
	NewWithT(t).Expect(snapshot(views, threeNodes)).To(Equal(want))
}
