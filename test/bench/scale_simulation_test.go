package bench_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/provider"
)

// simulation is a fleet that two cores can carry. drydock and the API server are real, and each cluster
// has its own address, credentials and view of its nodes and pods. The rest is plain objects:
//
//   - Clusters, MachineDeployments, MachineSets and Machines are written once, status included. They are
//     stored in the lab's workload API server, where Cluster API's controllers and webhooks do not run.
//     Machines are born with drydock's hooks and conditions, which saves two writes for each.
//   - Nodes have no kubelet. Their heartbeats are sent by the benchmark.
//   - Pods are born on their node, stay Pending, have no budget, vanish when they are evicted and are not
//     replaced.
type simulation struct {
	*lab.Scenario
	clusters []*simulatedCluster
	profiler string
}

type simulatedCluster struct {
	*lab.Cluster
	nodes []string
}

// The nodes of a cluster are dealt out among these zones, each of which has a MachineDeployment.
var simulatedZones = []string{"a", "b", "c"}

// simulate returns a fleet under one policy, once drydock has observed it and fallen silent.
func simulate(b *testing.B, clusters, nodes, podsPerNode int) *simulation {
	scenario := newScaleScenario(b, theLab)
	b.Cleanup(func() { NewWithT(b).Expect(scenario.Close(context.Background())).To(Succeed()) })
	return populate(b, scenario, clusters, nodes, podsPerNode)
}

// simulateAlone is simulate in a lab of its own, in which nothing runs but drydock and the API server. One
// controller manager for the nodes of a thousand clusters would take most of the processor, and so would deleting them.
func simulateAlone(b *testing.B, clusters, nodes int) *simulation {
	g := NewWithT(b)
	own, err := lab.Start(b.Context(), "")
	g.Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() { g.Expect(own.Close()).To(Succeed()) })
	own.StopControllers()
	scenario := newScaleScenario(b, own)
	b.Cleanup(func() { g.Expect(scenario.Stop()).To(Succeed()) })
	scenario.StopProvider()
	g.Expect(own.StopComponent(b.Context(), lab.ManagementAPIServer)).To(Succeed())
	return populate(b, scenario, clusters, nodes, 0)
}

// newScaleScenario returns a scenario whose management cluster is the lab's workload API server.
func newScaleScenario(b *testing.B, l *lab.Lab) *lab.Scenario {
	g := NewWithT(b)
	g.Expect(copyManagementCRDs(b.Context(), l)).To(Succeed())
	bare := *l
	bare.Management = l.Workload
	scenario, err := bare.NewScenario(b.Context(), "scale")
	g.Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() {
		if scenario.Drydock != nil {
			g.Expect(scenario.Drydock.Forbidden()).To(BeEmpty())
			g.Expect(scenario.Drydock.Crash()).To(BeEmpty())
		}
	})
	return scenario
}

