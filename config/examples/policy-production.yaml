# Upgrades run on weekday nights, and not over the year's end. Each zone has at most one database node out.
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
  - {schedule: "0 22 * * MON-FRI", duration: 6h, timeZone: Europe/Berlin}
  freezes:
  - {from: "2027-12-20", until: "2028-01-02", timeZone: Europe/Berlin, reason: year end}
  drain:
    timeout: 30m
    singleReplicas: Surge
