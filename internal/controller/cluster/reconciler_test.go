package cluster

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube/leader"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
	"github.com/capi-drydock/drydock/internal/workload/checks"
)

// unreachable is workload clusters that do not answer. What takes one that does is tested in the lab.
type unreachable struct{}

func (unreachable) Observe(context.Context, *scheduler.Input) (Connection, error) {
	return nil, workload.ErrUnreachable
}
func (unreachable) ControlPlane(context.Context, *clusterv1.Cluster) inventory.ControlPlane {
	return inventory.ControlPlane{}
}
func (unreachable) Disconnect(types.NamespacedName) {}

// reconcilerTest has one Machine, which has drydock's hooks, under one policy.
type reconcilerTest struct {
	*environment
	*Reconciler
	machine *clusterv1.Machine
	policy  *v1alpha1.MaintenancePolicy
}

func newReconcilerTest(t *testing.T) reconcilerTest {
	e := newEnvironment(t)
	r := reconcilerTest{
		environment: e,
		Reconciler: &Reconciler{
			Client: e.api, Live: e.api, Events: events.NewFakeRecorder(10), observer: unreachable{}, Desired: &desired.Store{},
			Election: leader.Sole(), Clock: e.clock, memory: map[types.NamespacedName]*memory{},
			fleet: newFleet(e.api, e.api, policy.Shard{}, func(types.NamespacedName) {}),
		},
		policy: &v1alpha1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "rules"}},
		machine: &clusterv1.Machine{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "fleet", Name: "a", Finalizers: []string{clusterv1.MachineFinalizer},
				Annotations: map[string]string{v1alpha1.PreDrainHookAnnotation: v1alpha1.OwnerValue, v1alpha1.PreTerminateHookAnnotation: v1alpha1.OwnerValue},
			},
			Spec:   clusterv1.MachineSpec{ClusterName: "prod"},
			Status: clusterv1.MachineStatus{NodeRef: clusterv1.MachineNodeReference{Name: "a"}},
		},
	}
	r.Expect(errors.Join(e.api.Create(e.ctx, r.policy), e.api.Create(e.ctx, r.machine))).To(Succeed())
	return r
}

func (r reconcilerTest) key() types.NamespacedName { return client.ObjectKeyFromObject(r.cluster) }

func (r reconcilerTest) reconcile() error {
	r.clock.Step(time.Second)
	_, err := r.Reconcile(r.ctx, ctrl.Request{NamespacedName: r.key()})
	return errors.Join(err, r.api.Get(r.ctx, r.key(), r.cluster))
}

// hooks returns those that the Machine should have, or nil if it is to be left alone.
func (r reconcilerTest) hooks() *lifecycle.Hooks {
	if m, ok := r.Desired.Machine(desired.Key{Cluster: r.key(), Name: r.machine.Name}); ok {
		return &m.Hooks
	}
	return nil
}

func (r reconcilerTest) condition(conditionType string) *metav1.Condition {
	report := &v1alpha1.ClusterMaintenance{}
	r.Expect(r.api.Get(r.ctx, r.key(), report)).To(Succeed())
	return meta.FindStatusCondition(report.Status.Conditions, conditionType)
}

var bothHooks = &lifecycle.Hooks{PreDrain: true, PreTerminate: true}

func TestAClusterThatIsNotManagedIsNotTouched(t *testing.T) {
	r := newReconcilerTest(t)
	r.machine.Annotations = nil
	r.Expect(errors.Join(r.api.Update(r.ctx, r.machine), r.api.Delete(r.ctx, r.policy))).To(Succeed())
	version := r.cluster.ResourceVersion
	r.Expect(r.reconcile()).To(Succeed())
	r.Expect(r.cluster.ResourceVersion).To(Equal(version))
	r.Expect(r.hooks()).To(BeNil())
}

func TestNothingIsDoneBeforeTheClusterIsMarked(t *testing.T) {
	r := newReconcilerTest(t)
	r.refuse = func(client.Object) error { return errors.New("denied") }
	r.Expect(r.reconcile()).To(MatchError(ContainSubstring("denied")))
	r.Expect(r.hooks()).To(BeNil())
	r.Expect(r.condition(v1alpha1.ObservedCondition).Reason).To(Equal(v1alpha1.WriteFailedReason))

	r.refuse = nil
	r.Expect(r.reconcile()).To(Succeed())
	r.Expect(Marked(r.cluster)).To(BeTrue())
	r.Expect(r.hooks()).To(Equal(bothHooks))
	r.Expect(r.condition(v1alpha1.RolloutHeldCondition).Reason).To(Equal(v1alpha1.NotObservedReason))
}

