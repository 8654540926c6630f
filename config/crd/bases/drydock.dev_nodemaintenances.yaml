---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  name: nodemaintenances.drydock.dev
spec:
  group: drydock.dev
  names:
    categories:
    - drydock
    kind: NodeMaintenance
    listKind: NodeMaintenanceList
    plural: nodemaintenances
    shortNames:
    - nmaint
    singular: nodemaintenance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.stage
      name: Stage
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.counts.selected
      name: Nodes
      type: integer
    - jsonPath: .status.counts.drained
      name: Drained
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Blocked")].status
      name: Blocked
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.reason
      name: Reason
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeMaintenance asks for nodes to be taken out of service.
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
            description: spec is the nodes and what to do with them.
            properties:
              callback:
                description: |-
                  callback is told when a node is drained or given up on, and when the whole request is drained
                  or cancelled.
                properties:
                  secretRef:
                    description: |-
                      secretRef is the Secret, in the same namespace, that requests are signed with. It must have the
                      label drydock.dev/callback-secret: "true".
                    properties:
                      name:
                        description: name is the Secret's name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: url is where requests are posted. Its host must be
                      one that drydock's flags allow.
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http or https URL without a user name or
                        password
                      rule: isURL(self) && self.matches('^https?://[^/?#@]+([/?].*)?$')
                required:
                - secretRef
                - url
                type: object
              clusterName:
                description: clusterName is the Cluster, in the same namespace, that
                  the nodes belong to.
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              count:
                description: 'count takes only this many of the nodes: those whose
                  drain hurts least.'
                format: int32
                maximum: 2000
                minimum: 1
                type: integer
              doneWhen:
                description: 'doneWhen is what ends a node''s maintenance: HandedBack,
                  the default, Rebooted or Replaced.'
                enum:
                - HandedBack
                - Rebooted
                - Replaced
                type: string
              drain:
                description: drain overrides the policies' drain options, field by
                  field.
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
                    description: gracePeriod is an upper limit on each pod's own termination
                      grace period.
                    maxLength: 40
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 90s, 30m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')
                  jobs:
                    description: 'jobs is what happens to running Job pods: Evict,
                      the default, or Wait for them to finish.'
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
              expectedDuration:
                description: |-
                  expectedDuration is how long the maintenance should be active. After that it is Overdue. To
                  end it at a time, set schedule.until.
                maxLength: 40
                minLength: 2
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 30m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')
              maxDraining:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  maxDraining is how many of the nodes may be in the middle of a drain. The policies' budgets
                  apply as well.
                pattern: ^(100|[1-9]?[0-9])%$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 0 to 100000, or a percentage from
                    0% to 100%
                  rule: type(self) == string || (self >= 0 && self <= 100000)
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  maxUnavailable is how many of the nodes may be out at once. The next one goes when one has been
                  handed back and is Ready.
                pattern: ^(100|[1-9]?[0-9])%$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 0 to 100000, or a percentage from
                    0% to 100%
                  rule: type(self) == string || (self >= 0 && self <= 100000)
              newNodes:
                default: Ignore
                description: newNodes is whether nodes that match nodeSelector only
                  later are ignored or included.
                enum:
                - Ignore
                - Include
                type: string
              nodeNames:
                description: nodeNames names the nodes.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  type: string
                maxItems: 2000
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              nodeSelector:
                description: nodeSelector selects the nodes by their labels.
                properties:
                  matchExpressions:
                    description: matchExpressions are requirements that an object's
                      labels must all meet.
                    items:
                      description: LabelRequirement relates a label to a set of values.
                      properties:
                        key:
                          description: key is the label's key.
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: operator is how the label relates to values.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: values are the values for In and NotIn.
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values; Exists and DoesNotExist
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: matchLabels are labels that an object must have.
                    maxProperties: 32
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: 'must not be empty; to select every node, use matchExpressions:
                    [{key: kubernetes.io/hostname, operator: Exists}]'
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0)
              reason:
                description: reason is shown wherever the maintenance holds something.
                maxLength: 1024
                type: string
              replacement:
                description: 'replacement is whether, under doneWhen: Replaced, the
                  new Machine comes First, the default, or After the drain.'
                enum:
                - First
                - After
                type: string
              schedule:
                description: schedule is when the maintenance runs. Without it, it
                  starts when it is applied.
                properties:
                  from:
                    description: from is when it starts, such as 2027-03-02T02:00:00+01:00.
                      Until then it is only announced, and holds nothing.
                    maxLength: 35
                    type: string
                    x-kubernetes-validations:
                    - message: must be a date and time with seconds and a zone, such
                        as '2027-03-02T02:00:00+01:00' or '2027-03-02T01:00:00Z'
                      rule: self.matches(r'^[1-9]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d)$')
                        && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29')
                        || self.matches(r'^(\d\d(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)'))
                  until:
                    description: until is when it ends. No node starts after that,
                      and the Ready ones are given back.
                    maxLength: 35
                    type: string
                    x-kubernetes-validations:
                    - message: must be a date and time with seconds and a zone, such
                        as '2027-03-02T02:00:00+01:00' or '2027-03-02T01:00:00Z'
                      rule: self.matches(r'^[1-9]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d)$')
                        && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29')
                        || self.matches(r'^(\d\d(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)'))
                  windows:
                    description: 'windows is whether nodes start only in the policies''
                      windows: Respect, or Ignore, the default.'
                    enum:
                    - Ignore
                    - Respect
                    type: string
                type: object
                x-kubernetes-validations:
                - message: until must be later than from
                  rule: '!has(self.from) || !has(self.until) || !self.from.matches(r''T\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$'')
                    || !self.until.matches(r''T\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$'')
                    || timestamp(self.until) > timestamp(self.from)'
              stage:
                default: Idle
                description: |-
                  stage is what is wanted now. Idle is a dry run. Cordon and Drain are active: they hold upgrades
                  and rollouts. Complete gives the nodes back. Any stage may follow any other.
                enum:
                - Idle
                - Cordon
                - Drain
                - Complete
                type: string
            required:
            - clusterName
            type: object
            x-kubernetes-validations:
            - message: set exactly one of nodeSelector and nodeNames
              rule: has(self.nodeSelector) != has(self.nodeNames)
            - fieldPath: .newNodes
              message: 'newNodes: Include needs a nodeSelector and no count'
              rule: self.newNodes != 'Include' || (has(self.nodeSelector) && !has(self.count))
            - fieldPath: .count
              message: count is above the number of nodeNames
              rule: '!has(self.count) || !has(self.nodeNames) || self.count <= size(self.nodeNames)'
            - message: 'clusterName, nodeSelector, nodeNames, count and newNodes cannot
                change while the maintenance is active: create another NodeMaintenance
                for more nodes, hand one back with the drydock.dev/done annotation
                on its NodeDrain, or set stage to Idle first'
              rule: '!(oldSelf.stage in [''Cordon'', ''Drain''] && self.stage in [''Cordon'',
                ''Drain'']) || (self.clusterName == oldSelf.clusterName && self.newNodes
                == oldSelf.newNodes && (has(self.count) ? has(oldSelf.count) && self.count
                == oldSelf.count : !has(oldSelf.count)) && (has(self.nodeNames) ?
                has(oldSelf.nodeNames) && self.nodeNames == oldSelf.nodeNames : !has(oldSelf.nodeNames))
                && (has(self.nodeSelector) ? has(oldSelf.nodeSelector) && self.nodeSelector
                == oldSelf.nodeSelector : !has(oldSelf.nodeSelector)))'
            - fieldPath: .replacement
              message: 'needs doneWhen: Replaced'
              rule: '!has(self.replacement) || (has(self.doneWhen) && self.doneWhen
                == ''Replaced'')'
            - fieldPath: .doneWhen
              message: 'cannot change while the stage is Cordon or Drain: set stage
                to Idle first'
              rule: '!(oldSelf.stage in [''Cordon'', ''Drain''] && self.stage in [''Cordon'',
                ''Drain'']) || (has(self.doneWhen) ? self.doneWhen : ''HandedBack'')
                == (has(oldSelf.doneWhen) ? oldSelf.doneWhen : ''HandedBack'')'
          status:
            description: status is how far it has come.
            properties:
              conditions:
                description: conditions are Drained, Blocked, Overdue, Planned, CallbackDelivered,
                  Paused and HooksRegistered.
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
              counts:
                description: counts are of all the nodes.
                properties:
                  cordoned:
                    description: cordoned are cordoned and not being drained.
                    format: int32
                    minimum: 0
                    type: integer
                  done:
                    description: done have been handed back.
                    format: int32
                    minimum: 0
                    type: integer
                  drained:
                    description: drained are empty and still out of service. After
                      the end, they are those of done that were drained.
                    format: int32
                    minimum: 0
                    type: integer
                  draining:
                    description: draining are in the middle of their drain.
                    format: int32
                    minimum: 0
                    type: integer
                  gaveUp:
                    description: gaveUp were given back when their drain timed out.
                    format: int32
                    minimum: 0
                    type: integer
                  missing:
                    description: missing do not exist in the cluster.
                    format: int32
                    minimum: 0
                    type: integer
                  pending:
                    description: pending wait for their turn.
                    format: int32
                    minimum: 0
                    type: integer
                  selected:
                    description: selected is all of them.
                    format: int32
                    minimum: 0
                    type: integer
                  skipped:
                    description: skipped were let go of without having been drained.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              endedAt:
                description: endedAt is when it ended. counts and nodes then keep
                  its result.
                format: date-time
                type: string
              nodes:
                description: |-
                  nodes are at most 100 of the nodes: the blocked ones first, or in a dry run the order in which
                  they would go.
                items:
                  description: MaintenanceNode is one node of a NodeMaintenance.
                  properties:
                    blockers:
                      description: blockers are the first of the things that keep
                        the node from emptying, or in a dry run would.
                      items:
                        description: Blocker is one thing that keeps a node from emptying.
                        properties:
                          budget:
                            description: |-
                              budget is the PodDisruptionBudget that keeps the pod. Of several, it is the first. It is unset where
                              the budget is a known operator's.
                            properties:
                              minAvailable:
                                description: minAvailable is the budget's, if that
                                  is a number and no percentage.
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
                            description: cause is the kind of blocker. Later releases
                              may add causes.
                            maxLength: 64
                            minLength: 1
                            type: string
                          deadline:
                            description: deadline is when it clears by itself, where
                              that is known.
                            format: date-time
                            type: string
                          message:
                            description: message says what is wrong, and names the
                              objects.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          pod:
                            description: pod is the pod, as namespace/name. It is
                              unset where the cause concerns the whole node.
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
                            description: waitUntil is set while an operator has time
                              to move the pod. Until then the pod does not make the
                              drain Blocked.
                            format: date-time
                            type: string
                        required:
                        - cause
                        - message
                        type: object
                      maxItems: 5
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      description: message says what the node waits for.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    name:
                      description: name is the node's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    phase:
                      description: phase is the node's state in this maintenance.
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
                    plan:
                      description: plan is what a drain would do. A dry run has it,
                        and a maintenance that has not started.
                      properties:
                        blocked:
                          description: blocked would keep the node from emptying.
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
                        doNotDisrupt:
                          description: doNotDisrupt would have the node passed over
                            for up to maxDelay.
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
                        evicted:
                          description: evicted would be evicted.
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
                        leftToOperator:
                          description: leftToOperator cannot be evicted as things
                            stand, and have an operator that is expected to move them.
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
                        losesData:
                          description: losesData have emptyDir data on disk that would
                            go with them.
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
                        onlyReplica:
                          description: onlyReplica have no other replica, or no controller
                            that would start them again.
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
                        step:
                          description: step is the step in which the budgets would
                            let it go, from 1. It is unset if they never would.
                          format: int32
                          minimum: 1
                          type: integer
                        unschedulable:
                          description: unschedulable would fit on no other node.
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
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                minimum: 1
                type: integer
              phase:
                description: phase is for display. Programs read conditions.
                enum:
                - Idle
                - Scheduled
                - Pending
                - Cordoned
                - Draining
                - Drained
                - Done
                - GaveUp
                - Returning
                - Complete
                type: string
              plan:
                description: plan is when and how the drain would go. A dry run has
                  it, and a maintenance that is Scheduled.
                properties:
                  holds:
                    description: holds are what would keep the first node from starting
                      now.
                    items:
                      description: Hold is one cause for which upgrades and rollouts
                        are held, or one Machine is.
                      properties:
                        check:
                          description: check is the name of the policy's check that
                            holds.
                          maxLength: 63
                          minLength: 1
                          type: string
                        clusters:
                          description: |-
                            clusters are up to ten clusters that this one waits for: those of an earlier wave, or those that take
                            the slots under maxClusters. Clusters of other namespaces are never named.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                        machine:
                          description: |-
                            machine is set where the hold keeps only this Machine, because its node is out for the maintenance.
                            The Cluster's override does not lift such a hold.
                          maxLength: 253
                          minLength: 1
                          type: string
                        message:
                          description: message says what holds.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        name:
                          description: name is the name of the maintenance or policy
                            that holds.
                          maxLength: 317
                          minLength: 1
                          type: string
                        reason:
                          description: reason is one of the reasons of RolloutHeld.
                          maxLength: 64
                          minLength: 1
                          type: string
                        source:
                          description: source is the API of the maintenance that holds,
                            as resource.group.
                          maxLength: 317
                          minLength: 1
                          type: string
                        stalls:
                          description: |-
                            stalls is the group, as kind and name, that can neither replace machine nor finish its rollout
                            while machine is held.
                          maxLength: 317
                          minLength: 1
                          type: string
                        until:
                          description: until is when the hold ends by itself, where
                            that is known.
                          format: date-time
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  startsAt:
                    description: startsAt is when it would start by itself, if that
                      is later than now and known.
                    format: date-time
                    type: string
                  steps:
                    description: steps is in how many steps the nodes would go.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              startedAt:
                description: startedAt is when the maintenance became active.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.clusterName
    - jsonPath: .spec.stage
    served: true
    storage: true
    subresources:
      status: {}
