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
        summary: A NodeMaintenance has outlasted its expectedDuration, or has a node down after its end.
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
- name: DrydockCheckFailing fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_oldest_check_failure_age_seconds{result="Failed"}', values: 0+60x30 0x5}
  alert_rule_test:
  - {eval_time: 19m, alertname: DrydockCheckFailing}
  - eval_time: 23m
    alertname: DrydockCheckFailing
    exp_alerts:
    - exp_labels: {severity: warning, result: Failed}
      exp_annotations:
        summary: Work waits for a check that has not passed for 15 minutes (Failed).
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockcheckfailing
  - {eval_time: 33m, alertname: DrydockCheckFailing}
- name: DrydockPolicyCannotWork fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_invalid_policies{reason="InvalidWave"}', values: 0x4 1x19 0x5}
  alert_rule_test:
  - {eval_time: 18m, alertname: DrydockPolicyCannotWork}
  - eval_time: 21m
    alertname: DrydockPolicyCannotWork
    exp_alerts:
    - exp_labels: {severity: warning, reason: InvalidWave}
      exp_annotations:
        summary: A MaintenancePolicy has a wave, check or namespaceSelector that cannot work (InvalidWave).
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockpolicycannotwork
  - {eval_time: 27m, alertname: DrydockPolicyCannotWork}
- name: DrydockMaintenanceCannotRun fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_blocked_maintenances{reason="Missed"}', values: 0x4 1x34 0x5}
  alert_rule_test:
  - {eval_time: 33m, alertname: DrydockMaintenanceCannotRun}
  - eval_time: 36m
    alertname: DrydockMaintenanceCannotRun
    exp_alerts:
    - exp_labels: {severity: warning, reason: Missed}
      exp_annotations:
        summary: A NodeMaintenance cannot do its work, or has missed its time (Missed).
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockmaintenancecannotrun
  - {eval_time: 42m, alertname: DrydockMaintenanceCannotRun}
- name: DrydockPolicyCallbackUndelivered fires once it has lasted, and resolves
  interval: 1m
  input_series:
  - {series: 'drydock_undelivered_policy_callbacks{reason="HostNotAllowed"}', values: 0x4 3x19 0x5}
  - {series: 'drydock_undelivered_policy_callbacks{reason="Delivering"}', values: 1x30}
  alert_rule_test:
  - {eval_time: 18m, alertname: DrydockPolicyCallbackUndelivered}
  - eval_time: 21m
    alertname: DrydockPolicyCallbackUndelivered
    exp_alerts:
    - exp_labels: {severity: warning, reason: HostNotAllowed}
      exp_annotations:
        summary: A MaintenancePolicy's callback cannot be delivered (HostNotAllowed).
        runbook_url: https://github.com/capi-drydock/drydock/blob/main/docs/operations.md#drydockpolicycallbackundelivered
  - {eval_time: 27m, alertname: DrydockPolicyCallbackUndelivered}
- name: nothing fires in a busy fleet, where some check has always just failed and soaks take weeks
  interval: 1m
  input_series:
  - {series: 'drydock_managed_clusters', values: 200x120}
  - {series: 'drydock_rollouts{state="Running"}', values: 20x120}
  - {series: 'drydock_scheduled_maintenances', values: 3x120}
  - {series: 'drydock_checks{result="Failed"}', values: 2x120}
  - {series: 'drydock_oldest_check_failure_age_seconds{result="Failed"}', values: 25x120}
  - {series: 'drydock_blocked_maintenances{reason="Other"}', values: 1x120}
  - {series: 'drydock_held_clusters{reason="Soaking"}', values: 5x120}
  - {series: 'drydock_oldest_hold_age_seconds{reason="Soaking"}', values: 1200000+60x120}
  - {series: 'drydock_held_clusters{reason="StepRunning"}', values: 5x120}
  - {series: 'drydock_oldest_hold_age_seconds{reason="StepRunning"}', values: 1200000+60x120}
  - {series: 'drydock_held_clusters{reason="Checking"}', values: 5x120}
  - {series: 'drydock_oldest_hold_age_seconds{reason="Checking"}', values: 1200000+60x120}
  - {series: 'drydock_held_clusters{reason="CheckFailed"}', values: 5x120}
  - {series: 'drydock_oldest_hold_age_seconds{reason="CheckFailed"}', values: 1200000+60x120}
  - {series: 'drydock_held_clusters{reason="WaitingForWave"}', values: 5x120}
  - {series: 'drydock_oldest_hold_age_seconds{reason="WaitingForWave"}', values: 1200000+60x120}
  - {series: 'drydock_held_clusters{reason="MaxClusters"}', values: 5x120}
  - {series: 'drydock_oldest_hold_age_seconds{reason="MaxClusters"}', values: 1200000+60x120}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 110m, exp_samples: []}
