package inventory

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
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
		"outside the topology":      {func(o *Objects) { o.ControlPlane.Version, o.Deployments[0].Labels = next, nil }, false},
		"a changed template":        {func(o *Objects) { o.Deployments[0].Spec.Template.Spec.InfrastructureRef.Name = "new" }, true},
		"reported as not current":   {func(o *Objects) { upToDate(o, clusterv1.MachineNotUpToDateReason) }, true},
		"being updated in place":    {func(o *Objects) { upToDate(o, clusterv1.MachineUpToDateUpdatingReason) }, false},
		"without an owner":          {func(o *Objects) { o.ControlPlane.Version, o.Machines[0].OwnerReferences = next, nil }, false},
		"replaced by its pool":      {func(o *Objects) { inPool(o); upToDate(o, clusterv1.MachineNotUpToDateReason) }, true},
		"an old kubelet in a pool":  {func(o *Objects) { withoutMachines(o, old, next) }, true},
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
