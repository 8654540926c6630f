--- # control-plane-bare
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: bare
spec:
  template:
    spec:
      kubeadmConfigSpec:
        files:
        - content: |
            shutdownGracePeriod: 1m30s
            shutdownGracePeriodCriticalPods: 20s
          owner: root:root
          path: /etc/kubernetes/drydock-patches/kubeletconfigurationzz-drydock+merge.yaml
          permissions: "0644"
        - content: |
            [Login]
            InhibitDelayMaxSec=90
          owner: root:root
          path: /etc/systemd/logind.conf.d/zz-drydock.conf
          permissions: "0644"
        initConfiguration:
          patches:
            directory: /etc/kubernetes/drydock-patches
        joinConfiguration:
          patches:
            directory: /etc/kubernetes/drydock-patches
--- # control-plane-with-init-patches
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: init-patches
spec:
  template:
    spec:
      kubeadmConfigSpec:
        files:
        - content: '{}'
          path: /etc/kubernetes/patches/etcd.yaml
        - content: |
            shutdownGracePeriod: 1m30s
            shutdownGracePeriodCriticalPods: 20s
          owner: root:root
          path: /etc/kubernetes/patches/kubeletconfigurationzz-drydock+merge.yaml
          permissions: "0644"
        - content: |
            shutdownGracePeriod: 1m30s
            shutdownGracePeriodCriticalPods: 20s
          owner: root:root
          path: /etc/kubernetes/drydock-patches/kubeletconfigurationzz-drydock+merge.yaml
          permissions: "0644"
        - content: |
            [Login]
            InhibitDelayMaxSec=90
          owner: root:root
          path: /etc/systemd/logind.conf.d/zz-drydock.conf
          permissions: "0644"
        initConfiguration:
          patches:
            directory: /etc/kubernetes/patches/
          timeouts:
            controlPlaneComponentHealthCheckSeconds: 600
        joinConfiguration:
          patches:
            directory: /etc/kubernetes/drydock-patches
--- # workers-bare
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: bare
spec:
  template:
    spec:
      files:
      - content: |
          shutdownGracePeriod: 1m30s
          shutdownGracePeriodCriticalPods: 20s
        owner: root:root
        path: /etc/kubernetes/drydock-patches/kubeletconfigurationzz-drydock+merge.yaml
        permissions: "0644"
      - content: |
          [Login]
          InhibitDelayMaxSec=90
        owner: root:root
        path: /etc/systemd/logind.conf.d/zz-drydock.conf
        permissions: "0644"
      joinConfiguration:
        patches:
          directory: /etc/kubernetes/drydock-patches
--- # workers-v1beta1
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  creationTimestamp: null
  name: old
spec:
  template:
    spec:
      files:
      - content: |
          shutdownGracePeriod: 1m30s
          shutdownGracePeriodCriticalPods: 20s
        owner: root:root
        path: /etc/kubernetes/drydock-patches/kubeletconfigurationzz-drydock+merge.yaml
        permissions: "0644"
      - content: |
          [Login]
          InhibitDelayMaxSec=90
        owner: root:root
        path: /etc/systemd/logind.conf.d/zz-drydock.conf
        permissions: "0644"
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            node-labels: pool=old
        patches:
          directory: /etc/kubernetes/drydock-patches
--- # workers-with-patches
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: patched
spec:
  template:
    spec:
      fieldOfALaterRelease: true
      files:
      - content: 'maxPods: 200'
        fieldOfALaterRelease: 9007199254740993
        path: /opt/patches/kubeletconfiguration0+merge.yaml
      - contentFrom:
          secret:
            key: text
            name: motd
        path: /etc/motd
      - content: |
          shutdownGracePeriod: 1m30s
          shutdownGracePeriodCriticalPods: 20s
        owner: root:root
        path: /opt/patches/kubeletconfigurationzz-drydock+merge.yaml
        permissions: "0644"
      - content: |
          [Login]
          InhibitDelayMaxSec=90
        owner: root:root
        path: /etc/systemd/logind.conf.d/zz-drydock.conf
        permissions: "0644"
      joinConfiguration:
        patches:
          directory: /opt/patches
