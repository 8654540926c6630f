package lab

import (
	"context"
	"errors"
	"fmt"

	"github.com/capi-drydock/drydock/test/lab/site"
)

// PackPrometheus is the extra of RunInSite that NewMonitoredCluster needs.
func PackPrometheus(ctx context.Context, kit *site.Kit) error {
	return kit.AddPrometheus(ctx)
}

// It runs on the control plane, so that it keeps its series while the workers are replaced.
const prometheusManifest = `apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: prometheus}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: prometheus}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
  subjects: [{kind: ServiceAccount, name: prometheus}]
- {apiVersion: v1, kind: Service, metadata: {name: prometheus}, spec: {selector: {name: prometheus}, ports: [{port: 9090}]}}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: prometheus}
  data:
    prometheus.yml: |
      global: {scrape_interval: 2s}
      scrape_configs:
      - job_name: apps
        kubernetes_sd_configs: [{role: pod, namespaces: {own_namespace: true}}]
        relabel_configs:
        - {source_labels: [__meta_kubernetes_pod_label_%[1]s], regex: .+, action: keep}
        - {source_labels: [__meta_kubernetes_pod_label_%[1]s], target_label: app}
        - {source_labels: [__meta_kubernetes_pod_ip], target_label: __address__, replacement: "$1:8080"}
- apiVersion: v1
  kind: Pod
  metadata: {name: prometheus, labels: {name: prometheus}}
  spec:
    serviceAccountName: prometheus
    nodeSelector: {node-role.kubernetes.io/control-plane: ""}
    tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
    volumes: [{name: config, configMap: {name: prometheus}}]
    containers:
    - name: main
      image: %[2]s
      command: [prometheus, --config.file=/config/prometheus.yml, --storage.tsdb.path=/data]
      volumeMounts: [{name: config, mountPath: /config}]
      readinessProbe: {httpGet: {path: /-/ready, port: 9090}, periodSeconds: 2}
`

// NewMonitoredCluster is NewCluster in the real lab, with a Prometheus that scrapes each App's pods and gives
// their series the label app. Its Service is prometheus in the cluster's Namespace, with the port 9090.
func (s *Scenario) NewMonitoredCluster(ctx context.Context, spec ClusterSpec) (*Cluster, error) {
	if s.Lab.real == nil {
		return nil, errors.New("only the real lab can run Prometheus")
	}
	s.Lab.real.controlPlaneImages = []string{site.PrometheusImage}
	c, err := s.NewCluster(ctx, spec)
	if err != nil {
		return nil, err
	}
	if _, err := c.Apply(ctx, fmt.Sprintf(prometheusManifest, AppLabel, site.PrometheusImage)); err != nil {
		return nil, err
	}
	_, err = c.Kubectl(ctx, "wait", "--for=condition=Ready", "pod/prometheus", "--timeout=3m")
	return c, err
}
