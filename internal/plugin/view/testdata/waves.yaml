# Three waves. The first is through, the second is half-way and fails a check, and the third waits for it.
clusters:
- metadata: {namespace: fleet, name: dev}
- metadata: {namespace: fleet, name: prod, labels: {env: prod}}
- metadata: {namespace: fleet, name: qa, labels: {env: staging}}
- metadata: {namespace: fleet, name: staging, labels: {env: staging}}
policies:
- metadata: {namespace: fleet, name: prod}
  spec: {clusterSelector: {matchLabels: {env: prod}}, rollout: {after: {clusterSelector: {}}}}
  status: {wave: 3, earlierClusters: [qa, staging]}
- metadata: {namespace: fleet, name: staging}
  spec: {clusterSelector: {matchLabels: {env: staging}}, rollout: {after: {clusterSelector: {}}}}
  status: {wave: 2, earlierClusters: [dev]}
deployments:
- metadata: {namespace: fleet, name: staging-a}
  spec: {clusterName: staging}
machines:
- metadata:
    namespace: fleet
    name: staging-a-1
    labels: {cluster.x-k8s.io/deployment-name: staging-a}
    deletionTimestamp: "2027-03-01T11:00:00Z"
    annotations: {pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock}
  spec: {clusterName: staging}
  status:
    conditions: [{type: drydock.dev/RolloutHeld, status: "True", reason: CheckFailed}]
summaries:
- metadata: {namespace: fleet, name: dev}
  status:
    version: v1.34.0
    conditions: [{type: RolloutHeld, status: "False", reason: NotHeld}]
    history:
    - kind: Rollout
      fromVersion: v1.33.0
      toVersion: v1.34.0
      startedAt: "2027-03-01T01:00:00Z"
      endedAt: "2027-03-01T02:10:00Z"
      nodeCount: 6
      evictions: 84
      forcedPods: {count: 1, pods: [shop/db-0]}
      overrides: [Cluster dev]
    - {kind: Maintenance, name: disks, reason: new disks, startedAt: "2027-03-01T03:00:00Z", endedAt: "2027-03-01T03:20:00Z", nodeCount: 1, evictions: 9}
- metadata: {namespace: fleet, name: prod}
  status:
    version: v1.33.0
    rollout: {fromVersion: v1.33.0, toVersion: v1.34.0, total: 30}
    conditions: [{type: RolloutHeld, status: "True", reason: WaitingForWave}]
    holds: [{reason: WaitingForWave, name: prod, clusters: [qa, staging], message: MaintenancePolicy prod waits for qa and staging}]
- metadata: {namespace: fleet, name: qa}
  status:
    rollout: {fromVersion: v1.33.0, toVersion: v1.34.0, startedAt: "2027-03-01T11:00:00Z", total: 4, replaced: 3, estimatedEnd: "2027-03-01T12:20:00Z"}
    conditions: [{type: RolloutHeld, status: "True", reason: Soaking}]
    holds: [{reason: Soaking, name: staging, message: the last step soaks, until: "2027-03-01T12:05:00Z"}]
- metadata: {namespace: fleet, name: staging}
  status:
    rollout: {fromVersion: v1.33.0, toVersion: v1.34.0, startedAt: "2027-03-01T10:00:00Z", total: 6, replaced: 3, estimatedEnd: "2027-03-01T12:30:00Z"}
    conditions: [{type: RolloutHeld, status: "True", reason: CheckFailed}]
    holds: [{reason: CheckFailed, name: staging, check: apps, message: check apps fails}]
    checks: [{name: apps, policy: staging, result: Failed, since: "2027-03-01T11:00:00Z", message: Deployment shop/web has 1 of 3 replicas}]
    history:
    - kind: Rollout
      fromVersion: v1.33.0
      toVersion: v1.34.0
      startedAt: "2027-03-01T10:00:00Z"
      nodeCount: 3
      evictions: 40
      holds: [{reason: CheckFailed, message: "check apps fails: Deployment shop/web has 1 of 3 replicas", from: "2027-03-01T11:00:00Z"}]
