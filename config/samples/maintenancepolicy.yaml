apiVersion: drydock.dev/v1alpha1
kind: MaintenancePolicy
metadata:
  name: production
spec:
  clusterSelector:
    matchLabels: {env: prod}
  budgets:
  - maxDraining: 10%
  - maxUnavailable: 1
    nodeSelector:
      matchLabels: {pool: db}
    topologyKey: topology.kubernetes.io/zone
  windows:
  - {schedule: "0 22 * * 1-5", duration: 6h, timeZone: Europe/Berlin}
  freezes:
  - {from: "2027-12-20T00:00:00Z", until: "2028-01-03T00:00:00Z", reason: year end}
  drain:
    timeout: 30m
    singleReplicas: Surge
