# Destroy and replace each Machine of a pool. The new one is Available before the old one is drained.
apiVersion: drydock.dev/v1alpha1
kind: NodeMaintenance
metadata:
  name: renew-pool
spec:
  clusterName: prod
  stage: Idle # A dry run. Read its status, then change this to Drain.
  nodeSelector:
    matchLabels: {pool: db}
  doneWhen: Replaced
  replacement: First
  reason: new hardware
