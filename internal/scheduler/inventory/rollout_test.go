package inventory

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/yaml"
)

func TestOutdated(t *testing.T) {
	const old, next = "v1.33.0", "v1.34.0"
	upToDate := func(o *Objects, reason string) {
		o.Machines[0].Status.Conditions = []metav1.Condition{{Type: clusterv1.MachineUpToDateCondition, Status: metav1.ConditionFalse, Reason: reason}}
	}
	inPool := func(o *Objects) { o.Machines[0].OwnerReferences[0].Kind = KindPool }
	withoutMachines := func(o *Objects, kubelet, pool string) {
		o.Machines, o.Nodes[0].Status.NodeInfo.KubeletVersion, o.Pools[0].Spec.Template.Spec.Version = nil, kubelet, pool
		o.Pools[0].Status.NodeRefs = []corev1.ObjectReference{{Name: "n"}}
	}
	for name, tc := range map[string]struct {
		change func(*Objects)
		want   bool
	}{
		"current":                         {func(*Objects) {}, false},
		"an upgrade that has not begun":   {func(o *Objects) { o.Cluster.Spec.Topology.Version = next }, false},
		"its turn has not come":           {func(o *Objects) { o.ControlPlane.Version = next }, true},
		"only a distribution's build tag": {func(o *Objects) { o.ControlPlane.Version, o.Machines[0].Spec.Version = old+"+rke2r10", old+"+rke2r9" }, true},
		"the control plane is unreadable": {
			func(o *Objects) {
				o.ControlPlane, o.Cluster.Annotations = ControlPlane{}, map[string]string{clusterv1.ClusterTopologyUpgradeStepAnnotation: next}
			}, true,
		},
		"outside the topology":            {func(o *Objects) { o.ControlPlane.Version, o.Deployments[0].Labels = next, nil }, false},
		"a changed template":              {func(o *Objects) { o.Deployments[0].Spec.Template.Spec.InfrastructureRef.Name = "new" }, true},
		"reported as not current":         {func(o *Objects) { upToDate(o, clusterv1.MachineNotUpToDateReason) }, true},
		"being updated in place":          {func(o *Objects) { upToDate(o, clusterv1.MachineUpToDateUpdatingReason) }, false},
		"without an owner":                {func(o *Objects) { o.ControlPlane.Version, o.Machines[0].OwnerReferences = next, nil }, false},
		"replaced by its pool":            {func(o *Objects) { inPool(o); upToDate(o, clusterv1.MachineNotUpToDateReason) }, true},
		"a pinned image in a pool":        {func(o *Objects) { withoutMachines(o, old, next) }, false},
		"a distribution's default suffix": {func(o *Objects) { o.Machines[0].Spec.Version = old + "+k0s.0" }, false},
		"deferred": {
			func(o *Objects) {
				o.ControlPlane.Version, o.Cluster.Spec.Topology.Version = next, next
				o.Deployments[0].Labels[clusterv1.ClusterTopologyMachineDeploymentNameLabel] = "b"
				o.Cluster.Spec.Topology.Workers.MachineDeployments = []clusterv1.MachineDeploymentTopology{
					{Name: "b", Metadata: clusterv1.ObjectMeta{Annotations: map[string]string{clusterv1.ClusterTopologyDeferUpgradeAnnotation: ""}}},
				}
			}, false,
		},
		"behind a control plane that keeps its own patch level": {
			func(o *Objects) { o.ControlPlane = ControlPlane{Version: "v1.33.5", RunningVersion: old} }, false,
		},
		"behind one that says it is on its way": {
			func(o *Objects) {
				o.ControlPlane = ControlPlane{Version: "v1.33.5", RunningVersion: old, Progress: Moving}
			}, true,
		},
		"a provider's own suffix":   {func(o *Objects) { withoutMachines(o, old+"-eks-1a2b", old) }, false},
		"a provider's later patch":  {func(o *Objects) { withoutMachines(o, "v1.33.4", old) }, false},
		"a version that is no such": {func(o *Objects) { withoutMachines(o, "unknown", next) }, false},
		"scaled in by its pool": {
			func(o *Objects) {
				inPool(o)
				upToDate(o, clusterv1.MachineNotUpToDateReason)
				o.Machines[0].DeletionTimestamp = new(metav1.Now())
			}, false,
		},
		"a control plane that reports nothing": {
			func(o *Objects) {
				o.Machines[0].OwnerReferences, o.Machines[0].Labels = nil, map[string]string{clusterv1.MachineControlPlaneLabel: ""}
				o.ControlPlane.Version = next
			}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ownedBy := func(kind string) metav1.ObjectMeta {
				return metav1.ObjectMeta{Name: "a", OwnerReferences: []metav1.OwnerReference{{Kind: kind, Name: "a"}}}
			}
			o := Objects{
				Cluster:      &clusterv1.Cluster{},
				ControlPlane: ControlPlane{Version: old},
				Deployments:  []clusterv1.MachineDeployment{{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{clusterv1.ClusterTopologyOwnedLabel: ""}}}},
				Sets:         []clusterv1.MachineSet{{ObjectMeta: ownedBy(KindDeployment)}},
				Pools:        []clusterv1.MachinePool{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}},
				Machines:     []clusterv1.Machine{{ObjectMeta: ownedBy(KindSet), Spec: clusterv1.MachineSpec{Version: old}}},
				Nodes:        []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "n"}}},
			}
			o.Cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: "example", Kind: "ControlPlane", Name: "cp"}
			o.Machines[0].Status.NodeRef.Name = "n"
			tc.change(&o)
			NewWithT(t).Expect(New(o).Nodes["n"].Outdated).To(Equal(tc.want))
		})
	}
}

