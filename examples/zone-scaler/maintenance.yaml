apiVersion: drydock.dev/v1alpha1
kind: NodeMaintenance
metadata:
  name: rewire-zone-c
spec:
  clusterName: prod
  nodeSelector:
    matchLabels: {topology.kubernetes.io/zone: c}
  stage: Drain
  reason: new top-of-rack switches
