package doctor

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
)

// prod returns a cluster of a ClusterClass that drydock sees.
func prod(edits ...func(*snapshot.Cluster)) snapshot.Cluster {
	c := snapshot.Cluster{
		Cluster: &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "prod"}},
		Summary: &v1alpha1.ClusterMaintenance{},
	}
	c.Spec.Topology.ClassRef.Name = "standard"
	c.Summary.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ObservedCondition, Status: metav1.ConditionTrue}}
	for _, edit := range edits {
		edit(&c)
	}
	return c
}

func withoutClass(c *snapshot.Cluster) { c.Spec.Topology = clusterv1.Topology{} }
func unmanaged(c *snapshot.Cluster)    { c.Summary = nil }

// withPolicy gives a cluster a policy that selects it, and has that reason for a false HooksRegistered.
func withPolicy(reason string) func(*snapshot.Cluster) {
	return func(c *snapshot.Cluster) {
		p := v1alpha1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "all"}}
		p.Status.Conditions = []metav1.Condition{unregistered(reason)}
		c.Policies = append(c.Policies, p)
	}
}

func unregistered(reason string) metav1.Condition {
	return metav1.Condition{Type: v1alpha1.HooksRegisteredCondition, Status: metav1.ConditionFalse, Reason: reason, Message: reason + "; mend it"}
}

func running(flags string) program {
	return program{deployment: &appsv1.Deployment{}, words: strings.Fields(flags)}
}

func TestDiscovery(t *testing.T) {
	registered, forbidden := metav1.Condition{Status: metav1.ConditionTrue}, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	missing, leftOut := unregistered(v1alpha1.NotRegisteredReason), unregistered(v1alpha1.NamespaceNotSelectedReason)
	for name, tc := range map[string]struct {
		registered metav1.Condition
		err        error
		clusters   []snapshot.Cluster
		want       Result
	}{
		"discovered":                      {registered, nil, []snapshot.Cluster{prod()}, OK},
		"a new installation lacks it":     {missing, nil, nil, Fault},
		"a ClusterClass lacks it":         {missing, nil, []snapshot.Cluster{prod(unmanaged)}, Fault},
		"no cluster needs it":             {missing, nil, []snapshot.Cluster{prod(withoutClass)}, Warning},
		"left out on purpose":             {leftOut, nil, []snapshot.Cluster{prod(unmanaged)}, Warning},
		"left out, and managed":           {leftOut, nil, []snapshot.Cluster{prod()}, Fault},
		"only drydock sees the gate":      {registered, nil, []snapshot.Cluster{prod(withPolicy(v1alpha1.RuntimeSDKDisabledReason))}, Fault},
		"drydock's report is out of date": {registered, nil, []snapshot.Cluster{prod(withPolicy(v1alpha1.NotRegisteredReason))}, OK},
		"no right":                        {metav1.Condition{}, forbidden, []snapshot.Cluster{prod()}, Skipped},
		"no right, but a report":          {metav1.Condition{}, forbidden, []snapshot.Cluster{prod(withPolicy(v1alpha1.NotRegisteredReason))}, Fault},
	} {
		g, found := NewWithT(t), discovery(tc.registered, tc.err, tc.clusters)
		g.Expect(found.Result).To(Equal(tc.want), name)
		g.Expect(found.Cure == "").To(Equal(tc.want == OK), name)
	}
}

func TestConnection(t *testing.T) {
	g := NewWithT(t)
	observed := func(reason string) func(*snapshot.Cluster) {
		return func(c *snapshot.Cluster) {
			c.Summary.Status.Conditions[0].Status, c.Summary.Status.Conditions[0].Reason = metav1.ConditionFalse, reason
		}
	}
	g.Expect(connection(prod()).Result).To(Equal(OK))
	g.Expect(connection(prod(unmanaged)).Result).To(Equal(Warning))
	g.Expect(connection(prod(unmanaged, withPolicy(""))).Result).To(Equal(Fault))
	g.Expect(connection(prod(func(c *snapshot.Cluster) { c.Silent = "stopped" })).Result).To(Equal(Fault))
	g.Expect(connection(prod(observed(v1alpha1.UnreachableReason))).Result).To(Equal(Fault))
	g.Expect(connection(prod(observed(v1alpha1.ConnectingReason))).Result).To(Equal(Warning))
}

