package doctor

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// statusTaintsSince is the first release of the cluster autoscaler that knows the prefix of
// v1alpha1.OutdatedNoScheduleTaint.
var statusTaintsSince = version.MajorMinor(1, 29)

const enforceMinimum = "enforce-node-group-min-size"

// needs are the ways in which a cluster depends on how its autoscaler is set up.
type needs struct {
	noSchedule bool
	// belowMinimum are the MachineDeployments whose minimum size has been raised past their replicas.
	belowMinimum []string
}

// autoscalers looks at a cluster's autoscalers. They run in the cluster itself, or in the management cluster.
func (v *visit) autoscalers(ctx context.Context, c snapshot.Cluster, policies policy.Set) []Finding {
	var groups clusterv1.MachineDeploymentList
	if err := v.Client.List(ctx, &groups, client.InNamespace(c.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: c.Name}); err != nil {
		return []Finding{Autoscaler.skipped(err, "list MachineDeployments")}
	}
	n := needs{noSchedule: policies.OutdatedEffect() == corev1.TaintEffectNoSchedule, belowMinimum: belowMinimum(groups.Items)}
	if !n.noSchedule && len(n.belowMinimum) == 0 {
		return []Finding{Autoscaler.finding(OK, "nothing in the cluster depends on an autoscaler's version or flags")}
	}

	found, err := v.workloadAutoscalers(ctx, c)
	if err != nil {
		return []Finding{Autoscaler.skipped(err, "list the cluster's Deployments")}
	}
	for _, p := range programs(v.deployments, isAutoscaler) {
		// Without a kubeconfig, it scales the management cluster itself.
		if p.flag("cloud-provider") == "clusterapi" && p.flag("kubeconfig") != "" {
			found = append(found, p)
		}
	}
	var findings []Finding
	for _, p := range found {
		if mayScale(p, c.Cluster) {
			findings = append(findings, autoscaler(p, n)...)
		}
	}
	switch {
	case len(findings) > 0:
		return findings
	case v.deploymentsErr != nil:
		return []Finding{Autoscaler.skipped(v.deploymentsErr, listDeployments)}
	default:
		return []Finding{Autoscaler.finding(Skipped, "no cluster autoscaler is visible").
			cure("if one runs elsewhere, it needs version %s for outdatedNodes: NoSchedule, and --%s to reach a raised minimum", statusTaintsSince, enforceMinimum)}
	}
}

func belowMinimum(groups []clusterv1.MachineDeployment) []string {
	var names []string
	for i := range groups {
		minimum, err := strconv.Atoi(groups[i].Annotations[clusterv1.AutoscalerMinSizeAnnotation])
		if err == nil && int(ptr.Deref(groups[i].Spec.Replicas, 0)) < minimum {
			names = append(names, groups[i].Name)
		}
	}
	return names
}

func isAutoscaler(_ *appsv1.Deployment, c *corev1.Container) bool {
	return strings.HasPrefix(path.Base(c.Image), "cluster-autoscaler") || len(c.Command) > 0 && path.Base(c.Command[0]) == "cluster-autoscaler"
}

// mayScale reports false if an autoscaler's discovery of Cluster API's groups is confined to other clusters.
func mayScale(p program, cluster *clusterv1.Cluster) bool {
	specs := p.flags("node-group-auto-discovery")
	return len(specs) == 0 || slices.ContainsFunc(specs, func(spec string) bool {
		terms, isOurs := strings.CutPrefix(spec, "clusterapi:")
		return !isOurs || !slices.ContainsFunc(strings.Split(terms, ","), func(term string) bool {
			key, value, _ := strings.Cut(term, "=")
			isVariable := strings.Contains(value, "$")
			return !isVariable && (key == "namespace" && value != cluster.Namespace || key == "clusterName" && value != cluster.Name)
		})
	})
}

func autoscaler(p program, n needs) []Finding {
	var findings []Finding
	switch release, err := version.ParseGeneric(p.tag()); {
	case !n.noSchedule:
	case err != nil:
		findings = append(findings, Autoscaler.finding(Skipped, "the image of %s does not tell its version", p).
			cure("see that it is %s or later, which outdatedNodes: NoSchedule needs", statusTaintsSince))
	case release.LessThan(statusTaintsSince):
		findings = append(findings, Autoscaler.finding(Fault, "%s is version %s, and expects new nodes to have the taint of outdated ones, so it adds none during a rollout", p, release).
			cure("upgrade it to %s or later, or set outdatedNodes: PreferNoSchedule", statusTaintsSince))
	}
	if len(n.belowMinimum) > 0 && !p.isOn(enforceMinimum) {
		findings = append(findings, Autoscaler.finding(Warning, "MachineDeployment %s is below its minimum size, and %s adds nodes only for pending pods", text.List(n.belowMinimum, 3), p).
			cure("give it --%s", enforceMinimum))
	}
	if len(findings) == 0 {
		return []Finding{Autoscaler.finding(OK, "%s has the version and flags that the cluster needs", p)}
	}
	return findings
}
