apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: drydock-leader-election
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
# Leader election reports through the core Events API.
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
# The leader says here whether any Cluster is managed.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [drydock-in-use]
  verbs: [create, patch]
