# Empty a whole zone, two nodes at a time. Set the stage to Complete when the work is done.
apiVersion: drydock.dev/v1alpha1
kind: NodeMaintenance
metadata:
  name: rewire
spec:
  clusterName: prod
  stage: Idle # A dry run. Read its status, then change this to Drain.
  nodeSelector:
    matchLabels: {topology.kubernetes.io/zone: zone-a}
  maxDraining: 2
  expectedDuration: 4h
  reason: new top-of-rack switches
