# For whatever scrapes drydock. Nothing is bound to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drydock-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
