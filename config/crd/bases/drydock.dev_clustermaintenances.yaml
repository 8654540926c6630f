---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
  name: clustermaintenances.drydock.dev
spec:
  group: drydock.dev
  names:
    categories:
    - drydock
    kind: ClusterMaintenance
    listKind: ClusterMaintenanceList
    plural: clustermaintenances
    shortNames:
    - cmaint
    singular: clustermaintenance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Observed")].status
      name: Observed
      type: string
    - jsonPath: .status.conditions[?(@.type=="UnderMaintenance")].status
      name: Maintenance
      type: string
    - jsonPath: .status.conditions[?(@.type=="RolloutHeld")].status
      name: Held
      type: string
    - jsonPath: .status.conditions[?(@.type=="RolloutHeld")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="RolloutHeld")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterMaintenance is what is going on in one managed cluster. drydock writes it, under the
          Cluster's name.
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
          status:
            description: status is all that a ClusterMaintenance has.
            properties:
              active:
                description: |-
                  active are the active maintenances: up to 100 of drydock's and 100 of other tools'. A source that
                  cannot be read is listed without a name, with the cause as its reason.
                items:
                  description: ActiveMaintenance is one active maintenance, whoever
                    started it.
                  properties:
                    name:
                      description: name is its name; namespace/name for another tool's
                        namespaced object.
                      maxLength: 317
                      minLength: 1
                      type: string
                    nodes:
                      description: nodes is how many nodes it wants.
                      format: int32
                      minimum: 0
                      type: integer
                    reason:
                      description: reason is the reason that it gives.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    source:
                      description: source is its API, as resource.group.
                      maxLength: 317
                      minLength: 1
                      type: string
                  required:
                  - source
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
              checkedFor:
                description: checkedFor is the value of the Cluster's annotation drydock.dev/check
                  for which checks have all been evaluated.
                maxLength: 64
                minLength: 1
                type: string
              checks:
                description: checks are the latest results of the policies' checks.
                  They are renewed only while something waits for them.
                items:
                  description: CheckStatus is the latest result of a check.
                  properties:
                    message:
                      description: message names the objects or series that fail,
                        or why there is no result. It quotes no field of an object.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    name:
                      description: name is the check's name.
                      maxLength: 63
                      minLength: 1
                      type: string
                    policy:
                      description: policy is the policy that has the check, named
                        as in policies.
                      maxLength: 317
                      minLength: 1
                      type: string
                    result:
                      description: result is Passed, Failed or Unknown.
                      enum:
                      - Passed
                      - Failed
                      - Unknown
                      type: string
                    since:
                      description: since is since when it has had that result.
                      format: date-time
                      type: string
                  required:
                  - name
                  - policy
                  - result
                  - since
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              clearance:
                description: |-
                  clearance is set while checks and waves let the pending step of an upgrade begin. A cluster whose policies
                  have any is held at the upgrade hooks without it.
                properties:
                  controlPlaneVersion:
                    description: controlPlaneVersion is the version that the control
                      plane has before the step.
                    maxLength: 256
                    minLength: 1
                    type: string
                  rules:
                    description: rules is a hash of the checks and waves that have
                      been consulted.
                    maxLength: 64
                    minLength: 1
                    type: string
                  version:
                    description: version is the version that the Cluster asks for.
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - rules
                - version
                type: object
              conditions:
                description: conditions are Observed, UnderMaintenance, RolloutHeld,
                  RolloutWaiting and ScaleBlocked.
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
              groups:
                description: groups are the control plane, and each MachineDeployment,
                  MachineSet with replicas and MachinePool.
                items:
                  description: Group counts the machines of a control plane, MachineDeployment,
                    MachineSet or MachinePool.
                  properties:
                    drained:
                      description: drained are those of underMaintenance that are
                        empty.
                      format: int32
                      minimum: 0
                      type: integer
                    kind:
                      description: kind is the group's kind.
                      maxLength: 63
                      minLength: 1
                      type: string
                    message:
                      description: message says what drydock cannot see or cannot
                        hold in this group, and why.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    name:
                      description: name is its name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    planned:
                      description: planned are named by a maintenance that is not
                        active yet, and by no active one.
                      format: int32
                      minimum: 0
                      type: integer
                    protection:
                      description: protection is how much of the group's machine removal
                        drydock controls.
                      enum:
                      - Full
                      - UpgradeOnly
                      type: string
                    replicas:
                      description: replicas is how many machines it should have.
                      format: int32
                      minimum: 0
                      type: integer
                    underMaintenance:
                      description: underMaintenance are wanted by an active maintenance,
                        or are returning from one.
                      format: int32
                      minimum: 0
                      type: integer
                    waiting:
                      description: |-
                        waiting are what a rollout waits for: deleting Machines that are held or queued, and new ones that
                        lack their node or its network.
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 2000
                type: array
                x-kubernetes-list-map-keys:
                - kind
                - name
                x-kubernetes-list-type: map
              history:
                description: history is the last 20 rollouts and maintenances, the
                  oldest first.
                items:
                  description: HistoryEntry is one rollout or NodeMaintenance.
                  properties:
                    draining:
                      description: draining are the drains that are not in the totals
                        yet.
                      items:
                        description: DrainTally is a running drain, and what its NodeDrain
                          had counted before it.
                        properties:
                          evictions:
                            description: evictions is its count of evictions.
                            format: int32
                            minimum: 0
                            type: integer
                          forced:
                            description: forced is its count of forced pods.
                            format: int32
                            minimum: 0
                            type: integer
                          node:
                            description: node is the node.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - node
                        type: object
                      maxItems: 500
                      type: array
                      x-kubernetes-list-type: atomic
                    endedAt:
                      description: endedAt is when it ended. It is unset until then.
                      format: date-time
                      type: string
                    evictions:
                      description: evictions is how many pods were evicted.
                      format: int32
                      minimum: 0
                      type: integer
                    forcedPods:
                      description: forcedPods were deleted past their PodDisruptionBudgets.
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
                    fromVersion:
                      description: fromVersion is the version before a rollout.
                      maxLength: 256
                      minLength: 1
                      type: string
                    holds:
                      description: holds are the ten longest waits that it had.
                      items:
                        description: HistoryHold is something that a rollout or maintenance
                          had to wait for.
                        properties:
                          from:
                            description: from is when it began.
                            format: date-time
                            type: string
                          message:
                            description: message is what the hold said when it began.
                            maxLength: 256
                            minLength: 1
                            type: string
                          reason:
                            description: reason is one of the reasons of RolloutHeld.
                            maxLength: 64
                            minLength: 1
                            type: string
                          until:
                            description: until is when it ended. It is unset until
                              then.
                            format: date-time
                            type: string
                        required:
                        - from
                        - message
                        - reason
                        type: object
                      maxItems: 10
                      type: array
                      x-kubernetes-list-type: atomic
                    kind:
                      description: kind is Rollout or Maintenance.
                      enum:
                      - Rollout
                      - Maintenance
                      type: string
                    name:
                      description: name is the NodeMaintenance's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    nodeCount:
                      description: nodeCount is how many nodes were drained for it,
                        wholly or in part.
                      format: int32
                      minimum: 0
                      type: integer
                    nodes:
                      description: nodes are the first 50 of them.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 50
                      type: array
                      x-kubernetes-list-type: atomic
                    overrides:
                      description: overrides are the first ten objects that had drydock.dev/skip-hold-until
                        in force meanwhile, as kind and name.
                      items:
                        maxLength: 317
                        type: string
                      maxItems: 10
                      type: array
                      x-kubernetes-list-type: atomic
                    reason:
                      description: reason is the NodeMaintenance's reason.
                      maxLength: 256
                      minLength: 1
                      type: string
                    startedAt:
                      description: startedAt is when it began.
                      format: date-time
                      type: string
                    toVersion:
                      description: toVersion is the version after it.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - startedAt
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              holds:
                description: holds are the causes of RolloutHeld, up to 100, and after
                  them those that keep one deleted Machine.
                items:
                  description: Hold is one cause for which upgrades and rollouts are
                    held, or one Machine is.
                  properties:
                    check:
                      description: check is the name of the policy's check that holds.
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
                      description: name is the name of the maintenance or policy that
                        holds.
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
                      description: until is when the hold ends by itself, where that
                        is known.
                      format: date-time
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
              nextOpening:
                description: |-
                  nextOpening is when the policies' windows and freezes next let rollouts go on. It is unset while
                  they do.
                format: date-time
                type: string
              observedBy:
                description: observedBy is the leader's term in which this status
                  was last confirmed.
                maxLength: 317
                minLength: 1
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                minimum: 1
                type: integer
              policies:
                description: |-
                  policies are the first 100 policies that apply. The ClusterClass variable is listed as
                  "variable:drydock", and a policy of the fleet's namespace as namespace/name.
                items:
                  maxLength: 317
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              rollout:
                description: rollout is the upgrade or rollout that is pending or
                  running.
                properties:
                  estimatedEnd:
                    description: estimatedEnd is when it ends at its pace so far.
                      It is unset before the first machine is replaced, and while
                      it is held.
                    format: date-time
                    type: string
                  fromVersion:
                    description: fromVersion is the lowest version in the cluster
                      when the rollout became pending.
                    maxLength: 256
                    minLength: 1
                    type: string
                  holds:
                    description: holds are what it has had to wait for while pending.
                      They move to its entry in the history when it begins.
                    items:
                      description: HistoryHold is something that a rollout or maintenance
                        had to wait for.
                      properties:
                        from:
                          description: from is when it began.
                          format: date-time
                          type: string
                        message:
                          description: message is what the hold said when it began.
                          maxLength: 256
                          minLength: 1
                          type: string
                        reason:
                          description: reason is one of the reasons of RolloutHeld.
                          maxLength: 64
                          minLength: 1
                          type: string
                        until:
                          description: until is when it ended. It is unset until then.
                          format: date-time
                          type: string
                      required:
                      - from
                      - message
                      - reason
                      type: object
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                  replaced:
                    description: replaced is how many of them are gone.
                    format: int32
                    minimum: 0
                    type: integer
                  startedAt:
                    description: startedAt is when it began. It is unset while the
                      rollout is only pending.
                    format: date-time
                    type: string
                  toVersion:
                    description: toVersion is the version that it leads to. It is
                      fromVersion where only templates change.
                    maxLength: 256
                    minLength: 1
                    type: string
                  total:
                    description: total is how many machines it replaces.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              sources:
                description: sources are the other tools' maintenance APIs that the
                  cluster serves, as resource.group.
                items:
                  maxLength: 317
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              version:
                description: version is the lowest Kubernetes version that the cluster's
                  Machines and groups have.
                maxLength: 256
                minLength: 1
                type: string
              yields:
                description: |-
                  yields are the upgrade hooks that let a held cluster pass, so that it can get a Machine that it
                  needs. The hold then continues at the next step.
                items:
                  description: UpgradeHook is one of the Cluster API lifecycle hooks
                    at which an upgrade is held.
                  enum:
                  - BeforeClusterUpgrade
                  - BeforeControlPlaneUpgrade
                  - BeforeWorkersUpgrade
                  type: string
                maxItems: 2
                type: array
                x-kubernetes-list-type: set
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
