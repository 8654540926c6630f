apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: drydock-leader-election
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: drydock-leader-election
subjects:
- kind: ServiceAccount
  name: drydock
  namespace: drydock-system
