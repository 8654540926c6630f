# Work goes through one zone at a time, and stops when the pods that it has moved do not come back.
apiVersion: drydock.dev/v1alpha1
kind: MaintenancePolicy
metadata:
  name: careful
spec:
  clusterSelector:
    matchLabels: {env: prod}
  budgets:
  - {topologyKey: topology.kubernetes.io/zone, maxDomains: 1}
  soak: 10m
  checks:
  - name: preflight
    drainable: {}
  - name: apps
    workloads: {}