func TestDeferredNames(t *testing.T) {
	with := func(name, annotation string) clusterv1.MachinePoolTopology {
		return clusterv1.MachinePoolTopology{Name: name, Metadata: clusterv1.ObjectMeta{Annotations: map[string]string{annotation: ""}}}
	}
	deferred := deferredIn(clusterv1.WorkersTopology{
		MachineDeployments: []clusterv1.MachineDeploymentTopology{{Name: "e"}},
		MachinePools: []clusterv1.MachinePoolTopology{
			with("a", clusterv1.ClusterTopologyDeferUpgradeAnnotation), {Name: "b"}, with("c", clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation), {Name: "d"},
		},
	})
	NewWithT(t).Expect(deferred.pools.UnsortedList()).To(ConsistOf("a", "c", "d"))
	NewWithT(t).Expect(deferred.deployments).To(BeEmpty())
}

func TestControlPlaneRollout(t *testing.T) {
	const inPlace = "in place to "
	for name, tc := range map[string]struct {
		object             string
		machines           []string
		rolling, upgrading bool
	}{
		"k0s adds its suffix":      {object: `{spec: {version: v1.33.0}}`, machines: []string{"v1.33.0+k0s.0"}},
		"k0s leaves it out":        {object: `{spec: {version: v1.33.0+k0s.0}}`, machines: []string{"v1.33.0"}},
		"k0s spells it two ways":   {object: `{spec: {version: v1.33.0+k0s.0}}`, machines: []string{"v1.33.0-k0s.0"}},
		"another build of RKE2":    {object: `{spec: {version: v1.33.0+rke2r2}}`, machines: []string{"v1.33.0+rke2r1"}, rolling: true, upgrading: true},
		"an old member":            {object: `{spec: {version: v1.33.1}}`, machines: []string{"v1.33.0", "v1.33.1"}, rolling: true, upgrading: true},
		"a status that lags":       {object: `{spec: {version: v1.34.0}, status: {version: v1.33.0}}`, machines: []string{"v1.34.0"}},
		"the last member in place": {object: `{spec: {version: v1.34.0}}`, machines: []string{inPlace + "v1.34.0"}, rolling: true, upgrading: true},
		"in place, same version":   {object: `{spec: {version: v1.33.0}}`, machines: []string{inPlace + "v1.33.0"}, rolling: true},
		"k3s or Talos rolls": {
			object:   `{spec: {version: v1.33.0}, status: {conditions: [{type: MachinesSpecUpToDate, status: "False"}]}}`,
			machines: []string{"v1.33.0"}, rolling: true,
		},
		"k0s rolls": {
			object: `{kind: K0sControlPlane, status: {conditions: [{type: ScalingUp, status: "True"}]}}`, machines: []string{"v1.33.0", "v1.33.0"}, rolling: true,
		},
		"k0s scales up":           {object: `{kind: K0sControlPlane, status: {conditions: [{type: ScalingUp, status: "True"}]}}`, machines: []string{"v1.33.0"}},
		"a service's patch level": {object: `{spec: {version: v1.33.5}, status: {version: v1.33.0}}`},
		"EKS reports no patch":    {object: `{spec: {version: v1.33.5}, status: {version: "1.33"}}`},
		"a service's next minor":  {object: `{spec: {version: v1.34.0}, status: {version: v1.33.0}}`, rolling: true, upgrading: true},
		"a list of versions":      {object: `{spec: {version: v1.34.0}, status: {versions: [{version: v1.33.0}, {version: v1.34.0}]}}`, rolling: true, upgrading: true},
		"EKS has not begun":       {object: `{spec: {version: v1.34.0}, status: {version: "1.33", conditions: [{type: EKSControlPlaneUpdating, status: "False"}]}}`},
		"GKE takes a patch": {
			object:  `{spec: {version: v1.33.5}, status: {version: 1.33.0-gke.1, conditions: [{type: GKEControlPlaneUpdating, status: "True"}]}}`,
			rolling: true, upgrading: true,
		},
		"fields of other types": {object: `{spec: {version: 1}, status: {versions: a, conditions: [a, {type: 1}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			object := &unstructured.Unstructured{}
			g.Expect(yaml.Unmarshal([]byte(tc.object), &object.Object)).To(Succeed())
			o := Objects{Cluster: &clusterv1.Cluster{}, ControlPlane: ReadControlPlane(object), Nodes: []*corev1.Node{poolNode("n", "v1.33.0", time.Time{})}}
			o.Cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: "example", Kind: "ControlPlane", Name: "cp"}
			o.Cluster.Status.ControlPlane = &clusterv1.ClusterControlPlaneStatus{DesiredReplicas: new(int32(2))}
			for _, version := range tc.machines {
				m := clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{clusterv1.MachineControlPlaneLabel: ""}}}
				var updating bool
				if m.Spec.Version, updating = strings.CutPrefix(version, inPlace); updating {
					m.Annotations, m.Status.NodeRef.Name = map[string]string{clusterv1.UpdateInProgressAnnotation: ""}, "n"
				}
				o.Machines = append(o.Machines, m)
			}
			inv := New(o)
			g.Expect(inv.ControlPlaneRolling()).To(Equal(tc.rolling), "rolling")
			g.Expect(inv.ControlPlaneUpgrading()).To(Equal(tc.upgrading), "upgrading")
		})
	}
}

func poolNode(name, kubelet string, created time.Time) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(created)}}
	n.Status.NodeInfo.KubeletVersion = kubelet
	return n
}

func TestPoolRollout(t *testing.T) {
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		old, added, pending string
		age                 time.Duration
		replicas            int32
		rolling, surplus    bool
	}{
		"the service's own patch level":     {old: "v1.33.2-eks-1", added: "v1.33.2-eks-1", replicas: 2},
		"the same in an upgrade":            {old: "v1.33.2-eks-1", added: "v1.33.2-eks-1", replicas: 2, pending: "AfterClusterUpgrade"},
		"a pinned image":                    {old: "v1.32.0", added: "v1.32.0", replicas: 2},
		"its turn in an upgrade":            {old: "v1.32.0", added: "v1.32.0", replicas: 2, pending: "AfterClusterUpgrade", rolling: true},
		"a new node of a later release":     {old: "v1.32.0", added: "v1.33.2-eks-1", replicas: 2, rolling: true},
		"versions that have drifted apart":  {old: "v1.33.1", added: "v1.33.2", replicas: 2, age: poolStepTime},
		"ahead of the pool's version":       {old: "v1.33.3", added: "v1.33.4", replicas: 2},
		"a surge at the same version":       {old: "v1.33.3", added: "v1.33.3", replicas: 1, surplus: true},
		"replicas that nobody keeps up":     {old: "v1.33.3", added: "v1.33.3", replicas: 1, age: poolStepTime},
		"a scale-up that finds no capacity": {old: "v1.33.2", added: "v1.33.2", replicas: 3},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			pool := clusterv1.MachinePool{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{clusterv1.ClusterTopologyOwnedLabel: ""}}}
			pool.Spec.Replicas, pool.Spec.Template.Spec.Version = &tc.replicas, "v1.33.3"
			pool.Status.NodeRefs = []corev1.ObjectReference{{Name: "old"}, {Name: "added"}}
			inv := New(Objects{
				Cluster: &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{runtimev1.PendingHooksAnnotation: tc.pending}}},
				Pools:   []clusterv1.MachinePool{pool}, ReadAt: now,
				Nodes: []*corev1.Node{poolNode("old", tc.old, now.AddDate(0, -1, 0)), poolNode("added", tc.added, now.Add(-tc.age))},
			})
			g.Expect(inv.RollingPool() != nil).To(Equal(tc.rolling), "rolling")
			g.Expect(inv.Nodes["old"].Outdated).To(Equal(tc.rolling), "outdated")
			g.Expect(inv.Groups[0].Surplus).To(Equal(tc.surplus), "surplus")
			g.Expect(inv.ValidUntil.Equal(now.Add(poolStepTime))).To(Equal(tc.age == 0), "it is looked at again when the node is no longer new")
		})
	}
}
