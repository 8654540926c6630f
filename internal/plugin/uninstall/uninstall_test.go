package uninstall

import (
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

func TestWhichExtensionConfigsGo(t *testing.T) {
	in := &installation{}
	g := NewWithT(t)
	g.Expect(yaml.Unmarshal([]byte(`
- metadata: {name: a, labels: {shard: a}}
- metadata: {name: b, labels: {shard: bc}}
- metadata: {name: c, labels: {shard: bc}}
- metadata: {name: d}`), &in.namespaces.Items)).To(Succeed())
	g.Expect(yaml.Unmarshal([]byte(`
- {metadata: {name: by-handler}, spec: {namespaceSelector: {matchLabels: {shard: a}}}, status: {handlers: [{name: drydock-validate.by-handler}]}}
- {metadata: {name: by-label, labels: {app.kubernetes.io/name: drydock}}, spec: {namespaceSelector: {matchLabels: {shard: bc}}}}
- {metadata: {name: drydock}, spec: {namespaceSelector: {matchLabels: {shard: none}}}}
- {metadata: {name: drydock-lookalike}, status: {handlers: [{name: validate.drydock-lookalike}]}}`), &in.configs.Items)).To(Succeed())

	for namespace, want := range map[string]struct {
		removed []string
		refused bool
	}{
		"":  {removed: []string{"by-handler", "by-label", "drydock"}},
		"a": {removed: []string{"by-handler"}},
		"b": {refused: true},
		"d": {},
	} {
		var removed []string
		for _, config := range in.removableConfigs(namespace) {
			removed = append(removed, config.Name)
		}
		g.Expect(removed).To(Equal(want.removed), "namespace %q", namespace)
		g.Expect(len(in.refusals(Options{Namespace: namespace})) > 0).To(Equal(want.refused), "namespace %q", namespace)
	}
}

func TestANamespaceOptsOutOfTheShippedSelector(t *testing.T) {
	g, in := NewWithT(t), &installation{}
	g.Expect(yaml.Unmarshal([]byte(`[{metadata: {name: fleet}}, {metadata: {name: kube-system}}]`), &in.namespaces.Items)).To(Succeed())
	shipped, err := os.ReadFile("../../../config/extension/extension-config.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	in.configs.Items = make([]runtimev1.ExtensionConfig, 1)
	g.Expect(yaml.Unmarshal(shipped, &in.configs.Items[0])).To(Succeed())

	g.Expect(in.refusals(Options{Namespace: "fleet"})).To(BeEmpty())
	g.Expect(in.removableConfigs("fleet")).To(BeEmpty())
	g.Expect(in.sharedConfigs("fleet")).To(HaveLen(1))
	in.namespace("fleet").Labels = optedOut(in.namespace("fleet"))
	g.Expect(in.served(&in.configs.Items[0])).To(ConsistOf("kube-system"))
}

func TestAMachineThatStaysOutKeepsItsShield(t *testing.T) {
	g, m := NewWithT(t), &clusterv1.Machine{}
	m.Annotations = map[string]string{v1alpha1.PreDrainHookAnnotation: v1alpha1.OwnerValue, clusterv1.MachineSkipRemediationAnnotation: v1alpha1.OwnerValue}
	g.Expect(stripMachine(m, true)).To(HaveLen(2))
	g.Expect(stripMachine(m, false)).To(BeEmpty(), "on a later run, when the maintenance has ended")
	g.Expect(m.Annotations).To(Equal(map[string]string{clusterv1.MachineSkipRemediationAnnotation: keptShield}))
}

func TestMachinesKeepWhatOthersSet(t *testing.T) {
	m := &clusterv1.Machine{}
	m.Annotations = map[string]string{
		v1alpha1.PreDrainHookAnnotation:                      v1alpha1.OwnerValue,
		v1alpha1.PreTerminateHookAnnotation:                  "",
		clusterv1.ExcludeNodeDrainingAnnotation:              v1alpha1.OwnerValue,
		clusterv1.MachineSkipRemediationAnnotation:           "",
		clusterv1.PreDrainDeleteHookAnnotationPrefix + "/db": v1alpha1.OwnerValue,
	}
	g := NewWithT(t)
	g.Expect(stripMachine(m, false)).To(HaveLen(3))
	g.Expect(m.Annotations).To(HaveLen(2))
	g.Expect(m.Annotations).To(And(HaveKey(clusterv1.MachineSkipRemediationAnnotation), HaveKey(clusterv1.PreDrainDeleteHookAnnotationPrefix+"/db")))
	g.Expect(stripMachine(m, false)).To(BeEmpty())
}

func TestOnlyDrydocksPriorityForDeletionGoes(t *testing.T) {
	for value, stays := range map[string]bool{v1alpha1.OwnerValue: false, "": true, "yes": true} {
		m := &clusterv1.Machine{}
		m.Annotations = map[string]string{clusterv1.DeleteMachineAnnotation: value}
		stripMachine(m, true)
		NewWithT(t).Expect(len(m.Annotations) == 1).To(Equal(stays), "value %q", value)
	}
}

func TestNodesLoseOnlyDrydocksCordon(t *testing.T) {
	g := NewWithT(t)
	for _, test := range []struct{ cordonedBefore, stay, want bool }{{false, false, false}, {false, true, true}, {true, false, true}} {
		node := state.ApplyMarks(&corev1.Node{Spec: corev1.NodeSpec{Unschedulable: test.cordonedBefore}},
			state.WantedMarks{Action: v1alpha1.ActionDrain, Shield: true, Exclude: true}, time.Now())
		g.Expect(stripNode(node, test.stay)).To(ContainElement("exclusion from load balancers"))
		g.Expect(node.Spec.Unschedulable).To(Equal(test.want), "%+v", test)
		if test.stay {
			g.Expect(node.Annotations).To(Equal(map[string]string{state.ShieldAnnotation: "true"}))
		} else {
			g.Expect(node.Annotations).To(BeEmpty())
		}
		g.Expect(stripNode(node, false)).To(BeEmpty())
	}
}

func TestVariableGoesFromEveryOverride(t *testing.T) {
	g := NewWithT(t)
	cluster := &clusterv1.Cluster{}
	g.Expect(yaml.Unmarshal([]byte(`
variables: [{name: drydock, value: {}}, {name: region, value: eu}]
controlPlane: {variables: &ours {overrides: [{name: drydock, value: {}}]}}
workers: {machineDeployments: [{name: a, variables: *ours}], machinePools: [{name: b, variables: *ours}]}`), &cluster.Spec.Topology)).To(Succeed())
	g.Expect(stripVariable(cluster)).To(HaveLen(1))
	g.Expect(yaml.Marshal(cluster.Spec.Topology)).To(MatchYAML(`
variables: [{name: region, value: eu}]
workers: {machineDeployments: [{name: a}], machinePools: [{name: b}]}`))
}
