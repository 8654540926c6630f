package traffic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/provider"
	"github.com/capi-drydock/drydock/test/lab/site/boot"
)

const webPort = 8080

// Web deploys an app with a readiness probe and a Service, and asks that 20 times a second. Each
// request has a new connection, and is not repeated.
func Web(ctx context.Context, cluster *lab.Cluster, app lab.App) (*Client, error) {
	edit := app.Edit
	app.Edit = func(template *corev1.PodTemplateSpec) {
		serve(template, app.Name, "/", webPort)
		if edit != nil {
			edit(template)
		}
	}
	service := &corev1.Service{ObjectMeta: cluster.Meta(app.Name), Spec: corev1.ServiceSpec{
		Selector: map[string]string{lab.AppLabel: app.Name}, Ports: []corev1.ServicePort{{Port: webPort}},
	}}
	if err := errors.Join(cluster.Client.Create(ctx, service), cluster.Deploy(ctx, app)); err != nil {
		return nil, err
	}
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	ask := func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s:%d", service.Spec.ClusterIP, webPort), http.NoBody)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		if _, err = io.Copy(io.Discard, resp.Body); resp.StatusCode != http.StatusOK {
			err = errors.New(resp.Status)
		}
		return errors.Join(err, resp.Body.Close())
	}
	if err := lab.Until(ctx, "the Service "+app.Name, ask); err != nil {
		return nil, err
	}
	return start(ctx, app.Name, 50*time.Millisecond, func(ctx context.Context, _ int) error { return ask(ctx) }), nil
}

// StartSlowly is an Edit for Web. The pod then takes longer to start than to stop, so that the eviction of a
// single replica leaves a gap.
func StartSlowly(template *corev1.PodTemplateSpec) {
	template.Spec.Containers[0].ReadinessProbe.InitialDelaySeconds = 10
}

// CrashOnNewImage is an Edit for Web. The pod then fails on a machine with an image of ChangeTemplate.
func CrashOnNewImage(template *corev1.PodTemplateSpec) {
	template.Spec.Volumes = []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: boot.ConfigFile}}}}
	container := &template.Spec.Containers[0]
	container.VolumeMounts = []corev1.VolumeMount{{Name: "host", MountPath: "/host.json", ReadOnly: true}}
	container.Args = []string{"-host=/host.json", "-refuse=" + provider.ImageLabel + "=image-"}
}

// serve gives an app's pods a readiness probe, and has them spread over the nodes.
func serve(template *corev1.PodTemplateSpec, app, path string, port int) {
	template.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt(port)}},
		PeriodSeconds: 2, TimeoutSeconds: 5,
	}
	template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{lab.AppLabel: app}},
	}}
}
