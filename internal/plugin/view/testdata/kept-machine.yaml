# The Cluster is overridden, and its rollout has deleted two Machines whose nodes are out for maintenance.
clusters:
- metadata: {namespace: fleet, name: prod, annotations: {drydock.dev/skip-hold-until: "2027-03-01T14:00:00Z"}}
summaries:
- metadata: {namespace: fleet, name: prod}
  status:
    conditions: [{type: RolloutHeld, status: "False", reason: Overridden, message: "holds are lifted until 2027-03-01T14:00:00Z"}]
    holds:
    - {reason: Maintenance, source: nodemaintenances.drydock.dev, name: disks, machine: worker, message: "Machine worker is deleted, and kept while node a is out for NodeMaintenance disks"}
    - reason: Maintenance
      source: nodemaintenances.nodemaintenance.medik8s.io
      name: firmware
      machine: member
      stalls: KubeadmControlPlane prod
      message: Machine member is deleted, and kept while node b is out for maintenance nodemaintenances.nodemaintenance.medik8s.io/firmware
maintenances:
- metadata: {namespace: fleet, name: disks}
  spec: {clusterName: prod, stage: Drain}
  status: {phase: Drained, startedAt: "2027-03-01T09:00:00Z", counts: {selected: 1, drained: 1}}
machines:
- metadata:
    namespace: fleet
    name: worker
    deletionTimestamp: "2027-03-01T11:00:00Z"
    annotations: &hooks {pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock, pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock: drydock}
  spec: {clusterName: prod}
  status:
    nodeRef: {name: a}
    conditions: &held [{type: drydock.dev/RolloutHeld, status: "True", reason: Maintenance}, {type: drydock.dev/Drained, status: "False", reason: Held}]
- metadata: {namespace: fleet, name: member, deletionTimestamp: "2027-03-01T11:00:00Z", annotations: *hooks}
  spec: {clusterName: prod}
  status: {nodeRef: {name: b}, conditions: *held}
drains:
- metadata: {namespace: fleet, name: prod.a}
  spec: {clusterName: prod, nodeName: a, action: Drain, requests: [{kind: NodeMaintenance, name: disks}]}
  status: {phase: Drained, pods: {remaining: 0}}
