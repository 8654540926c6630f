# Health checks for Flux 2.5 and later: copy healthCheckExprs into the Kustomization that applies drydock's kinds.
# Flux itself waits until status.observedGeneration has caught up.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: maintenance
  namespace: flux-system
spec:
  interval: 10m
  path: ./maintenance
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  wait: true
  timeout: 1h
  healthCheckExprs:
  - apiVersion: drydock.dev/v1alpha1
    kind: NodeMaintenance
    inProgress: >-
      status.conditions.exists(c, c.type == 'Paused' && c.status == 'True')
    failed: >-
      status.conditions.exists(c, c.type == 'Drained' && c.status != 'True' && !(c.reason in ['Scheduled', 'Done'])) &&
      status.conditions.exists(c, c.type == 'Blocked' && c.status == 'True' || c.type == 'Drained' && c.reason == 'GaveUp')
    current: >-
      status.conditions.exists(c, c.type == 'Drained' && (c.reason in ['Scheduled', 'Done'] || (
        spec.stage == 'Drain' ? c.status == 'True' :
        spec.stage == 'Cordon' ? c.reason in ['Cordoned', 'Drained'] :
        c.reason == spec.stage)))
  - apiVersion: drydock.dev/v1alpha1
    kind: MaintenancePolicy
    failed: status.conditions.exists(c, c.type == 'Valid' && c.status == 'False')
    current: status.conditions.exists(c, c.type == 'Valid' && c.status == 'True')
