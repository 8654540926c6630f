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
