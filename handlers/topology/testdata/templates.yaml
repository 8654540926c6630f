# The templates of one GeneratePatches request, by the UID that they are sent with.
infrastructure:
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: ExampleClusterTemplate
  metadata: {name: example}
  spec: {template: {spec: {files: []}}}
control-plane-bare:
  apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlaneTemplate
  metadata: {name: bare}
  spec: {template: {spec: {}}}
control-plane-with-init-patches:
  apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlaneTemplate
  metadata: {name: init-patches}
  spec:
    template:
      spec:
        kubeadmConfigSpec:
          initConfiguration:
            patches: {directory: /etc/kubernetes/patches/}
            timeouts: {controlPlaneComponentHealthCheckSeconds: 600}
          files:
          - {path: /etc/kubernetes/patches/etcd.yaml, content: "{}"}
workers-bare:
  apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
  kind: KubeadmConfigTemplate
  metadata: {name: bare}
  spec: {template: {}}
workers-with-patches:
  apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
  kind: KubeadmConfigTemplate
  metadata: {name: patched}
  spec:
    template:
      spec:
        fieldOfALaterRelease: true
        joinConfiguration:
          patches: {directory: /opt/patches}
        files:
        - {path: /opt/patches/kubeletconfiguration0+merge.yaml, content: "maxPods: 200", fieldOfALaterRelease: 9007199254740993}
        - {path: /etc/motd, contentFrom: {secret: {name: motd, key: text}}}
workers-v1beta1:
  apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
  kind: KubeadmConfigTemplate
  metadata: {name: old, creationTimestamp: null}
  spec:
    template:
      spec:
        joinConfiguration:
          nodeRegistration: {kubeletExtraArgs: {node-labels: pool=old}}
workers-of-another-provider:
  apiVersion: bootstrap.example.com/v1
  kind: KubeadmConfigTemplate
  metadata: {name: namesake}
  spec: {template: {spec: {}}}