func populate(b *testing.B, scenario *lab.Scenario, clusters, nodes, podsPerNode int) *simulation {
	g, ctx, start := NewWithT(b), b.Context(), time.Now()
	s := &simulation{Scenario: scenario, clusters: make([]*simulatedCluster, clusters)}
	g.Expect(sideBySide(clusters, func(i int) (err error) {
		s.clusters[i], err = s.addCluster(ctx, fmt.Sprintf("c%03d", i), nodes)
		return errors.Join(err, s.clusters[i].addPods(ctx, podsPerNode))
	})).To(Succeed())
	created := time.Since(start)
	_, err := s.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: all}, spec: {clusterSelector: {}}}`)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.startDrydock(ctx)).To(Succeed())
	g.Expect(s.waitObserved(ctx, "")).To(Succeed())
	g.Expect(s.waitSilent(ctx)).To(Succeed())
	b.Logf("The fleet was created after %.0f s, and drydock was silent after %.0f s and %d writes", created.Seconds(), time.Since(start).Seconds(), len(s.writes()))
	return s
}

func copyManagementCRDs(ctx context.Context, l *lab.Lab) error {
	var all apiextensionsv1.CustomResourceDefinitionList
	if err := l.Management.Client.List(ctx, &all); err != nil {
		return err
	}
	needed := []string{
		"Cluster", "ClusterClass", "MachineDeployment", "MachineSet", "MachinePool", "Machine", "MachineDrainRule", "ExtensionConfig",
		provider.ControlPlane.Kind, provider.Machine.Kind, provider.MachinePool.Kind,
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, crd := range all.Items {
		if crd.Spec.Group == "drydock.dev" || slices.Contains(needed, crd.Spec.Names.Kind) {
			crds = append(crds, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: crd.Name, Labels: crd.Labels}, Spec: crd.Spec})
		}
	}
	return l.Workload.ApplyCRDs(ctx, crds...)
}

func sideBySide(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// createOwned creates an object in the management cluster, with its status if it has one.
func (s *simulation) createOwned(ctx context.Context, owner, o client.Object, setStatus func()) error {
	if owner != nil {
		if err := controllerutil.SetControllerReference(owner, o, lab.Scheme); err != nil {
			return err
		}
	}
	if err := s.Client.Create(ctx, o); err != nil || setStatus == nil {
		return err
	}
	setStatus()
	return s.Client.Status().Update(ctx, o)
}

// controlPlaneReady is what the lab's provider would write, if it runs.
var controlPlaneReady = client.RawPatch(types.MergePatchType,
	[]byte(`{"status": {"initialization": {"controlPlaneInitialized": true}, "externalManagedControlPlane": true, "version": "`+lab.Version+`"}}`))

func (s *simulation) addCluster(ctx context.Context, name string, nodes int) (*simulatedCluster, error) {
	site, err := s.NewSite(ctx, name)
	c := &simulatedCluster{Cluster: site}
	if err != nil {
		return c, err
	}
	kubeconfig, err := site.KubeconfigSecret()
	if err != nil {
		return c, err
	}
	controlPlane := provider.ControlPlane.New(s.Namespace, name, provider.Spec{Version: lab.Version})
	controlPlane.SetLabels(map[string]string{clusterv1.ClusterNameLabel: name})
	cluster := &clusterv1.Cluster{ObjectMeta: s.Meta(name), Spec: clusterv1.ClusterSpec{ControlPlaneRef: referenceTo(provider.ControlPlane, name)}}
	err = errors.Join(s.Client.Create(ctx, kubeconfig), s.Client.Create(ctx, controlPlane), s.Client.Status().Patch(ctx, controlPlane, controlPlaneReady), s.createOwned(ctx, nil, cluster, func() {
		cluster.Status.Initialization = clusterv1.ClusterInitializationStatus{InfrastructureProvisioned: new(true), ControlPlaneInitialized: new(true)}
		cluster.Status.Conditions = trueConditions("Available", "RemoteConnectionProbe", "InfrastructureReady", "ControlPlaneInitialized",
			"ControlPlaneAvailable", "WorkersAvailable", "WorkerMachinesReady", "WorkerMachinesUpToDate")
	}))
	if err != nil {
		return c, err
	}

	sets := make([]*clusterv1.MachineSet, len(simulatedZones))
	for i, zone := range simulatedZones {
		replicas := int32((nodes + len(sets) - 1 - i) / len(sets))
		if sets[i], err = s.addZone(ctx, cluster, zone, replicas); err != nil {
			return c, err
		}
	}
	c.nodes = make([]string, nodes)
	return c, sideBySide(nodes, func(i int) error {
		c.nodes[i] = fmt.Sprintf("%s-%04d", c.Namespace, i)
		set := sets[i%len(sets)]
		node := simulatedNode(c.nodes[i], set.Spec.Template.Spec.FailureDomain)
		machine := &clusterv1.Machine{ObjectMeta: s.Meta(fmt.Sprintf("%s-%04d", set.Name, i)), Spec: *set.Spec.Template.Spec.DeepCopy()}
		machine.Labels, machine.Spec.ProviderID = set.DeepCopy().Labels, node.Spec.ProviderID
		machine.Annotations = map[string]string{v1alpha1.PreDrainHookAnnotation: v1alpha1.OwnerValue, v1alpha1.PreTerminateHookAnnotation: v1alpha1.OwnerValue}
		info := node.Status.NodeInfo
		return errors.Join(c.Client.Create(ctx, node), s.createOwned(ctx, set, machine, func() {
			machine.Status = clusterv1.MachineStatus{
				NodeRef: clusterv1.MachineNodeReference{Name: node.Name}, NodeInfo: &info, Phase: string(clusterv1.MachinePhaseRunning),
				Conditions: trueConditions("Available", "Ready", "UpToDate", "BootstrapConfigReady", "InfrastructureReady", "NodeHealthy", "NodeReady", "HealthCheckSucceeded"),
			}
			machine.Status.Conditions = kube.MergeConditions(machine.Status.Conditions, machine.Generation,
				kube.Condition(v1alpha1.CAPIUnderMaintenanceCondition, false, v1alpha1.NoneReason, ""),
				kube.Condition(v1alpha1.CAPINodeOperationalCondition, true, v1alpha1.ReadyReason, ""))
		}))
	})
}

func (s *simulation) addZone(ctx context.Context, cluster *clusterv1.Cluster, zone string, replicas int32) (*clusterv1.MachineSet, error) {
	meta := s.Meta(cluster.Name + "-" + zone)
	meta.Labels = map[string]string{clusterv1.ClusterNameLabel: cluster.Name, clusterv1.MachineDeploymentNameLabel: meta.Name}
	selector := metav1.LabelSelector{MatchLabels: meta.Labels}
	template := clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{
		ClusterName: cluster.Name, Version: lab.Version, FailureDomain: zone,
		Bootstrap:         clusterv1.Bootstrap{ConfigRef: referenceTo(provider.Config, meta.Name)},
		InfrastructureRef: referenceTo(provider.Machine, meta.Name),
	}}
	deployment := &clusterv1.MachineDeployment{ObjectMeta: meta, Spec: clusterv1.MachineDeploymentSpec{
		ClusterName: cluster.Name, Replicas: &replicas, Selector: selector, Template: template,
	}}
	set := &clusterv1.MachineSet{ObjectMeta: meta, Spec: clusterv1.MachineSetSpec{
		ClusterName: cluster.Name, Replicas: &replicas, Selector: selector, Template: template,
	}}
	if err := s.createOwned(ctx, cluster, deployment, nil); err != nil {
		return nil, err
	}
	return set, s.createOwned(ctx, deployment, set, nil)
}

func referenceTo(kind provider.Kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: kind.Group, Kind: kind.Kind, Name: name}
}

func trueConditions(names ...string) []metav1.Condition {
	conditions := make([]metav1.Condition, len(names))
	for i, name := range names {
		conditions[i] = metav1.Condition{Type: name, Status: metav1.ConditionTrue, Reason: name, LastTransitionTime: metav1.Now(), ObservedGeneration: 1}
	}
	return conditions
}

func simulatedNode(name, zone string) *corev1.Node {
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("32"), corev1.ResourceMemory: resource.MustParse("128Gi"), corev1.ResourcePods: resource.MustParse("110")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelTopologyZone: zone,
		}},
		Spec: corev1.NodeSpec{ProviderID: "lab:///" + name},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size.DeepCopy(), NodeInfo: corev1.NodeSystemInfo{KubeletVersion: lab.Version},
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
				{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
				{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: metav1.Now()},
			},
		},
	}
	for i := range 10 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("registry.example.com/app-%d@sha256:%064d", i, i)}, SizeBytes: 1 << 26})
	}
	return node
}

// addPods gives the pods a ReplicationController, the one kind of owner whose controller the lab does not run.
func (c *simulatedCluster) addPods(ctx context.Context, perNode int) error {
	if perNode == 0 || len(c.nodes) == 0 {
		return nil
	}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{lab.AppLabel: "web", "app.kubernetes.io/version": "1.2.3"}},
		Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{
			Name: "main", Image: "registry.example.com/web:1.2.3", Env: []corev1.EnvVar{{Name: "SETTINGS", Value: strings.Repeat("x", 1024)}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}},
		}}},
	}
	owner := &corev1.ReplicationController{ObjectMeta: c.Meta("web"), Spec: corev1.ReplicationControllerSpec{Template: template.DeepCopy()}}
	namespace := &corev1.Namespace{}
	if err := errors.Join(c.Client.Create(ctx, owner), c.Client.Get(ctx, client.ObjectKey{Name: c.Namespace}, namespace)); err != nil {
		return err
	}
	// With its namespace's labels a pod is in the cluster's view, and need not be rewritten on its way there.
	maps.Copy(template.Labels, namespace.Labels)
	return sideBySide(perNode*len(c.nodes), func(i int) error {
		copied := template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: copied.ObjectMeta, Spec: copied.Spec}
		pod.Namespace, pod.Name, pod.Spec.NodeName = c.Namespace, fmt.Sprint("web-", i), c.nodes[i%len(c.nodes)]
		if err := controllerutil.SetControllerReference(owner, pod, lab.Scheme); err != nil {
			return err
		}
		return c.Scenario.Lab.Workload.Client.Create(ctx, pod)
	})
}

// heartbeat reports a node's status as a kubelet does when nothing has changed.
func (c *simulatedCluster) heartbeat(ctx context.Context, node string) error {
	return c.setCondition(ctx, node, corev1.NodeReady, corev1.ConditionTrue)
}

func (c *simulatedCluster) setCondition(ctx context.Context, node string, conditionType corev1.NodeConditionType, status corev1.ConditionStatus) error {
	patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": %q, "status": %q, "lastHeartbeatTime": %q}]}}`, conditionType, status, time.Now().Format(time.RFC3339))
	return c.Client.Status().Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, client.RawPatch(types.StrategicMergePatchType, patch))
}
