apiVersion: v1
kind: Namespace
metadata:
  name: zone-scaler
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: zone-scaler
  namespace: zone-scaler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zone-scaler
rules:
- apiGroups: [drydock.dev]
  resources: [clustermaintenances]
  verbs: [list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments]
  verbs: [list, watch, patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments/scale]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zone-scaler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: zone-scaler
subjects:
- kind: ServiceAccount
  name: zone-scaler
  namespace: zone-scaler
