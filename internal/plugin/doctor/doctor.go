// Package doctor looks for what would keep drydock from protecting a cluster, in its installation and in the
// cluster itself. It changes nothing, and says what it could not look at.
package doctor

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube/registration"
	"github.com/capi-drydock/drydock/internal/plugin/hint"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
)

// atOnce is how many clusters are examined at a time.
const atOnce = 8

// Doctor examines a management cluster.
type Doctor struct {
	// Client also knows the groups apps and authorization.k8s.io.
	Client   client.Client
	Commands hint.Commands
}

// visit is one examination.
type visit struct {
	Doctor
	// deployments are those of the management cluster, unless deploymentsErr says why they cannot be read.
	deployments    []appsv1.Deployment
	deploymentsErr error
}

// Examine looks at the installation, at some clusters and at their namespaces. namespace, unless it is empty, is
// looked at even if it has none of them.
func (d Doctor) Examine(ctx context.Context, namespace string, policies []v1alpha1.MaintenancePolicy, clusters []snapshot.Cluster) Report {
	ctx = logr.NewContext(ctx, logr.Discard())
	var deployments appsv1.DeploymentList
	v := &visit{Doctor: d, deploymentsErr: d.Client.List(ctx, &deployments)}
	v.deployments = deployments.Items

	namespaces := sets.New(namespace)
	for _, c := range clusters {
		namespaces.Insert(c.Namespace)
	}
	namespaces.Delete("")

	byCluster := make([][]Finding, len(clusters))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, c := range clusters {
		group.Go(func() error {
			byCluster[i] = about(c.Namespace, c.Name, v.cluster(ctx, c))
			return nil
		})
	}
	_ = group.Wait() // None fails.

	findings, checker := v.managers(sets.List(namespaces)), &registration.Checker{Client: d.Client}
	for _, namespace := range sets.List(namespaces) {
		own := slices.DeleteFunc(slices.Clone(clusters), func(c snapshot.Cluster) bool { return c.Namespace != namespace })
		registered, err := checker.Condition(ctx, namespace)
		findings = append(findings, about(namespace, "", append(v.policies(namespace, policies), discovery(registered, err, own)))...)
		for i, c := range clusters {
			if c.Namespace == namespace {
				findings = append(findings, byCluster[i]...)
			}
		}
	}
	return Report{Findings: findings}
}

func about(namespace, cluster string, findings []Finding) []Finding {
	for i := range findings {
		findings[i].Namespace, findings[i].Cluster = namespace, cluster
	}
	return findings
}
