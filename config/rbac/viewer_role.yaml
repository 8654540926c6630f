# For people who look: kubectl drydock status, why and history, and kubectl get drydock.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drydock-viewer
rules:
- apiGroups: [drydock.dev]
  resources: [clustermaintenances, maintenancepolicies, nodedrains, nodemaintenances]
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machinedeployments, machinepools, machines, machinesets]
  verbs: [get, list, watch]
# drydock's leader Lease, from which the plugin tells that drydock has stopped.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [drydock]
  verbs: [list]