func TestHooks(t *testing.T) {
	g := NewWithT(t)
	pool := func(c *snapshot.Cluster) {
		c.Pools = []clusterv1.MachinePool{{
			ObjectMeta: metav1.ObjectMeta{Name: "spot", UID: "1"}, Status: clusterv1.MachinePoolStatus{NodeRefs: []corev1.ObjectReference{{Name: "a"}}},
		}}
	}
	machine := func(c *snapshot.Cluster) {
		c.Machines = []clusterv1.Machine{{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{UID: "1"}}}}}
	}
	warning := func(part string) OmegaMatcher {
		return And(HaveField("Result", Warning), HaveField("Message", ContainSubstring(part)))
	}
	g.Expect(hooks(prod(pool, machine))).To(ConsistOf(HaveField("Result", OK)))
	g.Expect(hooks(prod(pool, withoutClass, func(c *snapshot.Cluster) { c.Spec.ControlPlaneRef.Kind = "TalosControlPlane" }))).
		To(ConsistOf(warning("MachinePool spot"), warning("no ClusterClass"), warning("TalosControlPlane")))
	g.Expect(hooks(prod(func(c *snapshot.Cluster) { c.Spec.ControlPlaneRef.Kind = "KThreesControlPlane" }))).To(ConsistOf(warning("same version")))
}

func TestAutoscaler(t *testing.T) {
	noSchedule, raised := needs{noSchedule: true}, needs{belowMinimum: []string{"workers"}}
	for _, tc := range []struct {
		image, flags string
		needs        needs
		want         Result
	}{
		{"mirror:5000/cluster-autoscaler:v1.29.0@sha256:ab", "", noSchedule, OK},
		{"cluster-autoscaler:v1.28.7-eks-1", "", noSchedule, Fault},
		{"mirror:5000/cluster-autoscaler@sha256:ab", "", noSchedule, Skipped},
		{"cluster-autoscaler:v1.28.7", "--enforce-node-group-min-size --v=2", raised, OK},
		{"cluster-autoscaler", "--enforce-node-group-min-size=true", raised, OK},
		{"cluster-autoscaler", "--enforce-node-group-min-size=false", raised, Warning},
		{"cluster-autoscaler", "", raised, Warning},
	} {
		p := running(tc.flags)
		p.image = tc.image
		NewWithT(t).Expect(autoscaler(p, tc.needs)).To(ConsistOf(HaveField("Result", tc.want)), "%+v", tc)
	}

	group := func(name, minimum string) clusterv1.MachineDeployment {
		return clusterv1.MachineDeployment{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{clusterv1.AutoscalerMinSizeAnnotation: minimum}},
			Spec:       clusterv1.MachineDeploymentSpec{Replicas: new(int32(2))},
		}
	}
	NewWithT(t).Expect(belowMinimum([]clusterv1.MachineDeployment{group("a", "2"), group("b", "3"), group("c", "")})).To(ConsistOf("b"))

	for discovery, want := range map[string]bool{
		"clusterapi:namespace=team,clusterName=prod": true, "clusterapi:clusterName=$(NAME)": true, "asg:tag=x": true,
		"clusterapi:namespace=other": false, "clusterapi:namespace=team,clusterName=dev": false,
	} {
		NewWithT(t).Expect(mayScale(running("--node-group-auto-discovery="+discovery), prod().Cluster)).To(Equal(want), discovery)
	}
}

func TestDrains(t *testing.T) {
	g := NewWithT(t)
	obstacle := func(pod, message string, cause v1alpha1.BlockerCause, permanent bool) dryrun.Obstacle {
		return dryrun.Obstacle{Blocker: v1alpha1.Blocker{Pod: pod, Cause: cause, Message: message, Remedy: "relax"}, Permanent: permanent}
	}
	job := obstacle("shop/job", "running", v1alpha1.BlockerJobRunning, false)
	g.Expect(drains([]dryrun.Obstacle{job})).To(ConsistOf(HaveField("Result", OK)))
	g.Expect(drains([]dryrun.Obstacle{
		obstacle("shop/pg", "an operator's", v1alpha1.BlockerWaitingForOperator, false), job,
		obstacle("shop/db-1", "never", v1alpha1.BlockerBudgetNeverAllows, true), obstacle("shop/db-0", "never", v1alpha1.BlockerBudgetNeverAllows, true),
	})).To(Equal([]Finding{
		{Topic: Drains, Result: Fault, Message: "pod shop/db-0, shop/db-1: never", Cure: "relax"},
		{Topic: Drains, Result: Warning, Message: "pod shop/pg: an operator's", Cure: "relax"},
	}))

	var many []dryrun.Obstacle
	for i := range maxObstacles + 5 {
		many = append(many, obstacle("shop/db", fmt.Sprint(i), v1alpha1.BlockerBudgetNeverAllows, true))
	}
	g.Expect(drains(many)).To(And(HaveLen(maxObstacles+1), ContainElement(HaveField("Message", "and 5 more"))))
}
