# Idle is a dry run: read its status, then set stage to Drain, and to Complete when the work is done.
apiVersion: drydock.dev/v1alpha1
kind: NodeMaintenance
metadata:
  name: rewire-1c
spec:
  clusterName: prod
  nodeSelector:
    matchLabels: {topology.kubernetes.io/zone: antarctica-1c}
  stage: Idle
  reason: new top-of-rack switches
  expectedDuration: 4h
---
# Two nodes are out at a time. The next goes when one has been handed back and is Ready.
apiVersion: drydock.dev/v1alpha1
kind: NodeMaintenance
metadata:
  name: firmware
spec:
  clusterName: prod
  nodeSelector:
    matchLabels: {pool: workers}
  stage: Idle
  reason: firmware update
  maxUnavailable: 2
  drain: {timeout: 20m, onTimeout: GiveUp}
