# An upgrade waits for a maintenance, which waits for a budget that never has room.
clusters:
- metadata: {namespace: fleet, name: prod}
  spec: {topology: {version: v1.34.0}}
  status:
    conditions:
    - {type: TopologyReconciled, status: "False", message: "Cluster is upgrading to v1.34.0\n  * Following hooks are blocking upgrade: BeforeClusterUpgrade: NodeMaintenance rewire is active\n  * Control plane pending upgrade"}
- metadata: {namespace: fleet, name: sandbox}
summaries:
- metadata: {namespace: fleet, name: prod}
  status:
    conditions:
    - {type: Observed, status: "True"}
    - {type: RolloutHeld, status: "True", reason: Maintenance, message: NodeMaintenance rewire is active}
    sources: [nodemaintenances.nodemaintenance.medik8s.io]
    active:
    - {source: nodemaintenances.drydock.dev, name: rewire, nodes: 4}
    - {source: nodemaintenances.nodemaintenance.medik8s.io, name: firmware, nodes: 1, reason: BIOS update}
    holds:
    - {reason: Maintenance, source: nodemaintenances.drydock.dev, name: rewire, message: NodeMaintenance rewire (new switches) is active}
    - {reason: Maintenance, source: nodemaintenances.nodemaintenance.medik8s.io, name: firmware, message: maintenance nodemaintenances.nodemaintenance.medik8s.io/firmware (BIOS update) is active}
    groups:
    - {kind: MachineDeployment, name: prod-db, replicas: 6, underMaintenance: 4, drained: 1, protection: Full}
maintenances:
- metadata: {namespace: fleet, name: rewire, generation: 2}
  spec: {clusterName: prod, stage: Drain, reason: new switches}
  status:
    observedGeneration: 2
    phase: Draining
    startedAt: "2027-03-01T09:00:00Z"
    counts: {selected: 5, drained: 1, draining: 1, pending: 2, gaveUp: 1}
    nodes: [{name: e, phase: GaveUp, message: its drain timed out}]
    conditions:
    - {type: Blocked, status: "True", reason: DrainBlocked, observedGeneration: 2}
    - {type: Overdue, status: "True", reason: Overdue, message: Expected to end by 11:00, observedGeneration: 2}
drains:
- metadata: {namespace: fleet, name: prod.a}
  spec: {clusterName: prod, nodeName: a, action: Drain, requests: [{kind: NodeMaintenance, name: rewire}]}
  status: {phase: Drained, pods: {remaining: 0}}
- metadata: {namespace: fleet, name: prod.b}
  spec: {clusterName: prod, nodeName: b, action: Drain, requests: [{kind: NodeMaintenance, name: rewire}]}
  status:
    phase: Draining
    pods: {remaining: 2}
    conditions: [{type: Blocked, status: "True"}]
    blockers:
    - {pod: shop/db-0, cause: BudgetNeverAllows, message: PodDisruptionBudget shop/db never allows a disruption, remedy: add a replica or relax it}
    - {pod: shop/slow-0, cause: Terminating, message: is shutting down, deadline: "2027-03-01T12:10:00Z"}
- metadata: {namespace: fleet, name: prod.c}
  spec: {clusterName: prod, nodeName: c, action: Wait, requests: [{kind: NodeMaintenance, name: rewire}]}
  status: {phase: Pending, waitingFor: {reason: MaxUnavailable, message: at most 3 nodes may be out}}
- metadata: {namespace: fleet, name: prod.d}
  spec: {clusterName: prod, nodeName: d, action: Wait, requests: [{kind: NodeMaintenance, name: rewire}]}
  status: {phase: Pending, waitingFor: {reason: MaxUnavailable, message: at most 3 nodes may be out, slotHolders: [a, b, unready]}}
