# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
- name: a change of leader is no outage, and no leader is
  interval: 1m
  input_series:
  - {series: 'drydock_managed_clusters{pod="a"}', values: 0x5 stale}
  - {series: 'drydock_managed_clusters{pod="b"}', values: _x8 0x11 stale}
  alert_rule_test:
  - {eval_time: 7m, alertname: DrydockDown}
  - {eval_time: 15m, alertname: DrydockDown}
  - {eval_time: 23m, alertname: DrydockDown}
  - eval_time: 27m
    alertname: DrydockDown
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No replica of drydock leads. Machines of managed clusters cannot be deleted.
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockdown
- name: DrydockScaleBlocked fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_scale_blocked_clusters', values: 0x4 1x14 0x5}
  alert_rule_test:
  - {eval_time: 13m, alertname: DrydockScaleBlocked}
  - eval_time: 16m
    alertname: DrydockScaleBlocked
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: A hold keeps a cluster from creating or remediating a Machine.
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockscaleblocked
  - {eval_time: 22m, alertname: DrydockScaleBlocked}
- name: DrydockHooksNotRegistered fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_unregistered_objects{reason="NamespaceNotSelected"}', values: 0x4 1x19 0x5}
  alert_rule_test:
  - {eval_time: 18m, alertname: DrydockHooksNotRegistered}
  - eval_time: 21m
    alertname: DrydockHooksNotRegistered
    exp_alerts:
    - exp_labels: {severity: warning, reason: NamespaceNotSelected}
      exp_annotations:
        summary: Upgrades are not being held (NamespaceNotSelected).
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockhooksnotregistered
  - {eval_time: 27m, alertname: DrydockHooksNotRegistered}
- name: DrydockClusterUnobserved fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_unobserved_clusters{reason="Unreachable"}', values: 0x4 1x19 0x5}
  - {series: 'drydock_unobserved_clusters{reason="Paused"}', values: 1x30}
  alert_rule_test:
  - {eval_time: 18m, alertname: DrydockClusterUnobserved}
  - eval_time: 21m
    alertname: DrydockClusterUnobserved
    exp_alerts:
    - exp_labels: {severity: warning, reason: Unreachable}
      exp_annotations:
        summary: drydock has no view of a managed cluster (Unreachable), and holds it.
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockclusterunobserved
  - {eval_time: 27m, alertname: DrydockClusterUnobserved}
- name: DrydockDrainBlocked fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_blocked_drains{cause="BudgetNeverAllows"}', values: 0x4 1x34 0x5}
  alert_rule_test:
  - {eval_time: 33m, alertname: DrydockDrainBlocked}
  - eval_time: 36m
    alertname: DrydockDrainBlocked
    exp_alerts:
    - exp_labels: {severity: warning, cause: BudgetNeverAllows}
      exp_annotations:
        summary: A drain cannot go on by itself (BudgetNeverAllows).
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockdrainblocked
  - {eval_time: 42m, alertname: DrydockDrainBlocked}
- name: DrydockMaintenanceOverdue fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_overdue_maintenances', values: 0x4 1x19 0x5}
  alert_rule_test:
  - {eval_time: 18m, alertname: DrydockMaintenanceOverdue}
  - eval_time: 21m
    alertname: DrydockMaintenanceOverdue
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: A NodeMaintenance has outlasted its expectedDuration.
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockmaintenanceoverdue
  - {eval_time: 27m, alertname: DrydockMaintenanceOverdue}
- name: DrydockCallbackUndelivered fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_undelivered_callbacks{reason="DeliveryFailed"}', values: 0x4 1x19 0x5}
  - {series: 'drydock_undelivered_callbacks{reason="Delivering"}', values: 1x30}
  alert_rule_test:
  - {eval_time: 18m, alertname: DrydockCallbackUndelivered}
  - eval_time: 21m
    alertname: DrydockCallbackUndelivered
    exp_alerts:
    - exp_labels: {severity: warning, reason: DeliveryFailed}
      exp_annotations:
        summary: A NodeMaintenance's callback cannot be delivered (DeliveryFailed).
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockcallbackundelivered
  - {eval_time: 27m, alertname: DrydockCallbackUndelivered}
- name: of all holds only an invalid policy's is a fault
  interval: 1m
  input_series:
  - {series: 'drydock_held_clusters{reason="Freeze"}', values: 3x40}
  - {series: 'drydock_held_clusters{reason="InvalidPolicy"}', values: 0x19 1x20}
  alert_rule_test:
  - {eval_time: 30m, alertname: DrydockInvalidPolicy}
  - eval_time: 36m
    alertname: DrydockInvalidPolicy
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: A cluster is held because a rule of its policy cannot be read.
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockinvalidpolicy
- name: a long freeze is not a forgotten hold
  interval: 1m
  input_series:
  - {series: 'drydock_oldest_hold_age_seconds{reason="Freeze"}', values: 900000+60x90}
  - {series: 'drydock_oldest_hold_age_seconds{reason="Manual"}', values: 604200+60x90}
  alert_rule_test:
  - {eval_time: 65m, alertname: DrydockHoldForgotten}
  - eval_time: 75m
    alertname: DrydockHoldForgotten
    exp_alerts:
    - exp_labels: {severity: warning, reason: Manual}
      exp_annotations:
        summary: A cluster has been held for over a week (Manual).
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockholdforgotten
- name: answers turn slow
  interval: 1m
  input_series:
  - {series: 'drydock_hook_duration_seconds_bucket{le="1"}', values: 0+10x30 300x30}
  - {series: 'drydock_hook_duration_seconds_bucket{le="5"}', values: 0+10x61}
  - {series: 'drydock_hook_duration_seconds_bucket{le="+Inf"}', values: 0+10x61}
  alert_rule_test:
  - {eval_time: 30m, alertname: DrydockHooksSlow}
  - eval_time: 60m
    alertname: DrydockHooksSlow
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: drydock is slow to answer Cluster API's calls.
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockhooksslow
