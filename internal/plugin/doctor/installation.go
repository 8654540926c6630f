package doctor

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

const listDeployments = "list the management cluster's Deployments"

// installations returns drydock's managers.
func (v *visit) installations() []program {
	return programs(v.deployments, func(d *appsv1.Deployment, c *corev1.Container) bool {
		return d.Spec.Template.Labels["app.kubernetes.io/name"] == "drydock" && c.Name == "manager"
	})
}

// managerOf returns the manager whose shard has a cluster.
func (v *visit) managerOf(cluster *clusterv1.Cluster) (program, bool) {
	for _, m := range v.installations() {
		if isUnsetOr(m.flag("namespace"), cluster.Namespace) && isUnsetOr(m.flag("watch-filter"), cluster.Labels[clusterv1.WatchLabel]) {
			return m, true
		}
	}
	return program{}, false
}

func isUnsetOr(setting, value string) bool { return setting == "" || setting == value }

// managers looks at those that serve one of the namespaces, or at all if there is none.
func (v *visit) managers(namespaces []string) []Finding {
	if v.deploymentsErr != nil {
		return []Finding{Manager.skipped(v.deploymentsErr, listDeployments)}
	}
	var findings []Finding
	for _, m := range v.installations() {
		switch d, only := m.deployment, m.flag("namespace"); {
		case only != "" && len(namespaces) > 0 && !slices.Contains(namespaces, only):
		case d.Status.AvailableReplicas == 0:
			findings = append(findings, Manager.finding(Fault, "%s has no available replica, so upgrades and Machine deletions wait", m).
				cure("find out why: %s", v.Commands.In(d.Namespace).Kubectl("describe", "deployment", d.Name)))
		default:
			findings = append(findings, Manager.finding(OK, "%s has %s", m, text.Count(d.Status.AvailableReplicas, "available replica")))
		}
	}
	if len(findings) == 0 {
		return []Finding{Manager.finding(Warning, "no Deployment runs drydock for these clusters").cure("install drydock, unless it runs outside the management cluster")}
	}
	return findings
}

// discovery judges a namespace's HooksRegistered, or the error in working that out.
func discovery(registered metav1.Condition, err error, clusters []snapshot.Cluster) Finding {
	// drydock's own report needs no right of the user's, and it alone can tell that the feature gate is off.
	for _, c := range clusters {
		if reported := c.Unregistered(); reported.Type != "" && (err != nil || reported.Reason == v1alpha1.RuntimeSDKDisabledReason) {
			registered, err = reported, nil
		}
	}
	switch {
	case err != nil:
		return Discovery.skipped(err, "read ExtensionConfigs and Namespaces")
	case registered.Status == metav1.ConditionTrue:
		return Discovery.finding(OK, "Cluster API has discovered drydock's upgrade hooks")
	}
	// Cluster API calls hooks only for a ClusterClass, and a namespace may be left out on purpose.
	leftOut, result := registered.Reason == v1alpha1.NamespaceNotSelectedReason, Warning
	if len(clusters) == 0 && !leftOut || slices.ContainsFunc(clusters, func(c snapshot.Cluster) bool {
		return c.Spec.Topology.IsDefined() && (!leftOut || isManaged(c))
	}) {
		result = Fault
	}
	problem, cure, _ := strings.Cut(registered.Message, "; ")
	return Discovery.finding(result, "%s", problem).cure("%s", cure)
}

func (v *visit) policies(namespace string, all []v1alpha1.MaintenancePolicy) []Finding {
	var findings []Finding
	for i := range all {
		if p, valid := &all[i], snapshot.Condition(&all[i], v1alpha1.ValidCondition); p.Namespace == namespace && valid.Status == metav1.ConditionFalse {
			findings = append(findings, Policies.finding(Fault, "MaintenancePolicy %s is not valid: %s", p.Name, valid.Message).
				cure("correct it: %s", v.Commands.In(namespace).Kubectl("edit", "maintenancepolicy", p.Name)))
		}
	}
	return findings
}
