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
  resources: [clusters, machinedeployments, machinepools, machines, machinesets]
  verbs: [get, list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [drydock]
  verbs: [list]
# The Events of hold, release and override.
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# plan, drain, replace, complete and cancel.
- apiGroups: [drydock.dev]
  resources: [nodemaintenances]
  verbs: [create, update, patch, delete]
# The verb drydock-annotate grants nothing. It makes the admission policy drydock-operator confine a patch to
# the annotations of done and force,
- apiGroups: [drydock.dev]
  resources: [nodedrains]
  verbs: [patch, drydock-annotate]
# and to those of hold, release and override.
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machines]
  verbs: [patch, drydock-annotate]
