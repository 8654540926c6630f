# drydock says in the ConfigMap drydock-in-use whether it manages a Cluster. helm uninstall deletes that
# ConfigMap before anything else, and stops if this refuses.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: drydock-uninstall
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [configmaps]
      resourceNames: [drydock-in-use]
      operations: [DELETE]
  validations:
  # A namespace that is being deleted is past saving, and must not hang.
  - expression: size(oldObject.?data.orValue({})) == 0 || has(namespaceObject.metadata.deletionTimestamp)
    messageExpression: >-
      'drydock still manages Clusters, and without it their Machines could never be deleted. Run this first:' +
      ' kubectl drydock uninstall --dry-run' +
      ' && kubectl -n ' + request.namespace + ' scale deployment/drydock --replicas=0' +
      ' && kubectl -n ' + request.namespace + ' wait --for=delete pod -l app.kubernetes.io/name=drydock' +
      ' && kubectl drydock uninstall'
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drydock-uninstall
spec:
  policyName: drydock-uninstall
  validationActions: [Deny]
