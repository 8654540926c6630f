# For people and scripts that take nodes out of service: every kubectl drydock command but uninstall.
# It reads no Secret and writes no MaintenancePolicy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drydock-operator
rules:
- apiGroups: [drydock.dev]
  resources: [clustermaintenances, maintenancepolicies, nodedrains, nodemaintenances]
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machinepools, machines]
  verbs: [get, list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [drydock]
  verbs: [list]
# plan, drain and cancel.
- apiGroups: [drydock.dev]
  resources: [nodemaintenances]
  verbs: [create, update, patch, delete]
# done and force.
- apiGroups: [drydock.dev]
  resources: [nodedrains]
  verbs: [patch]
# hold, release and override. RBAC cannot confine this to annotations: it also allows changing the spec.
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machines]
  verbs: [patch]
