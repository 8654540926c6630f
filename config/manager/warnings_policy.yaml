# Warns at kubectl apply of a MaintenancePolicy that does less than it seems to. It refuses nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: drydock-warnings
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups: [drydock.dev]
      apiVersions: [v1alpha1]
      resources: [maintenancepolicies]
      operations: [CREATE, UPDATE]
  variables:
  # CEL has no clock, but the API server stamps the object with the time of this write.
  - name: stamps
    expression: >-
      [string(object.metadata.creationTimestamp)] +
      object.metadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, string(m.time))
  # A local date is over in every zone 36 hours after it began in UTC.
  - name: over
    expression: >-
      object.spec.?freezes.orValue([]).filter(f, variables.stamps.exists(now, timestamp(now) >= (has(f.timeZone) ?
      timestamp(f.until.substring(0, 10) + 'T00:00:00Z') + duration('36h') : timestamp(f.until))))
  validations:
  - expression: size(variables.over) == 0
    messageExpression: >-
      'the freeze until ' + string(variables.over[0].until) + ' is over, and holds nothing; correct the dates, or remove it'
  # A policy cannot list Clusters, so this rests on what drydock has found for the same selectors.
  - expression: >-
      oldObject == null || oldObject.?status.?observedGeneration.orValue(0) != oldObject.metadata.generation ||
      oldObject.status.?clusterCount.orValue(0) > 0 || object.spec.clusterSelector != oldObject.spec.clusterSelector ||
      object.spec.?namespaceSelector != oldObject.spec.?namespaceSelector
    message: "the policy selects no Cluster, so it holds nothing; compare its namespace and selectors with: kubectl get clusters -A --show-labels"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drydock-warnings
spec:
  policyName: drydock-warnings
  validationActions: [Warn]
