# One maintenance is announced, one has ended, and a dry run meets a freeze.
clusters:
- metadata: {namespace: fleet, name: prod}
summaries:
- metadata: {namespace: fleet, name: prod}
  status:
    conditions: [{type: RolloutHeld, status: "False", reason: NotHeld}]
maintenances:
- metadata: {namespace: fleet, name: disks}
  spec: {clusterName: prod, stage: Complete, reason: new disks}
  status:
    phase: Complete
    endedAt: "2027-03-01T09:00:00Z"
    counts: {selected: 3, drained: 2, done: 2, skipped: 1}
    nodes: [{name: c, phase: Skipped}, {name: a, phase: Done}, {name: b, phase: Done}]
- metadata: {namespace: fleet, name: firmware}
  spec: {clusterName: prod, stage: Drain, reason: BIOS 2.4, doneWhen: Rebooted, schedule: {from: "2027-03-02T01:00:00Z", until: "2027-03-02T05:00:00Z"}}
  status:
    phase: Scheduled
    counts: {selected: 1}
    plan: {steps: 1, startsAt: "2027-03-02T01:00:00Z", holds: [{reason: Scheduled, message: it has not begun}]}
    nodes:
    - name: a
      plan: {step: 1, blocked: {count: 1, pods: [shop/cart-x]}}
      blockers: [{pod: shop/cart-x, cause: BudgetNeverAllows, message: its budget never allows a disruption, surgeable: true}]
- metadata: {namespace: fleet, name: look}
  spec: {clusterName: prod, stage: Idle}
  status:
    phase: Idle
    counts: {selected: 3}
    plan:
      steps: 2
      startsAt: "2027-03-01T18:00:00Z"
      holds: [{reason: Freeze, message: MaintenancePolicy all has a freeze (launch), until: "2027-03-01T18:00:00Z"}]
    nodes: [{name: a, plan: {step: 1}}, {name: b, plan: {step: 2}}, {name: c, plan: {}}]
