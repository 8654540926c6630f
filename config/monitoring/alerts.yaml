# Prometheus alerting rules. This is also the spec of a PrometheusRule.
groups:
- name: drydock
  rules:
  - alert: DrydockDown
    expr: absent(drydock_managed_clusters)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of drydock leads. Machines of managed clusters cannot be deleted.
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockdown
  - alert: DrydockScaleBlocked
    expr: max(drydock_scale_blocked_clusters) > 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: A hold keeps a cluster from creating or remediating a Machine.
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockscaleblocked
  - alert: DrydockHooksNotRegistered
    expr: max by (reason) (drydock_unregistered_objects) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Upgrades are not being held ({{ $labels.reason }}).
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockhooksnotregistered
  - alert: DrydockClusterUnobserved
    expr: max by (reason) (drydock_unobserved_clusters{reason!="Paused"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: drydock has no view of a managed cluster ({{ $labels.reason }}), and holds it.
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockclusterunobserved
  - alert: DrydockInvalidPolicy
    expr: max(drydock_held_clusters{reason="InvalidPolicy"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A cluster is held because a rule of its policy cannot be read.
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockinvalidpolicy
  - alert: DrydockDrainBlocked
    expr: max by (cause) (drydock_blocked_drains) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: A drain cannot go on by itself ({{ $labels.cause }}).
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockdrainblocked
  - alert: DrydockMaintenanceOverdue
    expr: max(drydock_overdue_maintenances) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A NodeMaintenance has outlasted its expectedDuration, or has a node down after its end.
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockmaintenanceoverdue
  - alert: DrydockHoldForgotten
    expr: max by (reason) (drydock_oldest_hold_age_seconds{reason=~"Maintenance|Manual"}) > 7 * 86400
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: A cluster has been held for over a week ({{ $labels.reason }}).
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockholdforgotten
  - alert: DrydockCallbackUndelivered
    expr: max by (reason) (drydock_undelivered_callbacks{reason!="Delivering"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A NodeMaintenance's callback cannot be delivered ({{ $labels.reason }}).
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockcallbackundelivered
  - alert: DrydockCheckFailing
    expr: max by (result) (drydock_oldest_check_failure_age_seconds) > 15 * 60
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Work waits for a check that has not passed for 15 minutes ({{ $labels.result }}).
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockcheckfailing
  - alert: DrydockPolicyCannotWork
    expr: max by (reason) (drydock_invalid_policies{reason!="InvalidPolicy"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A MaintenancePolicy has a wave, check or namespaceSelector that cannot work ({{ $labels.reason }}).
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockpolicycannotwork
  - alert: DrydockMaintenanceCannotRun
    expr: max by (reason) (drydock_blocked_maintenances{reason!~"DrainBlocked|Other"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: A NodeMaintenance cannot do its work, or has missed its time ({{ $labels.reason }}).
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockmaintenancecannotrun
  - alert: DrydockPolicyCallbackUndelivered
    expr: max by (reason) (drydock_undelivered_policy_callbacks{reason!="Delivering"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A MaintenancePolicy's callback cannot be delivered ({{ $labels.reason }}).
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockpolicycallbackundelivered
  - alert: DrydockHooksSlow
    expr: histogram_quantile(0.99, sum by (le) (rate(drydock_hook_duration_seconds_bucket[10m]))) > 2
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: drydock is slow to answer Cluster API's calls.
      runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockhooksslow
