---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
  name: nodedrains.drydock.dev
spec:
  group: drydock.dev
  names:
    categories:
    - drydock
    kind: NodeDrain
    listKind: NodeDrainList
    plural: nodedrains
    shortNames:
    - ndrain
    singular: nodedrain
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.nodeName
      name: Node
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.pods.remaining
      name: Pods
      type: integer
    - jsonPath: .status.waitingFor.reason
      name: Waiting for
      type: string
    - jsonPath: .status.blockers[0].cause
      name: Blocker
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NodeDrain is one node's drain, however many ask for it. drydock writes its spec and status; people
          only annotate it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is who wants the node, and what they have been granted.
            properties:
              action:
                description: action is the most that any request has been granted.
                enum:
                - Wait
                - Cordon
                - Drain
                type: string
              clusterName:
                description: clusterName is the node's Cluster.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: cannot change
                  rule: self == oldSelf
              nodeName:
                description: nodeName is the node.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: cannot change
                  rule: self == oldSelf
              requests:
                description: requests are the NodeMaintenances and the deleting Machine
                  that want the node.
                items:
                  description: DrainRequest is one object's request for a node.
                  properties:
                    action:
                      description: action is what it has been granted.
                      enum:
                      - Wait
                      - Cordon
                      - Drain
                      type: string
                    drain:
                      description: drain is its options, with the policies' filled
                        in.
                      properties:
                        barePods:
                          description: |-
                            barePods is what happens to running pods without a controller: Block or Evict. The default is
                            Block for a NodeMaintenance, and Evict for a deleting Machine. A pod with the annotation
                            cluster-autoscaler.kubernetes.io/safe-to-evict: "true" never blocks.
                          enum:
                          - Evict
                          - Block
                          type: string
                        emptyDirData:
                          description: |-
                            emptyDirData is what happens to running pods with an emptyDir volume on disk: Block or Evict,
                            with the same defaults and the same exception as barePods.
                          enum:
                          - Evict
                          - Block
                          type: string
                        gracePeriod:
                          description: gracePeriod is an upper limit on each pod's
                            own termination grace period.
                          maxLength: 40
                          minLength: 2
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 90s, 30m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')
                        jobs:
                          description: 'jobs is what happens to running Job pods:
                            Evict, the default, or Wait for them to finish.'
                          enum:
                          - Evict
                          - Wait
                          type: string
                        loadBalancerDelay:
                          description: |-
                            loadBalancerDelay is how long before the first eviction the node leaves external load balancers.
                            By default it is not taken out of them.
                          maxLength: 40
                          minLength: 2
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 90s, 30m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')
                        maxDelay:
                          description: |-
                            maxDelay is how long after its drain was asked for a node is passed over, while one of its pods has the
                            annotation drydock.dev/do-not-disrupt. Without it the annotation does nothing.
                          maxLength: 40
                          minLength: 2
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 90s, 30m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')
                        onTimeout:
                          description: |-
                            onTimeout is what happens after timeout. Wait, the default, reports it and goes on trying. GiveUp
                            gives the node back; for a deleting Machine it means Wait. Force deletes pods past their
                            PodDisruptionBudgets.
                          enum:
                          - Wait
                          - GiveUp
                          - Force
                          type: string
                        singleReplicas:
                          description: |-
                            singleReplicas is what happens to a Deployment's only pod: Evict, the default, or Surge, which
                            has a replacement Ready first.
                          enum:
                          - Evict
                          - Surge
                          type: string
                        timeout:
                          description: |-
                            timeout is counted from when the node's drain starts, not while it queues. By default, and at
                            0s, there is none.
                          maxLength: 40
                          minLength: 2
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 90s, 30m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')
                      type: object
                    exemption:
                      description: exemption is why it was granted Drain without a
                        slot in the budgets.
                      enum:
                      - Unhealthy
                      - Empty
                      type: string
                    hook:
                      description: hook is the hook at which a Machine waits. When
                        it changes, the node is checked once more.
                      enum:
                      - PreDrain
                      - PreTerminate
                      type: string
                    kind:
                      description: kind is the kind of the object that asks.
                      enum:
                      - NodeMaintenance
                      - Machine
                      type: string
                    name:
                      description: name is its name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    queuedAt:
                      description: queuedAt is its place in the queue. A Machine at
                        pre-terminate queues anew after a restart or an outage.
                      format: date-time
                      type: string
                    replacingSince:
                      description: |-
                        replacingSince is when its turn came under replacement: First. The node's Machine is then deleted, and
                        Drain is granted once the new one is Available.
                      format: date-time
                      type: string
                    startedAt:
                      description: startedAt is when it was granted Drain. The timeout
                        of its first attempt is counted from then.
                      format: date-time
                      type: string
                  required:
                  - action
                  - kind
                  - name
                  - queuedAt
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - kind
                - name
                x-kubernetes-list-type: map
              returningSince:
                description: returningSince is when the node, having been out of service,
                  was given back.
                format: date-time
                type: string
            required:
            - action
            - clusterName
            - nodeName
            type: object
          status:
            description: status is how far the drain has come.
            properties:
              blockers:
                description: blockers are the first 20 things that keep the node from
                  emptying.
                items:
                  description: Blocker is one thing that keeps a node from emptying.
                  properties:
                    budget:
                      description: |-
                        budget is the PodDisruptionBudget that keeps the pod. Of several, it is the first. It is unset where
                        the budget is a known operator's.
                      properties:
                        minAvailable:
                          description: minAvailable is the budget's, if that is a
                            number and no percentage.
                          format: int32
                          minimum: 1
                          type: integer
                        name:
                          description: name is the budget's, in the pod's namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                        pods:
                          description: pods is how many pods the budget expects.
                          format: int32
                          minimum: 1
                          type: integer
                        workload:
                          description: workload is the pod's Deployment or StatefulSet,
                            as in deployment/web.
                          maxLength: 265
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    cause:
                      description: cause is the kind of blocker. Later releases may
                        add causes.
                      maxLength: 64
                      minLength: 1
                      type: string
                    deadline:
                      description: deadline is when it clears by itself, where that
                        is known.
                      format: date-time
                      type: string
                    message:
                      description: message says what is wrong, and names the objects.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    pod:
                      description: pod is the pod, as namespace/name. It is unset
                        where the cause concerns the whole node.
                      maxLength: 317
                      minLength: 1
                      type: string
                    remedy:
                      description: remedy says what would clear it.
                      maxLength: 512
                      minLength: 1
                      type: string
                    surgeable:
                      description: 'surgeable is whether the drain option singleReplicas:
                        Surge would clear it.'
                      type: boolean
                    waitUntil:
                      description: waitUntil is set while an operator has time to
                        move the pod. Until then the pod does not make the drain Blocked.
                      format: date-time
                      type: string
                  required:
                  - cause
                  - message
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: conditions are Drained and Blocked.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              doNotDisrupt:
                description: doNotDisrupt are the pods that ask for the node to be
                  passed over. It is set while a request with maxDelay waits.
                properties:
                  count:
                    description: count is how many there are.
                    format: int32
                    minimum: 0
                    type: integer
                  pods:
                    description: pods are the first ten, as namespace/name.
                    items:
                      maxLength: 317
                      type: string
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              evictions:
                description: evictions is how many pods have been evicted since the
                  NodeDrain was made.
                format: int32
                minimum: 0
                type: integer
              forcedPods:
                description: forcedPods have been deleted past their PodDisruptionBudgets
                  since then.
                properties:
                  count:
                    description: count is how many there are.
                    format: int32
                    minimum: 0
                    type: integer
                  pods:
                    description: pods are the first ten, as namespace/name.
                    items:
                      maxLength: 317
                      type: string
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                minimum: 1
                type: integer
              phase:
                description: phase is Pending, Cordoned, Draining, Drained or Returning.
                enum:
                - Planned
                - Pending
                - Cordoned
                - Draining
                - Drained
                - Returning
                - Done
                - Skipped
                - GaveUp
                - Missing
                type: string
              pods:
                description: pods counts the node's pods. It is unset while they are
                  not watched.
                properties:
                  blocked:
                    description: blocked are those of remaining that have a blocker.
                    format: int32
                    minimum: 0
                    type: integer
                  remaining:
                    description: remaining must still leave or finish.
                    format: int32
                    minimum: 0
                    type: integer
                  skipped:
                    description: skipped stay on the node, such as DaemonSet and mirror
                      pods.
                    format: int32
                    minimum: 0
                    type: integer
                  terminating:
                    description: terminating are those of remaining that are shutting
                      down.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              waitingFor:
                description: waitingFor is why the node's turn has not come, or why
                  it is not back yet.
                properties:
                  message:
                    description: message names the rule.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  reason:
                    description: reason is the rule that it waits for, such as MaxDraining,
                      MaxUnavailable, ControlPlane or Freeze.
                    maxLength: 64
                    minLength: 1
                    type: string
                  slotHolders:
                    description: |-
                      slotHolders are up to ten of the nodes that take the slots under that rule. Only the nodes at
                      the front of the queue list them, so that a long queue is not rewritten at every step.
                    items:
                      maxLength: 317
                      type: string
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - reason
                type: object
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.clusterName
    - jsonPath: .spec.nodeName
    served: true
    storage: true
    subresources:
      status: {}
