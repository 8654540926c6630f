image:
  repository: ghcr.io/capi-drydock/drydock
  # The chart's appVersion by default.
  tag: ""

replicas: 2

# The namespace whose MaintenancePolicies may select Clusters in other namespaces. None by default.
fleetNamespace: ""

# Further flags, such as --callback-allowed-hosts=ops.example.
extraArgs: []

# Replaces the container's resources.
resources: {}

# Each field replaces that of the pod's spec: tolerations, nodeSelector, priorityClassName, imagePullSecrets...
podSpec: {}

extensionConfig:
  create: true
  # Replaces the selector of the namespaces for which Cluster API calls drydock. By default they are all
  # but those with the label drydock.dev/enabled=false. No ClusterClass upgrade is held in the others.
  namespaceSelector: null

certManager:
  # Without it, provide the Secret drydock-serving-cert, with tls.crt, tls.key and ca.crt.
  enabled: true
