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
  # Cluster API calls drydock only for the Clusters and ClusterClasses of these namespaces.
  namespaceSelector:
    matchLabels:
      drydock.dev/enabled: "true"
