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
                  "variable:drydock".
                items:
                  maxLength: 253
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              sources:
                description: sources are the other tools' maintenance APIs that the
                  cluster serves, as resource.group.
                items:
                  maxLength: 317
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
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
