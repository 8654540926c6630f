package doctor

import (
	"context"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

func (v *visit) cluster(ctx context.Context, c snapshot.Cluster) []Finding {
	findings := []Finding{connection(c)}
	if c.Spec.ControlPlaneRef.IsDefined() {
		findings = append(findings, v.controlPlane(ctx, c.Cluster))
	}
	return slices.Concat(findings, hooks(c), v.inside(ctx, c))
}

func isManaged(c snapshot.Cluster) bool { return c.Summary != nil || c.Wanted() }

// connection tells whether drydock looks after a cluster, and sees it.
func connection(c snapshot.Cluster) Finding {
	const checkManager = "check that drydock runs, and that its --namespace and --watch-filter include the cluster"
	switch observed := c.Condition(v1alpha1.ObservedCondition); {
	case !isManaged(c):
		return Connection.finding(Warning, "no MaintenancePolicy selects the cluster, so its rollouts are not protected").
			cure("create one whose clusterSelector matches the Cluster's labels")
	case c.Silent != "":
		return Connection.finding(Fault, "%s", c.Silent).cure(checkManager)
	case observed.Type == "":
		return Connection.finding(Fault, "drydock should look after the cluster, and has not reported on it").cure(checkManager)
	case observed.Status == metav1.ConditionTrue:
		return Connection.finding(OK, "drydock sees the cluster")
	case observed.Reason == v1alpha1.UnreachableReason:
		return Connection.finding(Fault, "drydock cannot see the cluster: %s", observed.Message).cure("check its control plane and Secret %s-kubeconfig", c.Name)
	default:
		return Connection.finding(Warning, "drydock's view of the cluster is not current: %s", observed.Message)
	}
}

// controlPlane asks the API server whether drydock may read the cluster's kind of control plane.
func (v *visit) controlPlane(ctx context.Context, cluster *clusterv1.Cluster) Finding {
	kind := cluster.Spec.ControlPlaneRef.GroupKind()
	mapping, err := v.Client.RESTMapper().RESTMapping(kind)
	if meta.IsNoMatchError(err) {
		return ControlPlane.finding(Fault, "the management cluster has no kind %s", kind).cure("install the cluster's control plane provider")
	} else if err != nil {
		return ControlPlane.skipped(err, "look up "+kind.String())
	}
	if v.deploymentsErr != nil {
		return ControlPlane.skipped(v.deploymentsErr, listDeployments)
	}
	manager, found := v.managerOf(cluster)
	if !found {
		return ControlPlane.finding(Skipped, "drydock's rights on %s are not known, since no Deployment runs it for this cluster", kind)
	}
	resource := mapping.Resource.GroupResource()
	for _, verb := range []string{"list", "watch"} {
		review := accessReview(manager, verb, resource)
		if err := v.Client.Create(ctx, review); err != nil {
			return ControlPlane.skipped(err, "create SubjectAccessReviews")
		}
		if !review.Status.Allowed {
			role, kubectl := "drydock-"+resource.String(), v.Commands.In("").Kubectl
			return ControlPlane.finding(Fault, "drydock may not %s %s, so it cannot see that control plane roll", verb, resource).cure("%s && %s",
				kubectl("create", "clusterrole", role, "--verb=list,watch", "--resource="+resource.String()),
				kubectl("create", "clusterrolebinding", role, "--clusterrole="+role, "--serviceaccount="+manager.deployment.Namespace+":"+manager.serviceAccount()))
		}
	}
	return ControlPlane.finding(OK, "drydock may read %s", resource)
}

func accessReview(manager program, verb string, resource schema.GroupResource) *authorizationv1.SubjectAccessReview {
	namespace := manager.deployment.Namespace
	return &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:   "system:serviceaccount:" + namespace + ":" + manager.serviceAccount(),
		Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: manager.flag("namespace"), Verb: verb, Group: resource.Group, Resource: resource.Resource,
		},
	}}
}

// hooks tells which of a cluster's changes will not wait for drydock.
func hooks(c snapshot.Cluster) []Finding {
	var findings []Finding
	if !c.Spec.Topology.IsDefined() {
		findings = append(findings, Hooks.finding(Warning, "the cluster has no ClusterClass, so Cluster API calls no upgrade hook; an upgrade is held only as its Machines are deleted").
			cure("move the cluster to a ClusterClass, or change its versions only when they may roll"))
	}
	if kind := c.Spec.ControlPlaneRef.Kind; inventory.IgnoresMachineHooks(kind) {
		findings = append(findings, Hooks.finding(Warning, "%s takes a member out of etcd without waiting for its Machine's hooks", kind).
			cure("change the control plane only when it may roll, and not during a maintenance of its nodes"))
	} else if inventory.HidesOutdatedMachines(kind) {
		findings = append(findings, Hooks.finding(Warning, "%s does not say which Machines it will replace, so a rollout at the same version is not held", kind).
			cure("change the control plane only when it may roll"))
	}
	for i := range c.Pools {
		pool := &c.Pools[i]
		if len(pool.Status.NodeRefs) > 0 && !slices.ContainsFunc(c.Machines, func(m clusterv1.Machine) bool { return isOwnedBy(&m, pool) }) {
			findings = append(findings, Hooks.finding(Warning, "MachinePool %s has no Machines, so its provider removes nodes without waiting for drydock", pool.Name).
				cure("use a MachineDeployment, or a provider that makes Machines for its pools"))
		}
	}
	if len(findings) == 0 {
		return []Finding{Hooks.finding(OK, "nothing in the cluster is known to ignore drydock's hooks")}
	}
	return findings
}

func isOwnedBy(object, owner metav1.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
}
