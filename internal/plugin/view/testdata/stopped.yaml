# drydock has stopped, and specs have changed since. No status that is behind may be shown as current.
leaders:
  at: "2027-03-01T12:00:00Z"
  leases:
  - metadata: {namespace: drydock-system, name: drydock}
    spec: {holderIdentity: drydock-x, leaseTransitions: 3, renewTime: "2027-03-01T11:00:00.000000Z"}
clusters:
- metadata: {namespace: fleet, name: prod}
summaries:
- metadata: {namespace: fleet, name: prod}
  status:
    observedBy: drydock-x_3
    conditions: [{type: RolloutHeld, status: "False", reason: NotHeld}]
maintenances:
- metadata: {namespace: fleet, name: rewire, generation: 3}
  spec: {clusterName: prod, stage: Drain, reason: new switches}
  status: {observedGeneration: 2, phase: Complete}
drains:
- metadata: {namespace: fleet, name: prod.a, generation: 2}
  spec: {clusterName: prod, nodeName: a, action: Drain, requests: [{kind: NodeMaintenance, name: rewire}]}
  status: {observedGeneration: 1, phase: Drained, pods: {remaining: 0}}
