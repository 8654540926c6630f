# Staging is upgraded first. Production follows a day later, a fifth of its clusters at a time.
apiVersion: drydock.dev/v1alpha1
kind: MaintenancePolicy
metadata:
  name: first-wave
spec:
  clusterSelector:
    matchLabels: {env: staging}
  checks:
  - name: apps
    workloads: {}
---
apiVersion: drydock.dev/v1alpha1
kind: MaintenancePolicy
metadata:
  name: second-wave
spec:
  clusterSelector:
    matchLabels: {env: prod}
  rollout:
    after:
      clusterSelector:
        matchLabels: {env: staging}
      soak: 24h
    maxClusters: 20%
