# One node is out at a time. The next goes after: kubectl drydock done NODE
apiVersion: drydock.dev/v1alpha1
kind: NodeMaintenance
metadata:
  name: firmware
spec:
  clusterName: prod
  stage: Idle # A dry run. Read its status, then change this to Drain.
  nodeSelector:
    matchLabels: {pool: db}
  maxUnavailable: 1
  drain: {timeout: 20m, onTimeout: GiveUp}
  reason: firmware update
