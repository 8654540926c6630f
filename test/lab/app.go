package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

// AppLabel holds the name of a pod's App.
const AppLabel = "app"

// App is a workload in the cluster's Namespace.
type App struct {
	Name string
	Kind AppKind
	// Replicas is 1 by default.
	Replicas int32
	// On names the nodes over which the first pods are dealt. Their replacements go wherever the
	// scheduler likes, and so do they if On is empty.
	On []string
	// MinAvailable or MaxUnavailable, such as "1" or "50%", adds a PodDisruptionBudget named like the app.
	MinAvailable, MaxUnavailable string
	Behavior                     kubelet.Behavior
	// Edit changes the pod template: labels, finalizers, volumes, the grace period.
	Edit func(*corev1.PodTemplateSpec)
}

// AppKind is what owns an app's pods.
type AppKind int

// The kinds of app. The pods of a StatefulSet, and the first pods of the others, are named <app>-0, <app>-1 and so on.
const (
	Deployment AppKind = iota
	StatefulSet
	DaemonSet
	Job
	BarePods
)

// Deploy creates apps, and waits until their pods run and their budgets have counted them.
func (c *Cluster) Deploy(ctx context.Context, apps ...App) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, app := range apps {
		app.Replicas = cmp.Or(app.Replicas, 1)
		group.Go(func() error { return c.deploy(ctx, app) })
	}
	return group.Wait()
}

// deploy places pods by creating them first, for their controller to adopt. Any affinity in the
// template would also bind their replacements.
func (c *Cluster) deploy(ctx context.Context, app App) error {
	template := app.template()
	placed := app.Kind == BarePods || len(app.On) > 0 && app.Kind != DaemonSet
	if placed {
		if err := c.place(ctx, app, template); err != nil {
			return err
		}
	}
	if app.Kind != BarePods {
		if err := create(ctx, c.Client, app.owner(c.Meta(app.Name), template)); err != nil {
			return err
		}
		if err := c.waitForPods(ctx, app, true); err != nil {
			return err
		}
	}
	if app.MinAvailable == "" && app.MaxUnavailable == "" {
		return nil
	}
	return c.protect(ctx, app)
}

const firstHash = "first"

func (c *Cluster) place(ctx context.Context, app App, template corev1.PodTemplateSpec) error {
	template = *template.DeepCopy()
	if app.Kind == Deployment {
		template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = firstHash
	}
	for i := range int(app.Replicas) {
		copied := template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: copied.ObjectMeta, Spec: copied.Spec}
		pod.Namespace, pod.Name = c.Namespace, fmt.Sprint(app.Name, "-", i)
		if len(app.On) > 0 {
			pod.Spec.NodeName = app.On[i%len(app.On)]
		}
		if err := create(ctx, c.Client, pod); err != nil {
			return err
		}
	}
	if err := c.waitForPods(ctx, app, false); err != nil || app.Kind != Deployment {
		return err
	}
	selector := app.selector()
	selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = firstHash
	set := &appsv1.ReplicaSet{ObjectMeta: c.Meta(app.Name + "-" + firstHash), Spec: appsv1.ReplicaSetSpec{Replicas: &app.Replicas, Selector: selector, Template: template}}
	set.Labels = maps.Clone(template.Labels)
	if err := create(ctx, c.Client, set); err != nil {
		return err
	}
	return c.waitForPods(ctx, app, true)
}

func (a App) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{AppLabel: a.Name}}
}

func (a App) template() corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: a.selector().MatchLabels, Annotations: map[string]string{kubelet.BehaviorAnnotation: string(a.Behavior)}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "main", Image: "app", ImagePullPolicy: corev1.PullIfNotPresent,
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi"),
			}},
		}}},
	}
	if a.Kind == Job {
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	if a.Edit != nil {
		a.Edit(&template)
	}
	return template
}

func (a App) owner(meta metav1.ObjectMeta, template corev1.PodTemplateSpec) client.Object {
	switch a.Kind {
	case StatefulSet:
		return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas: &a.Replicas, Selector: a.selector(), Template: template,
			PodManagementPolicy: appsv1.ParallelPodManagement,
			// Adopted pods have no revision, and would otherwise be rolled.
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		}}
	case DaemonSet:
		return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: a.selector(), Template: template}}
	case Job:
		return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
			Parallelism: &a.Replicas, Completions: &a.Replicas, ManualSelector: new(true), Selector: a.selector(), Template: template,
		}}
	default:
		return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &a.Replicas, Selector: a.selector(), Template: template}}
	}
}

func (c *Cluster) waitForPods(ctx context.Context, app App, owned bool) error {
	return Until(ctx, "the pods of "+app.Name, func(ctx context.Context) error {
		want := int(app.Replicas)
		if app.Kind == DaemonSet {
			set := &appsv1.DaemonSet{}
			if err := c.Client.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: app.Name}, set); err != nil {
				return err
			}
			want = max(1, int(set.Status.DesiredNumberScheduled))
		}
		pods, err := c.Pods(ctx, app.Name)
		if err != nil {
			return err
		}
		waiting := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
			return pod.Status.Phase == corev1.PodPending || owned && metav1.GetControllerOf(&pod) == nil
		})
		if waiting >= 0 {
			return fmt.Errorf("pod %s has not started or has no owner: %v", pods[waiting].Name, pods[waiting].Status.Conditions)
		}
		if len(pods) != want {
			return fmt.Errorf("there are %d of %d", len(pods), want)
		}
		return nil
	})
}

func (c *Cluster) protect(ctx context.Context, app App) error {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: c.Meta(app.Name), Spec: policyv1.PodDisruptionBudgetSpec{Selector: app.selector()}}
	if app.MinAvailable != "" {
		budget.Spec.MinAvailable = new(intstr.Parse(app.MinAvailable))
	}
	if app.MaxUnavailable != "" {
		budget.Spec.MaxUnavailable = new(intstr.Parse(app.MaxUnavailable))
	}
	if err := create(ctx, c.Client, budget); err != nil {
		return err
	}
	return Until(ctx, "the budget of "+app.Name, func(ctx context.Context) error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(budget), budget); err != nil {
			return err
		}
		if len(budget.Status.Conditions) == 0 || app.Behavior == kubelet.Normal && (app.Kind == Deployment || app.Kind == StatefulSet) && budget.Status.CurrentHealthy < app.Replicas {
			return fmt.Errorf("its status is %+v", budget.Status)
		}
		return nil
	})
}

// Pods returns an app's pods, sorted by name.
func (c *Cluster) Pods(ctx context.Context, app string) ([]corev1.Pod, error) {
	list := &corev1.PodList{}
	err := c.Client.List(ctx, list, client.InNamespace(c.Namespace), client.MatchingLabels{AppLabel: app})
	return list.Items, err
}

// SetPod changes what a running pod of the cluster's Namespace does.
func (c *Cluster) SetPod(ctx context.Context, name string, behavior kubelet.Behavior) error {
	return Update(ctx, c.Client, &corev1.Pod{ObjectMeta: c.Meta(name)}, func(pod *corev1.Pod) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, kubelet.BehaviorAnnotation, string(behavior))
	})
}
