# In the policies' windows, drain one node, wait until you have rebooted it, and go on to the next.
apiVersion: drydock.dev/v1alpha1
kind: NodeMaintenance
metadata:
  name: kernel-update
spec:
  clusterName: prod
  stage: Idle # A dry run. Read its status, then change this to Drain.
  nodeSelector:
    matchLabels: {pool: db}
  maxUnavailable: 1
  doneWhen: Rebooted
  schedule: {windows: Respect}
  reason: kernel update
