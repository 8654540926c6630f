# A rollout is held by a window, a freeze and a person at once. One Machine got further before that.
clusters:
- metadata:
    namespace: fleet
    name: prod
    annotations: {drydock.dev/hold: incident 4711, drydock.dev/skip-hold-until: tomorrow}
policies:
- metadata: {namespace: fleet, name: nights}
  spec:
    clusterSelector: {}
    windows: [{schedule: "0 22 * * *", duration: 6h}]
    freezes: [{from: "2027-03-01T00:00:00Z", until: "2027-03-02T12:00:00Z", reason: launch}]
  status:
    conditions: [{type: HooksRegistered, status: "False", reason: NotRegistered, message: "upgrades are not being held: no ExtensionConfig leads to drydock"}]
summaries:
- metadata: {namespace: fleet, name: prod}
  status:
    policies: [nights]
    nextOpening: "2027-03-02T22:00:00Z"
    holds:
    - {reason: Freeze, name: nights, message: MaintenancePolicy nights has a freeze (launch), until: "2027-03-02T12:00:00Z"}
    - {reason: OutsideWindow, name: nights, message: outside the windows of MaintenancePolicy nights, until: "2027-03-01T22:00:00Z"}
    - {reason: Manual, message: the Cluster has the annotation drydock.dev/hold (incident 4711)}
    conditions:
    - {type: RolloutHeld, status: "True", reason: Freeze, message: MaintenancePolicy nights has a freeze}
    - {type: ScaleBlocked, status: "True", reason: UpgradeHeld, message: MachineSet prod-a cannot create a Machine}
machines:
- metadata:
    namespace: fleet
    name: held
    deletionTimestamp: "2027-03-01T11:00:00Z"
    annotations: &hooks {pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock, pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock: drydock}
  spec: {clusterName: prod}
  status:
    nodeRef: {name: a}
    conditions: [{type: drydock.dev/RolloutHeld, status: "True", reason: Freeze}, {type: drydock.dev/Drained, status: "False", reason: Held}]
- metadata: {namespace: fleet, name: stuck, deletionTimestamp: "2027-03-01T11:00:00Z", annotations: *hooks}
  spec: {clusterName: prod}
  status:
    nodeRef: {name: b}
    conditions: [{type: drydock.dev/Drained, status: "False", reason: Blocked}]
- metadata: {namespace: fleet, name: new}
  spec: {clusterName: prod}
  status:
    conditions: [{type: drydock.dev/NodeOperational, status: "False", reason: WaitingForNode, message: it has no Node yet}]
- metadata: {namespace: fleet, name: passed, deletionTimestamp: "2027-03-01T11:00:00Z"}
  spec: {clusterName: prod}
  status:
    conditions: [{type: Deleting, status: "True", message: Waiting for volumes to detach}]
drains:
- metadata: {namespace: fleet, name: prod.b}
  spec: {clusterName: prod, nodeName: b, action: Drain, requests: [{kind: Machine, name: stuck}]}
  status:
    phase: Draining
    pods: {remaining: 1}
    conditions: [{type: Blocked, status: "True"}]
    blockers: [{pod: shop/cart-0, cause: Finalizer, message: finalizer example.com/keep keeps it, remedy: ask its controller}]
