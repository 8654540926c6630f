# RBAC cannot confine a patch to annotations, so this does that for the role drydock-operator. It applies to
# whoever has that role's verb drydock-annotate on an object and may not update it, and to nobody else.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: drydock-operator
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [cluster.x-k8s.io]
      apiVersions: ["*"]
      resources: [clusters, machines]
      operations: [UPDATE]
    - apiGroups: [drydock.dev]
      apiVersions: ["*"]
      resources: [nodedrains]
      operations: [UPDATE]
  matchConditions:
  - name: is-only-an-operator
    expression: >-
      authorizer.requestResource.check('drydock-annotate').allowed() &&
      !authorizer.requestResource.check('update').allowed()
  variables:
  - name: allowed
    expression: >-
      {'clusters': ['drydock.dev/hold', 'drydock.dev/skip-hold-until', 'drydock.dev/check'],
      'machines': ['drydock.dev/skip-hold-until'],
      'nodedrains': ['drydock.dev/done', 'drydock.dev/force-pods']}[request.resource.resource]
  - name: before
    expression: oldObject.metadata.?annotations.orValue({})
  - name: after
    expression: object.metadata.?annotations.orValue({})
  validations:
  - expression: >-
      object.?spec == oldObject.?spec &&
      object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
      variables.before.all(k, k in variables.allowed || k in variables.after) &&
      variables.after.all(k, k in variables.allowed || k in variables.before && variables.before[k] == variables.after[k])
    messageExpression: >-
      'the role drydock-operator may change only these annotations: ' + variables.allowed.join(', ') +
      '. Any other change needs the right to update ' + request.resource.resource
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drydock-operator
spec:
  policyName: drydock-operator
  validationActions: [Deny]
