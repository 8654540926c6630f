apiVersion: runtime.cluster.x-k8s.io/v1beta2
kind: ExtensionConfig
metadata:
  name: drydock
  labels:
    app.kubernetes.io/name: drydock
  annotations:
    runtime.cluster.x-k8s.io/inject-ca-from-secret: drydock-system/drydock-serving-cert
spec:
  clientConfig:
    service: {name: drydock, namespace: drydock-system, port: 443}
  # Every namespace that has not opted out. While drydock is down, their ClusterClass upgrades wait.
  namespaceSelector:
    matchExpressions:
    - {key: drydock.dev/enabled, operator: NotIn, values: ["false"]}