func TestAPausedClusterIsLeftAlone(t *testing.T) {
	r := newReconcilerTest(t)
	r.Expect(r.reconcile()).To(Succeed())
	r.cluster.Spec.Paused = new(true)
	r.Expect(r.api.Update(r.ctx, r.cluster)).To(Succeed())
	r.Expect(r.reconcile()).To(Succeed())
	r.Expect(r.hooks()).To(BeNil())
	r.Expect(r.condition(v1alpha1.ObservedCondition).Reason).To(Equal(v1alpha1.PausedReason))
}

func TestNoHookGoesOnTheWordOfTheCache(t *testing.T) {
	r := newReconcilerTest(t)
	r.Expect(r.reconcile()).To(Succeed())
	r.Client = interceptor.NewClient(r.api, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, ofPolicies := list.(*v1alpha1.MaintenancePolicyList); ofPolicies {
				return nil
			}
			return c.List(ctx, list, options...)
		},
	})
	r.Expect(r.reconcile()).To(Succeed())
	r.Expect(r.hooks()).To(Equal(bothHooks))

	r.Expect(r.api.Delete(r.ctx, r.policy)).To(Succeed())
	r.Expect(r.reconcile()).To(Succeed())
	r.Expect(r.hooks()).To(Equal(&lifecycle.Hooks{}))
	r.Expect(Marked(r.cluster)).To(BeTrue(), "its Nodes have not been seen to be clean")
}

// lagging is workload clusters that have every Node, and whose cache has none of them yet.
type lagging struct{ unreachable }

func (l lagging) Observe(context.Context, *scheduler.Input) (Connection, error) { return l, nil }
func (lagging) Order(checks.Order)                                              {}
func (lagging) LiveNodes(context.Context) ([]corev1.Node, error)                { return nil, errors.ErrUnsupported }
func (lagging) HasNode(context.Context, string) (bool, error)                   { return true, nil }

func TestNoHookGoesForANodeThatOnlyTheCacheLacks(t *testing.T) {
	for _, hook := range []string{v1alpha1.PreDrainHookAnnotation, v1alpha1.PreTerminateHookAnnotation} {
		t.Run(hook, func(t *testing.T) {
			r := newReconcilerTest(t)
			r.observer = lagging{}
			r.machine.Annotations = map[string]string{hook: v1alpha1.OwnerValue}
			r.Expect(errors.Join(r.api.Update(r.ctx, r.machine), r.api.Delete(r.ctx, r.machine))).To(Succeed())
			r.Expect(r.reconcile()).To(MatchError(ContainSubstring("the cache has yet to see Node a")))
			r.Expect(r.hooks()).To(BeNil())
		})
	}
}

func TestADrainTimeoutRunsByTheInjectedClock(t *testing.T) {
	r := newReconcilerTest(t)
	r.machine.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(3600))
	r.Expect(errors.Join(r.api.Update(r.ctx, r.machine), r.api.Delete(r.ctx, r.machine), r.api.Get(r.ctx, client.ObjectKeyFromObject(r.machine), r.machine))).To(Succeed())
	r.clock.SetTime(r.machine.DeletionTimestamp.Time)
	r.Expect(r.reconcile()).To(Succeed())
	r.clock.Step(59 * time.Minute)
	r.Expect(r.reconcile()).To(Succeed())
	r.Expect(r.hooks()).To(Equal(bothHooks))
	r.clock.Step(time.Minute)
	r.Expect(r.reconcile()).To(Succeed())
	r.Expect(r.hooks()).To(Equal(&lifecycle.Hooks{}))
}

func TestADeletedClusterMaintenanceGetsItsStepBack(t *testing.T) {
	r := newReconcilerTest(t)
	r.policy.Spec.Soak = "1h"
	r.Expect(errors.Join(r.api.Update(r.ctx, r.policy), r.reconcile())).To(Succeed())
	report := &v1alpha1.ClusterMaintenance{}
	r.Expect(r.api.Get(r.ctx, r.key(), report)).To(Succeed())
	report.Annotations = map[string]string{state.ProgressAnnotation: state.Progress{Step: &state.Step{Nodes: []string{"a"}}}.Encode()}
	r.Expect(errors.Join(r.api.Update(r.ctx, report), r.reconcile(), r.api.Delete(r.ctx, report), r.reconcile())).To(Succeed())

	again := &v1alpha1.ClusterMaintenance{}
	r.Expect(r.api.Get(r.ctx, r.key(), again)).To(Succeed())
	r.Expect(again.Annotations).To(Equal(report.Annotations))
}
