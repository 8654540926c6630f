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
          shutdownGracePeriod: 5m0s
          shutdownGracePeriodCriticalPods: 0s
        owner: root:root
        path: /opt/patches/kubeletconfigurationzz-drydock+merge.yaml
        permissions: "0644"
      - content: |
          [Login]
          InhibitDelayMaxSec=300
        owner: root:root
        path: /etc/systemd/logind.conf.d/zz-drydock.conf
        permissions: "0644"
      joinConfiguration:
        patches:
          directory: /opt/patches
