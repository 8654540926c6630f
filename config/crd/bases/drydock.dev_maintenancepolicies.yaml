---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  name: maintenancepolicies.drydock.dev
spec:
  group: drydock.dev
  names:
    categories:
    - drydock
    kind: MaintenancePolicy
    listKind: MaintenancePolicyList
    plural: maintenancepolicies
    shortNames:
    - mpol
    singular: maintenancepolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.clusterCount
      name: Clusters
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .status.conditions[?(@.type=="Open")].status
      name: Open
      type: string
    - jsonPath: .status.nextOpening
      name: Next opening
      type: string
    - jsonPath: .status.wave
      name: Wave
      type: integer
    - jsonPath: .status.warnings[0].reason
      name: Warning
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          MaintenancePolicy is the rules for a set of clusters. Every policy that selects a cluster applies to
          it, and where they differ the most cautious wins.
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
            description: spec is the clusters and their rules.
            properties:
              budgets:
                description: |-
                  budgets must all allow a drain before it starts. Nodes for which no budget sets maxDraining
                  share a budget of 10%.
                items:
                  description: |-
                    Budget limits how many nodes are out of service at once. Percentages are of the nodes that the
                    budget counts together, and round up.
                  properties:
                    maxDomains:
                      description: |-
                        maxDomains is how many values of topologyKey may be worked on at once. Work stays in a value until it
                        is finished there.
                      format: int32
                      maximum: 100
                      minimum: 1
                      type: integer
                    maxDraining:
                      anyOf:
                      - type: integer
                      - type: string
                      description: maxDraining is how many nodes may be in the middle
                        of a drain.
                      pattern: ^(100|[1-9]?[0-9])%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number from 0 to 100000, or a percentage
                          from 0% to 100%
                        rule: type(self) == string || (self >= 0 && self <= 100000)
                    maxUnavailable:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        maxUnavailable is how many nodes may be out of service for any reason: draining or drained,
                        unready, under another tool's maintenance, or missing from their group's desired replicas.
                      pattern: ^(100|[1-9]?[0-9])%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number from 0 to 100000, or a percentage
                          from 0% to 100%
                        rule: type(self) == string || (self >= 0 && self <= 100000)
                    nodeSelector:
                      description: nodeSelector narrows the budget to some nodes.
                      properties:
                        matchExpressions:
                          description: matchExpressions are requirements that an object's
                            labels must all meet.
                          items:
                            description: LabelRequirement relates a label to a set
                              of values.
                            properties:
                              key:
                                description: key is the label's key.
                                maxLength: 317
                                minLength: 1
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: operator is how the label relates to
                                  values.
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
                          description: matchLabels are labels that an object must
                            have.
                          maxProperties: 32
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    topologyKey:
                      description: topologyKey is a node label. The budget is counted
                        apart for each of its values.
                      maxLength: 317
                      minLength: 1
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set maxDraining, maxUnavailable or both, or maxDomains
                    rule: has(self.maxDraining) || has(self.maxUnavailable) || has(self.maxDomains)
                  - message: maxDomains needs a topologyKey, such as topology.kubernetes.io/zone
                    rule: '!has(self.maxDomains) || has(self.topologyKey)'
                maxItems: 30
                type: array
                x-kubernetes-list-type: atomic
              callback:
                description: |-
                  callback is told when a rollout in one of the clusters starts, is held and ends, when a check fails,
                  and when a drain is blocked.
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
              checks:
                description: checks must pass before each step of an upgrade, a rollout
                  or a maintenance.
                items:
                  description: Check is something that must be true of a workload
                    cluster before the next nodes go.
                  properties:
                    drainable:
                      description: drainable passes when no pod would block its node's
                        drain for good. It counts only before an upgrade begins.
                      type: object
                    name:
                      description: name is shown wherever the check holds something.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    nodeSelector:
                      description: nodeSelector makes the check hold only these nodes.
                      properties:
                        matchExpressions:
                          description: matchExpressions are requirements that an object's
                            labels must all meet.
                          items:
                            description: LabelRequirement relates a label to a set
                              of values.
                            properties:
                              key:
                                description: key is the label's key.
                                maxLength: 317
                                minLength: 1
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: operator is how the label relates to
                                  values.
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
                          description: matchLabels are labels that an object must
                            have.
                          maxProperties: 32
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    objects:
                      description: objects passes when an expression is true of some
                        objects in the workload cluster.
                      properties:
                        apiVersion:
                          description: apiVersion is the objects' group and version,
                            such as apps/v1.
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                          type: string
                        expression:
                          description: expression is in CEL, with the object as self.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        kind:
                          description: kind is their kind, in any letter case, or
                            its plural. Secrets cannot be checked.
                          maxLength: 63
                          minLength: 1
                          pattern: ^[A-Za-z][-A-Za-z0-9]*$
                          type: string
                        name:
                          description: name narrows them to one name.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: namespace narrows them to one namespace.
                          maxLength: 63
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        selector:
                          description: selector narrows them by their labels.
                          properties:
                            matchExpressions:
                              description: matchExpressions are requirements that
                                an object's labels must all meet.
                              items:
                                description: LabelRequirement relates a label to a
                                  set of values.
                                properties:
                                  key:
                                    description: key is the label's key.
                                    maxLength: 317
                                    minLength: 1
                                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: operator is how the label relates
                                      to values.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: values are the values for In and
                                      NotIn.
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
                              description: matchLabels are labels that an object must
                                have.
                              maxProperties: 32
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      required:
                      - apiVersion
                      - expression
                      - kind
                      type: object
                      x-kubernetes-validations:
                      - message: a check cannot read Secrets
                        rule: '!(self.kind.lowerAscii() in [''secret'', ''secrets''])'
                    prometheus:
                      description: prometheus passes while a query returns no series,
                        like an alerting rule that does not fire.
                      properties:
                        query:
                          description: query is in PromQL.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        service:
                          description: service is the Prometheus in the workload cluster.
                            It is reached through the API server's proxy.
                          properties:
                            name:
                              description: name is its name.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            namespace:
                              description: namespace is the Service's namespace.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            port:
                              description: port is the number of its port.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                          required:
                          - name
                          - namespace
                          - port
                          type: object
                      required:
                      - query
                      - service
                      type: object
                    workloads:
                      description: workloads passes when what the last step moved
                        is as available as it was before.
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of workloads, objects, prometheus and
                      drainable
                    rule: '[has(self.workloads), has(self.objects), has(self.prometheus),
                      has(self.drainable)].exists_one(set, set)'
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: each check needs a name of its own
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              clusterSelector:
                description: clusterSelector selects Clusters of the policy's namespace.
                  {} selects all of them.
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
              drain:
                description: drain is the default drain options.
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
              freezes:
                description: freezes are when nothing planned starts, maintenance
                  included.
                items:
                  description: Freeze is a time in which nothing planned starts.
                  properties:
                    from:
                      description: |-
                        from is when the freeze begins: a local date or time such as "2027-12-24" or "2027-12-24 18:00" with timeZone,
                        or an RFC 3339 time without.
                      maxLength: 35
                      type: string
                      x-kubernetes-validations:
                      - message: must be a date such as '2027-12-24' or '2027-12-24
                          18:00' with a timeZone, or a time such as '2027-12-24T18:00:00+01:00'
                        rule: self.matches(r'^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T
                          ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?|T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d))?$')
                          && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29')
                          || int(self.substring(0, 4)) % 4 == 0)
                    reason:
                      description: reason is shown wherever the freeze holds something.
                      maxLength: 256
                      type: string
                    timeZone:
                      description: timeZone is the IANA zone of a local from and until,
                        such as Europe/Berlin, in any letter case.
                      maxLength: 64
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be UTC or an IANA time zone, such as Europe/Berlin
                          or America/New_York
                        rule: self.matches(r'(?i)^ *([a-z]+/[-+/\w ]+|utc|uct|gmt([-+]?0)?|[cemw]et|[ehm]st|[cemp]st\d[cemp]dt|cuba|egypt|eire|gb(-eire)?|greenwich|hongkong|iceland|iran|israel|jamaica|japan|kwajalein|libya|navajo|nz(-chat)?|poland|portugal|prc|ro[ck]|singapore|turkey|universal|w-su|zulu)
                          *$')
                    until:
                      description: until is when it ends, written like from. A date
                        without a time is the last day of the freeze.
                      maxLength: 35
                      type: string
                      x-kubernetes-validations:
                      - message: must be a date such as '2027-12-24' or '2027-12-24
                          18:00' with a timeZone, or a time such as '2027-12-24T18:00:00+01:00'
                        rule: self.matches(r'^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T
                          ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?|T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d))?$')
                          && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29')
                          || int(self.substring(0, 4)) % 4 == 0)
                  required:
                  - from
                  - until
                  type: object
                  x-kubernetes-validations:
                  - message: 'a local date needs a timeZone, such as {from: ''2027-12-24'',
                      until: ''2027-12-26'', timeZone: Europe/Berlin}; or write both
                      as ''2027-12-24T00:00:00+01:00'''
                    rule: has(self.timeZone) || !(self.from.matches(r'^\d{4}-\d\d-\d\d([T
                      ]\d\d:\d\d(:\d\d)?)?$') || self.until.matches(r'^\d{4}-\d\d-\d\d([T
                      ]\d\d:\d\d(:\d\d)?)?$'))
                  - message: with a timeZone, from and until are local and in quotes,
                      such as '2027-12-24' or '2027-12-24 18:00'; a time that ends
                      in Z or an offset takes no timeZone
                    rule: '!has(self.timeZone) || !(self.from.matches(r''^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$'')
                      || self.until.matches(r''^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$''))'
                  - message: until must be later than from
                    rule: '!(self.from.matches(r''^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$'')
                      && self.until.matches(r''^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$''))
                      || timestamp(self.until) > timestamp(self.from)'
                  - message: until must be later than from
                    rule: '!(self.from.matches(r''^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$'')
                      && self.until.matches(r''^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$''))
                      || (self.until + (size(self.until) == 10 ? '' 24:00:00'' : '':00'')).replace(''T'',
                      '' '').substring(0, 19) > (self.from + (size(self.from) == 10
                      ? '' 00:00:00'' : '':00'')).replace(''T'', '' '').substring(0,
                      19)'
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              ignoredSources:
                description: |-
                  ignoredSources are other tools' maintenance APIs, as resource.group, that hold nothing. The
                  maintenance conditions of Nodes are called "nodes".
                items:
                  maxLength: 317
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              mode:
                default: Enforce
                description: mode is Enforce, or Observe, which reports what the policy
                  would do and sets no hook, taint or hold.
                enum:
                - Enforce
                - Observe
                type: string
              namespaceSelector:
                description: |-
                  namespaceSelector makes the policy select Clusters in the namespaces with these labels instead. {} is
                  every namespace. Only a policy in the namespace that drydock's --fleet-namespace names may have it.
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
              rollout:
                description: rollout is how rollouts are treated.
                properties:
                  after:
                    description: after is the clusters that go first. An upgrade or
                      rollout begins only when they have had theirs.
                    properties:
                      clusterSelector:
                        description: clusterSelector selects them. If it matches nothing,
                          the later clusters are held.
                        properties:
                          matchExpressions:
                            description: matchExpressions are requirements that an
                              object's labels must all meet.
                            items:
                              description: LabelRequirement relates a label to a set
                                of values.
                              properties:
                                key:
                                  description: key is the label's key.
                                  maxLength: 317
                                  minLength: 1
                                  pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: operator is how the label relates to
                                    values.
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
                            description: matchLabels are labels that an object must
                              have.
                            maxProperties: 32
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      namespaceSelector:
                        description: |-
                          namespaceSelector is where they are, for a policy that has a namespaceSelector itself. By default they
                          are looked for where the policy's own clusters are.
                        properties:
                          matchExpressions:
                            description: matchExpressions are requirements that an
                              object's labels must all meet.
                            items:
                              description: LabelRequirement relates a label to a set
                                of values.
                              properties:
                                key:
                                  description: key is the label's key.
                                  maxLength: 317
                                  minLength: 1
                                  pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: operator is how the label relates to
                                    values.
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
                            description: matchLabels are labels that an object must
                              have.
                            maxProperties: 32
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      soak:
                        description: soak is how long each of them must have passed
                          its checks since its rollout ended.
                        maxLength: 40
                        minLength: 2
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 90s, 30m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')
                    required:
                    - clusterSelector
                    type: object
                  duringMaintenance:
                    description: |-
                      duringMaintenance is whether upgrades and rollouts Hold, the default, or Proceed while a
                      maintenance is active.
                    enum:
                    - Hold
                    - Proceed
                    type: string
                  maxClusters:
                    anyOf:
                    - type: integer
                    - type: string
                    description: maxClusters is how many of the policy's clusters
                      may roll at once. A percentage rounds up, and 0 lets none begin.
                    pattern: ^(100|[1-9]?[0-9])%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 0 to 100000, or a percentage
                        from 0% to 100%
                      rule: type(self) == string || (self >= 0 && self <= 100000)
                  outdatedNodes:
                    description: |-
                      outdatedNodes is the effect of the taint on nodes that a rollout will replace: PreferNoSchedule,
                      the default, NoSchedule, or Ignore for no taint.
                    enum:
                    - PreferNoSchedule
                    - NoSchedule
                    - Ignore
                    type: string
                type: object
              soak:
                description: soak is how long after a step the checks must pass, without
                  a break, before the next begins.
                maxLength: 40
                minLength: 2
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 30m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')
              windows:
                description: windows are when upgrades and rollouts may go on. None
                  means always.
                items:
                  description: Window is a recurring time in which upgrades and rollouts
                    may go on.
                  properties:
                    duration:
                      description: duration is how long it stays open.
                      maxLength: 40
                      minLength: 2
                      type: string
                      x-kubernetes-validations:
                      - message: must be longer than 0s
                        rule: self.matches('[1-9]')
                      - message: must be a duration such as 90s, 30m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')
                    schedule:
                      description: |-
                        schedule is when the window opens, as a cron line of five fields or a word such as @weekly. Days of the week
                        may be written as SAT-SUN, 6-7, Saturday, SAT#1 for the first of the month or SAT#L for the last. A line names
                        days of the month or days of the week, not both.
                      maxLength: 256
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be a cron line of five fields, such as '0 22
                          * * 1-5'; the zone goes in timeZone
                        rule: self.matches('(?i)^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|[-0-9a-z*?,/#]+(
                          +[-0-9a-z*?,/#]+){4}) *$')
                      - message: a field is *, a value, a range, a step of 1 or more,
                          or a list of those, such as '*/30 22,23 * * MON-FRI'
                        rule: '!self.matches(r''^ *(\S+ +){4}\S+ *$'') || (self +
                          '' '').matches(r''^[ ,]*(([*?]|\w+(-\w+)?)(/0*[1-9]\d*|#\w+)?[
                          ,]+)+$'')'
                      - message: must begin with the minute (0-59) and the hour (0-23),
                          such as '30 22 * * *' for 22:30
                        rule: '!self.matches(r''^ *(\S+ +){4}\S+ *$'') || self.matches(r''^
                          *([-,*?]|/\d+|\b(0*[1-5]?\d)\b)+ +([-,*?]|/\d+|\b(0*(1?\d|2[0-3]))\b)+
                          '')'
                      - message: the third field is the day of the month (1-31, or
                          L for the last) and the fourth the month (1-12 or JAN-DEC),
                          such as '0 22 15 JAN,JUL *'
                        rule: '!self.matches(r''^ *(\S+ +){4}\S+ *$'') || self.matches(r''(?i)^
                          *(\S+ +){2}([-,*?]|/\d+|\b(0*([1-9]|[12]\d|3[01])|l)\b)+
                          +([-,*?]|/\d+|\b(0*([1-9]|1[0-2])|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)\b)+
                          '')'
                      - message: the last field is the day of the week (0-7 or a name
                          in English), such as '0 22 * * SAT-SUN', or '0 22 * * SAT#1'
                          for the first Saturday of the month
                        rule: '!self.matches(r''^ *(\S+ +){4}\S+ *$'') || self.matches(r''(?i)
                          ([-,*?]|/\d+|\b(0*[0-7]|(sun|mon|fri)(day)?|tue(s|sday)?|wed(nesday)?|thu(r|rs|rsday)?|sat(urday)?)(#[1-5l])?\b)+
                          *$'')'
                      - message: 'is ambiguous: cron opens on these days of the month
                          and also on these days of the week. For the first Saturday
                          write ''0 22 * * SAT#1''; for both sets of days write two
                          windows'
                        rule: '!self.matches(r''^ *(\S+ +){4}\S+ *$'') || self.matches(r''(?i)^
                          *(\S+ +){2}(((\S+ +){2})?(\S*,)?[*?](/0*1)?([ ,]|$)|1-31
                          +\S+ +(0-[67]|1-7|sun-sat|mon-sun) *$)'')'
                      - message: names a day that never comes; for the last day of
                          a month write L, such as '0 22 L FEB *'
                        rule: '!self.matches(r''(?i)^ *(\S+ +){2}(3[01] +(0?2|feb[a-z]*)|31
                          +(0?[469]|11|(apr|jun|sep|nov)[a-z]*)) +[*?] *$'')'
                    timeZone:
                      description: timeZone is the IANA zone of schedule, such as
                        Europe/Berlin, in any letter case. UTC by default.
                      maxLength: 64
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be UTC or an IANA time zone, such as Europe/Berlin
                          or America/New_York
                        rule: self.matches(r'(?i)^ *([a-z]+/[-+/\w ]+|utc|uct|gmt([-+]?0)?|[cemw]et|[ehm]st|[cemp]st\d[cemp]dt|cuba|egypt|eire|gb(-eire)?|greenwich|hongkong|iceland|iran|israel|jamaica|japan|kwajalein|libya|navajo|nz(-chat)?|poland|portugal|prc|ro[ck]|singapore|turkey|universal|w-su|zulu)
                          *$')
                  required:
                  - duration
                  - schedule
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            required:
            - clusterSelector
            type: object
          status:
            description: status is what the policy amounts to now.
            properties:
              clusterCount:
                description: clusterCount is how many Clusters the policy selects.
                format: int32
                minimum: 0
                type: integer
              clusters:
                description: clusters are the first 1000 of them by name. Those of
                  another namespace are namespace/name.
                items:
                  maxLength: 317
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              conditions:
                description: conditions are Valid, Open and HooksRegistered.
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
              earlierClusters:
                description: earlierClusters are the first 1000 clusters that rollout.after
                  selects, named as in clusters.
                items:
                  maxLength: 317
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              nextOpening:
                description: nextOpening is when the windows and freezes next let
                  rollouts go on. It is unset while they do.
                format: date-time
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                minimum: 1
                type: integer
              warnings:
                description: warnings are parts of the policy that are valid and have
                  no effect.
                items:
                  description: PolicyWarning is a part of a policy that has no effect.
                  properties:
                    message:
                      description: message names the field.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    reason:
                      description: reason is NoClusterSelected or FreezeOver.
                      maxLength: 64
                      minLength: 1
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - reason
                x-kubernetes-list-type: map
              wave:
                description: |-
                  wave is the place of those clusters in the order that rollout.after gives: 2 if they wait for clusters
                  that wait for nobody. It is unset without rollout.after, and in a cycle.
                format: int32
                minimum: 1
                type: integer
              windows:
                description: windows say when each window that can be read opens next,
                  whatever the freezes.
                items:
                  description: WindowStatus is when a window opens next.
                  properties:
                    nextOpenings:
                      description: nextOpenings are its next three openings.
                      items:
                        format: date-time
                        type: string
                      maxItems: 3
                      type: array
                      x-kubernetes-list-type: atomic
                    schedule:
                      description: schedule is the window's schedule.
                      maxLength: 256
                      minLength: 1
                      type: string
                    timeZone:
                      description: timeZone is its zone, as IANA spells it.
                      maxLength: 64
                      minLength: 1
                      type: string
                  required:
                  - schedule
                  - timeZone
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
