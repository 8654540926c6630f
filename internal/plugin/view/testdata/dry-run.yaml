# A dry run of more nodes than a status lists.
clusters:
- metadata: {namespace: fleet, name: prod}
maintenances:
- metadata: {namespace: fleet, name: look}
  spec: {clusterName: prod, stage: Idle}
  status:
    phase: Idle
    counts: {selected: 5}
    conditions: [{type: Planned, status: "True", message: Pod affinity is not considered}]
    nodes:
    - {name: empty, plan: {}}
    - name: busy
      plan:
        evicted: {count: 12, pods: [shop/web-0, shop/web-1]}
        losesData: {count: 1, pods: [shop/cache-0]}
        unschedulable: {count: 1, pods: [shop/big-0]}
    - name: guarded
      plan: {blocked: {count: 1, pods: [shop/db-0]}, onlyReplica: {count: 1, pods: [shop/db-0]}}
      blockers: [{pod: shop/db-0, cause: BudgetNeverAllows, message: PodDisruptionBudget shop/db never allows a disruption, remedy: add a replica or relax it}]
