package doctor

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/internal/workload"
)

const (
	workloadTimeout = 20 * time.Second
	// maxObstacles is how many of a cluster's obstacles of one Result get a finding of their own.
	maxObstacles = 10
)

// inside looks at what only the workload cluster knows.
func (v *visit) inside(ctx context.Context, c snapshot.Cluster) []Finding {
	key, fleetNamespace := client.ObjectKeyFromObject(c.Cluster), ""
	if manager, found := v.managerOf(c.Cluster); found {
		fleetNamespace = manager.flag("fleet-namespace")
	}
	var (
		obstacles []dryrun.Obstacle
		policies  policy.Set
	)
	err := dryrun.NewLoader(machinesOf{v.Client, c}, v.Client, fleetNamespace).Load(ctx, key, []v1alpha1.DrainOptions{{}}, func(s *dryrun.Snapshot) {
		obstacles, policies = dryrun.Obstacles(s), s.Policies
	})
	if err != nil {
		right := "read the cluster with Secret " + c.Name + "-kubeconfig, and its MachineDrainRules"
		return []Finding{Autoscaler.skipped(err, right), Drains.skipped(err, right)}
	}
	return append(v.autoscalers(ctx, c, policies), drains(obstacles)...)
}

// machinesOf lists a cluster's Machines from a snapshot. The loader asks by an index that only a cache has.
type machinesOf struct {
	client.Reader
	cluster snapshot.Cluster
}

func (r machinesOf) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if machines, ok := list.(*clusterv1.MachineList); ok {
		machines.Items = r.cluster.Machines
		return nil
	}
	return r.Reader.List(ctx, list, options...)
}

// workloadAutoscalers returns the cluster autoscalers that run in a workload cluster.
func (v *visit) workloadAutoscalers(ctx context.Context, c snapshot.Cluster) ([]program, error) {
	clients, err := workload.NewClients(ctx, v.Client, client.ObjectKeyFromObject(c.Cluster),
		workload.ClientOptions{UserAgent: "kubectl-drydock/" + kube.VersionString(), Timeout: workloadTimeout, QPS: -1})
	if err != nil {
		return nil, err
	}
	var found []program
	err = pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return clients.Client.AppsV1().Deployments("").List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{}, func(o runtime.Object) error {
		if d, ok := o.(*appsv1.Deployment); ok {
			found = append(found, programs([]appsv1.Deployment{*d}, isAutoscaler)...)
		}
		return nil
	})
	return found, err
}

// drains tells what a rollout would meet. Pods with the same obstacle share a finding.
func drains(obstacles []dryrun.Obstacle) []Finding {
	var (
		findings []Finding
		pods     = map[Finding][]string{}
	)
	for _, o := range obstacles {
		f := Drains.finding(Fault, "%s", o.Message).cure("%s", o.Remedy)
		if o.Cause == v1alpha1.BlockerWaitingForOperator {
			f.Result = Warning
		} else if !o.Permanent {
			continue
		}
		if _, seen := pods[f]; !seen {
			findings, pods[f] = append(findings, f), nil
		}
		if o.Pod != "" {
			pods[f] = append(pods[f], o.Pod)
		}
	}
	if len(findings) == 0 {
		return []Finding{Drains.finding(OK, "no pod would block a drain for good")}
	}
	for i, f := range findings {
		if names := pods[f]; len(names) > 0 {
			slices.Sort(names)
			findings[i].Message = "pod " + text.List(names, 3) + ": " + f.Message
		}
	}

	var shown []Finding
	for _, result := range []Result{Fault, Warning} {
		alike := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Result != result })
		shown = append(shown, alike[:min(len(alike), maxObstacles)]...)
		if more := len(alike) - maxObstacles; more > 0 {
			shown = append(shown, Drains.finding(result, "and %d more", more).cure("see kubectl drydock plan"))
		}
	}
	return shown
}
