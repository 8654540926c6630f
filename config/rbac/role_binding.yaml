apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drydock
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: drydock
subjects:
- kind: ServiceAccount
  name: drydock
  namespace: drydock-system
