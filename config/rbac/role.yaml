---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drydock
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters/status
  - machinedeployments/status
  - machinepools/status
  - machines/status
  - machinesets/scale
  - machinesets/status
  verbs:
  - patch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machinedeployments
  - machinepools
  - machinesets
  verbs:
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machinedrainrules
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - controlplane.cluster.x-k8s.io
  resources:
  - '*'
  verbs:
  - list
  - watch
- apiGroups:
  - drydock.dev
  resources:
  - clustermaintenances
  - nodedrains
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - drydock.dev
  resources:
  - clustermaintenances/status
  - maintenancepolicies/status
  - nodemaintenances/status
  verbs:
  - update
- apiGroups:
  - drydock.dev
  resources:
  - maintenancepolicies
  verbs:
  - list
  - watch
- apiGroups:
  - drydock.dev
  resources:
  - nodedrains/status
  verbs:
  - patch
- apiGroups:
  - drydock.dev
  resources:
  - nodemaintenances
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - azureasomanagedcontrolplanes
  - azuremanagedcontrolplanes
  - gcpmanagedcontrolplanes
  verbs:
  - list
  - watch
- apiGroups:
  - runtime.cluster.x-k8s.io
  resources:
  - extensionconfigs
  verbs:
  - list
  - watch
- apiGroups:
  - runtime.cluster.x-k8s.io
  resourceNames:
  - drydock
  resources:
  - extensionconfigs
  verbs:
  - patch
