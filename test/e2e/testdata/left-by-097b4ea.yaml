# Captured from the real manager; docs/releases.md says how.
objects:
- apiVersion: drydock.dev/v1alpha1
  kind: MaintenancePolicy
  metadata:
    name: rules
    namespace: $(namespace)
  spec:
    budgets:
    - maxDraining: 100%
    clusterSelector: {}
    mode: Enforce
  status:
    clusterCount: 1
    clusters:
    - prod
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:46Z"
      message: ""
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: Valid
    - lastTransitionTime: "2026-12-29T17:47:46Z"
      message: ""
      observedGeneration: 1
      reason: Open
      status: "True"
      type: Open
    - lastTransitionTime: "2026-12-29T17:48:27Z"
      message: ""
      observedGeneration: 1
      reason: Registered
      status: "True"
      type: HooksRegistered
    observedGeneration: 1
- apiVersion: drydock.dev/v1alpha1
  kind: NodeMaintenance
  metadata:
    annotations:
      drydock.dev/callbacks: '{"version":1,"for":"$(namespace)/firmware","owed":[{"id":"msg_2e22e291c4e300b6fb5a870c","type":"node.drained","at":"2026-12-29T17:48:33Z","cluster":"prod","node":"$(drained-node)"},{"id":"msg_35e270ac3176a85034f45cd8","type":"maintenance.drained","at":"2026-12-29T17:48:33Z","cluster":"prod","counts":{"selected":1,"drained":1,"gaveUp":0}}]}'
      drydock.dev/record: '{"version":1,"selection":"4fc76ec393d3c769","cluster":"prod","startedAt":"2026-12-29T17:48:19Z","nodes":["$(drained-node)"],"drained":[0],"reported":1}'
    finalizers:
    - drydock.dev/maintenance
    name: firmware
    namespace: $(namespace)
  spec:
    callback:
      secretRef:
        name: key
      url: $(receiver)
    clusterName: prod
    newNodes: Ignore
    nodeSelector:
      matchExpressions:
      - key: role
        operator: In
        values:
        - drained
    stage: Drain
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:34Z"
      message: 1 of 1 node drained
      observedGeneration: 1
      reason: Drained
      status: "True"
      type: Drained
    - lastTransitionTime: "2026-12-29T17:48:20Z"
      message: ""
      observedGeneration: 1
      reason: NotBlocked
      status: "False"
      type: Blocked
    - lastTransitionTime: "2026-12-29T17:48:20Z"
      message: ""
      observedGeneration: 1
      reason: OnTime
      status: "False"
      type: Overdue
    - lastTransitionTime: "2026-12-29T17:48:20Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T17:48:27Z"
      message: ""
      observedGeneration: 1
      reason: Registered
      status: "True"
      type: HooksRegistered
    - lastTransitionTime: "2026-12-29T17:48:34Z"
      message: 'Callback node.drained is not delivered yet: the receiver answered
        503'
      observedGeneration: 1
      reason: DeliveryFailed
      status: "False"
      type: CallbackDelivered
    counts:
      cordoned: 0
      done: 0
      drained: 1
      draining: 0
      gaveUp: 0
      missing: 0
      pending: 0
      selected: 1
    nodes:
    - name: $(drained-node)
      phase: Drained
    observedGeneration: 1
    phase: Drained
    startedAt: "2026-12-29T17:48:19Z"
- apiVersion: drydock.dev/v1alpha1
  kind: NodeMaintenance
  metadata:
    annotations:
      drydock.dev/record: '{"version":1,"selection":"e49bb8269891046c","cluster":"prod","startedAt":"2026-12-29T17:48:20Z","nodes":["$(surging-node)"]}'
    finalizers:
    - drydock.dev/maintenance
    name: kernel
    namespace: $(namespace)
  spec:
    clusterName: prod
    drain:
      singleReplicas: Surge
    newNodes: Ignore
    nodeSelector:
      matchExpressions:
      - key: role
        operator: In
        values:
        - surging
    stage: Drain
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:21Z"
      message: 0 of 1 node drained, 1 draining
      observedGeneration: 1
      reason: Draining
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-29T17:48:32Z"
      message: 'Node $(surging-node): pod $(apps)/solo-0: it is the only pod of Deployment
        $(apps)/solo, and its replacement solo-first-bfpmz fits on no node: 0/32 nodes
        are available: 1 node(s) had untolerated taint(s), 11 node(s) were unschedulable,
        20 node(s) didn''t match Pod''s node affinity/selector. no new claims to deallocate,
        preemption: 0/32 nodes are available: 32 Preemption is not helpful for scheduling.;
        add capacity, or force this pod'
      observedGeneration: 1
      reason: DrainBlocked
      status: "True"
      type: Blocked
    - lastTransitionTime: "2026-12-29T17:48:21Z"
      message: ""
      observedGeneration: 1
      reason: OnTime
      status: "False"
      type: Overdue
    - lastTransitionTime: "2026-12-29T17:48:21Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T17:48:29Z"
      message: ""
      observedGeneration: 1
      reason: Registered
      status: "True"
      type: HooksRegistered
    counts:
      cordoned: 0
      done: 0
      drained: 0
      draining: 1
      gaveUp: 0
      missing: 0
      pending: 0
      selected: 1
    nodes:
    - blockers:
      - cause: ReplacementNotReady
        message: 'it is the only pod of Deployment $(apps)/solo, and its replacement
          solo-first-bfpmz fits on no node: 0/32 nodes are available: 1 node(s) had
          untolerated taint(s), 11 node(s) were unschedulable, 20 node(s) didn''t
          match Pod''s node affinity/selector. no new claims to deallocate, preemption:
          0/32 nodes are available: 32 Preemption is not helpful for scheduling.'
        pod: $(apps)/solo-0
        remedy: add capacity, or force this pod
      message: 'pod $(apps)/solo-0: it is the only pod of Deployment $(apps)/solo,
        and its replacement solo-first-bfpmz fits on no node: 0/32 nodes are available:
        1 node(s) had untolerated taint(s), 11 node(s) were unschedulable, 20 node(s)
        didn''t match Pod''s node affinity/selector. no new claims to deallocate,
        preemption: 0/32 nodes are available: 32 Preemption is not helpful for scheduling.;
        add capacity, or force this pod'
      name: $(surging-node)
      phase: Draining
    observedGeneration: 1
    phase: Draining
    startedAt: "2026-12-29T17:48:20Z"
- apiVersion: drydock.dev/v1alpha1
  kind: NodeMaintenance
  metadata:
    annotations:
      drydock.dev/record: '{"version":1,"selection":"47ef73cee974d702","cluster":"prod","startedAt":"2026-12-29T17:48:20Z","nodes":["$(draining-node)","$(queued-node)"]}'
    finalizers:
    - drydock.dev/maintenance
    name: rewire
    namespace: $(namespace)
  spec:
    clusterName: prod
    drain:
      loadBalancerDelay: 1s
    maxDraining: 1
    newNodes: Ignore
    nodeSelector:
      matchExpressions:
      - key: role
        operator: In
        values:
        - draining
        - queued
    stage: Drain
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:21Z"
      message: 0 of 2 nodes drained, 1 draining, 1 waiting
      observedGeneration: 1
      reason: Draining
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-29T17:48:33Z"
      message: 'Node $(draining-node): pod $(apps)/db-0: PodDisruptionBudget $(apps)/db
        can never allow a disruption (1 of 1 healthy, minAvailable 1); add a replica
        or relax the budget | pod $(apps)/notes-0: PodDisruptionBudget $(apps)/notes
        can never allow a disruption (1 of 1 healthy, minAvailable 1); add a replica
        or relax the budget | pod $(apps)/scratch-0: PodDisruptionBudget $(apps)/scratch
        can never allow a disruption (1 of 1 healthy, minAvailable 1); add a replica
        or relax the budget, or drain with singleReplicas: Surge'
      observedGeneration: 1
      reason: DrainBlocked
      status: "True"
      type: Blocked
    - lastTransitionTime: "2026-12-29T17:48:21Z"
      message: ""
      observedGeneration: 1
      reason: OnTime
      status: "False"
      type: Overdue
    - lastTransitionTime: "2026-12-29T17:48:21Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T17:48:27Z"
      message: ""
      observedGeneration: 1
      reason: Registered
      status: "True"
      type: HooksRegistered
    counts:
      cordoned: 0
      done: 0
      drained: 0
      draining: 1
      gaveUp: 0
      missing: 0
      pending: 1
      selected: 2
    nodes:
    - blockers:
      - cause: BudgetNeverAllows
        message: PodDisruptionBudget $(apps)/db can never allow a disruption (1 of
          1 healthy, minAvailable 1)
        pod: $(apps)/db-0
        remedy: add a replica or relax the budget
      - cause: BudgetNeverAllows
        message: PodDisruptionBudget $(apps)/notes can never allow a disruption (1
          of 1 healthy, minAvailable 1)
        pod: $(apps)/notes-0
        remedy: add a replica or relax the budget
      - cause: BudgetNeverAllows
        message: PodDisruptionBudget $(apps)/scratch can never allow a disruption
          (1 of 1 healthy, minAvailable 1)
        pod: $(apps)/scratch-0
        remedy: 'add a replica or relax the budget, or drain with singleReplicas:
          Surge'
      message: 'pod $(apps)/db-0: PodDisruptionBudget $(apps)/db can never allow a
        disruption (1 of 1 healthy, minAvailable 1); add a replica or relax the budget
        | pod $(apps)/notes-0: PodDisruptionBudget $(apps)/notes can never allow a
        disruption (1 of 1 healthy, minAvailable 1); add a replica or relax the budget
        | pod $(apps)/scratch-0: PodDisruptionBudget $(apps)/scratch can never allow
        a disruption (1 of 1 healthy, minAvailable 1); add a replica or relax the
        budget, or drain with singleReplicas: Surge'
      name: $(draining-node)
      phase: Draining
    - message: NodeMaintenance rewire has no room under maxDraining 1; it goes when
        another drain ends (taken by $(draining-node))
      name: $(queued-node)
      phase: Pending
    observedGeneration: 1
    phase: Draining
    startedAt: "2026-12-29T17:48:20Z"
- apiVersion: drydock.dev/v1alpha1
  kind: NodeDrain
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: prod.$(drained-node)
    namespace: $(namespace)
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: $(cluster-uid)
  spec:
    action: Drain
    clusterName: prod
    nodeName: $(drained-node)
    requests:
    - action: Drain
      kind: NodeMaintenance
      name: firmware
      queuedAt: "2026-12-29T17:48:19Z"
      startedAt: "2026-12-29T17:48:30Z"
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:31Z"
      message: Node $(drained-node) is empty
      observedGeneration: 1
      reason: Drained
      status: "True"
      type: Drained
    - lastTransitionTime: "2026-12-29T17:48:22Z"
      message: ""
      observedGeneration: 1
      reason: NotBlocked
      status: "False"
      type: Blocked
    observedGeneration: 1
    phase: Drained
    pods:
      blocked: 0
      remaining: 0
      skipped: 0
      terminating: 0
- apiVersion: drydock.dev/v1alpha1
  kind: NodeDrain
  metadata:
    annotations:
      drydock.dev/force-pods: $(apps)/cache-0
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: prod.$(draining-node)
    namespace: $(namespace)
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: $(cluster-uid)
  spec:
    action: Drain
    clusterName: prod
    nodeName: $(draining-node)
    requests:
    - action: Drain
      drain:
        loadBalancerDelay: 1s
      kind: NodeMaintenance
      name: rewire
      queuedAt: "2026-12-29T17:48:20Z"
      startedAt: "2026-12-29T17:48:30Z"
  status:
    blockers:
    - cause: BudgetNeverAllows
      message: PodDisruptionBudget $(apps)/db can never allow a disruption (1 of 1
        healthy, minAvailable 1)
      pod: $(apps)/db-0
      remedy: add a replica or relax the budget
    - cause: BudgetNeverAllows
      message: PodDisruptionBudget $(apps)/notes can never allow a disruption (1 of
        1 healthy, minAvailable 1)
      pod: $(apps)/notes-0
      remedy: add a replica or relax the budget
    - cause: BudgetNeverAllows
      message: PodDisruptionBudget $(apps)/scratch can never allow a disruption (1
        of 1 healthy, minAvailable 1)
      pod: $(apps)/scratch-0
      remedy: 'add a replica or relax the budget, or drain with singleReplicas: Surge'
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:22Z"
      message: 'Node $(draining-node) is being drained: pod $(apps)/db-0: PodDisruptionBudget
        $(apps)/db can never allow a disruption (1 of 1 healthy, minAvailable 1);
        add a replica or relax the budget | pod $(apps)/notes-0: PodDisruptionBudget
        $(apps)/notes can never allow a disruption (1 of 1 healthy, minAvailable 1);
        add a replica or relax the budget | pod $(apps)/scratch-0: PodDisruptionBudget
        $(apps)/scratch can never allow a disruption (1 of 1 healthy, minAvailable
        1); add a replica or relax the budget, or drain with singleReplicas: Surge'
      observedGeneration: 1
      reason: Draining
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-29T17:48:31Z"
      message: 'pod $(apps)/db-0: PodDisruptionBudget $(apps)/db can never allow a
        disruption (1 of 1 healthy, minAvailable 1); add a replica or relax the budget
        | pod $(apps)/notes-0: PodDisruptionBudget $(apps)/notes can never allow a
        disruption (1 of 1 healthy, minAvailable 1); add a replica or relax the budget
        | pod $(apps)/scratch-0: PodDisruptionBudget $(apps)/scratch can never allow
        a disruption (1 of 1 healthy, minAvailable 1); add a replica or relax the
        budget, or drain with singleReplicas: Surge'
      observedGeneration: 1
      reason: BudgetNeverAllows
      status: "True"
      type: Blocked
    observedGeneration: 1
    phase: Draining
    pods:
      blocked: 3
      remaining: 3
      skipped: 0
      terminating: 0
- apiVersion: drydock.dev/v1alpha1
  kind: NodeDrain
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: prod.$(queued-node)
    namespace: $(namespace)
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: $(cluster-uid)
  spec:
    action: Wait
    clusterName: prod
    nodeName: $(queued-node)
    requests:
    - action: Wait
      drain:
        loadBalancerDelay: 1s
      kind: NodeMaintenance
      name: rewire
      queuedAt: "2026-12-29T17:48:20Z"
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:22Z"
      message: 'Node $(queued-node) waits for its turn: NodeMaintenance rewire has
        no room under maxDraining 1; it goes when another drain ends'
      observedGeneration: 1
      reason: Pending
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-29T17:48:22Z"
      message: ""
      observedGeneration: 1
      reason: NotBlocked
      status: "False"
      type: Blocked
    observedGeneration: 1
    phase: Pending
    waitingFor:
      message: NodeMaintenance rewire has no room under maxDraining 1; it goes when
        another drain ends
      reason: MaxDraining
      slotHolders:
      - $(draining-node)
- apiVersion: drydock.dev/v1alpha1
  kind: NodeDrain
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: prod.$(surging-node)
    namespace: $(namespace)
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: $(cluster-uid)
  spec:
    action: Drain
    clusterName: prod
    nodeName: $(surging-node)
    requests:
    - action: Drain
      drain:
        singleReplicas: Surge
      kind: NodeMaintenance
      name: kernel
      queuedAt: "2026-12-29T17:48:20Z"
      startedAt: "2026-12-29T17:48:26Z"
  status:
    blockers:
    - cause: ReplacementNotReady
      message: 'it is the only pod of Deployment $(apps)/solo, and its replacement
        solo-first-bfpmz fits on no node: 0/32 nodes are available: 1 node(s) had
        untolerated taint(s), 12 node(s) were unschedulable, 19 node(s) didn''t match
        Pod''s node affinity/selector. no new claims to deallocate, preemption: 0/32
        nodes are available: 32 Preemption is not helpful for scheduling.'
      pod: $(apps)/solo-0
      remedy: add capacity, or force this pod
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:27Z"
      message: 'Node $(surging-node) is being drained: pod $(apps)/solo-0: it is the
        only pod of Deployment $(apps)/solo, and its replacement solo-first-bfpmz
        fits on no node: 0/32 nodes are available: 1 node(s) had untolerated taint(s),
        12 node(s) were unschedulable, 19 node(s) didn''t match Pod''s node affinity/selector.
        no new claims to deallocate, preemption: 0/32 nodes are available: 32 Preemption
        is not helpful for scheduling.; add capacity, or force this pod'
      observedGeneration: 1
      reason: Draining
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-29T17:48:32Z"
      message: 'pod $(apps)/solo-0: it is the only pod of Deployment $(apps)/solo,
        and its replacement solo-first-bfpmz fits on no node: 0/32 nodes are available:
        1 node(s) had untolerated taint(s), 12 node(s) were unschedulable, 19 node(s)
        didn''t match Pod''s node affinity/selector. no new claims to deallocate,
        preemption: 0/32 nodes are available: 32 Preemption is not helpful for scheduling.;
        add capacity, or force this pod'
      observedGeneration: 1
      reason: ReplacementNotReady
      status: "True"
      type: Blocked
    observedGeneration: 1
    phase: Draining
    pods:
      blocked: 1
      remaining: 1
      skipped: 0
      terminating: 0
- apiVersion: drydock.dev/v1alpha1
  kind: ClusterMaintenance
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: prod
    namespace: $(namespace)
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: $(cluster-uid)
  status:
    active:
    - name: firmware
      nodes: 1
      source: nodemaintenances.drydock.dev
    - name: kernel
      nodes: 1
      source: nodemaintenances.drydock.dev
    - name: rewire
      nodes: 2
      source: nodemaintenances.drydock.dev
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:49Z"
      message: ""
      observedGeneration: 1
      reason: Observed
      status: "True"
      type: Observed
    - lastTransitionTime: "2026-12-29T17:48:19Z"
      message: 4 of 7 machines under maintenance, 1 drained, 0 planned
      observedGeneration: 1
      reason: SomeMachines
      status: "True"
      type: UnderMaintenance
    - lastTransitionTime: "2026-12-29T17:47:53Z"
      message: NodeMaintenance firmware, NodeMaintenance kernel, NodeMaintenance rewire
        are active; the Cluster has the annotation drydock.dev/hold (audit)
      observedGeneration: 1
      reason: Maintenance
      status: "True"
      type: RolloutHeld
    - lastTransitionTime: "2026-12-29T17:48:10Z"
      message: ""
      observedGeneration: 1
      reason: None
      status: "False"
      type: RolloutWaiting
    - lastTransitionTime: "2026-12-29T17:47:48Z"
      message: ""
      observedGeneration: 1
      reason: NotBlocked
      status: "False"
      type: ScaleBlocked
    groups:
    - drained: 0
      kind: LabControlPlane
      name: prod-control-plane
      planned: 0
      protection: UpgradeOnly
      replicas: 0
      underMaintenance: 0
      waiting: 0
    - drained: 1
      kind: MachineDeployment
      name: prod-a
      planned: 0
      protection: Full
      replicas: 5
      underMaintenance: 4
      waiting: 0
    - drained: 0
      kind: MachineDeployment
      name: prod-b
      planned: 0
      protection: Full
      replicas: 1
      underMaintenance: 0
      waiting: 1
    - drained: 1
      kind: MachineSet
      name: $(spare-set)
      planned: 0
      protection: Full
      replicas: 5
      underMaintenance: 4
      waiting: 0
    - drained: 0
      kind: MachineSet
      name: $(outdated-set)
      planned: 0
      protection: Full
      replicas: 0
      underMaintenance: 0
      waiting: 1
    - drained: 0
      kind: MachineSet
      name: $(new-set)
      planned: 0
      protection: Full
      replicas: 1
      underMaintenance: 0
      waiting: 0
    observedBy: $(manager)
    observedGeneration: 1
    policies:
    - rules
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    annotations:
      drydock.dev/hold: audit
      drydock.dev/managed: "true"
    name: prod
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:54Z"
      message: NodeMaintenance firmware, NodeMaintenance kernel, NodeMaintenance rewire
        are active; the Cluster has the annotation drydock.dev/hold (audit)
      observedGeneration: 1
      reason: Maintenance
      status: "True"
      type: drydock.dev/RolloutHeld
    - lastTransitionTime: "2026-12-29T17:48:31Z"
      message: 4 of 7 machines under maintenance, 1 drained, 0 planned
      observedGeneration: 1
      reason: SomeMachines
      status: "True"
      type: drydock.dev/UnderMaintenance
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    name: prod-a
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:24Z"
      message: 4 of 5 machines under maintenance, 1 drained, 0 planned
      observedGeneration: 1
      reason: SomeMachines
      status: "True"
      type: drydock.dev/UnderMaintenance
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    name: prod-b
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:51Z"
      message: ""
      observedGeneration: 2
      reason: None
      status: "False"
      type: drydock.dev/UnderMaintenance
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: $(spare-set)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:25Z"
      message: 4 of 5 machines under maintenance, 1 drained, 0 planned
      observedGeneration: 1
      reason: SomeMachines
      status: "True"
      type: drydock.dev/UnderMaintenance
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: $(outdated-set)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:52Z"
      message: ""
      observedGeneration: 2
      reason: None
      status: "False"
      type: drydock.dev/UnderMaintenance
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: $(new-set)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:59Z"
      message: ""
      observedGeneration: 1
      reason: None
      status: "False"
      type: drydock.dev/UnderMaintenance
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    annotations:
      pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
      pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
    name: $(spare-machine)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:49Z"
      message: ""
      observedGeneration: 3
      reason: None
      status: "False"
      type: drydock.dev/UnderMaintenance
    - lastTransitionTime: "2026-12-29T17:47:49Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: drydock.dev/NodeOperational
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    annotations:
      cluster.x-k8s.io/skip-remediation: drydock
      pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
      pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
    name: $(drained-machine)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:22Z"
      message: wanted by NodeMaintenance firmware
      observedGeneration: 3
      reason: Drained
      status: "True"
      type: drydock.dev/UnderMaintenance
    - lastTransitionTime: "2026-12-29T17:47:49Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: drydock.dev/NodeOperational
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    annotations:
      cluster.x-k8s.io/skip-remediation: drydock
      pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
      pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
    name: $(surging-machine)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:28Z"
      message: wanted by NodeMaintenance kernel
      observedGeneration: 3
      reason: Draining
      status: "True"
      type: drydock.dev/UnderMaintenance
    - lastTransitionTime: "2026-12-29T17:47:49Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: drydock.dev/NodeOperational
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    annotations:
      cluster.x-k8s.io/skip-remediation: drydock
      pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
      pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
    name: $(draining-machine)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:22Z"
      message: wanted by NodeMaintenance rewire
      observedGeneration: 3
      reason: Draining
      status: "True"
      type: drydock.dev/UnderMaintenance
    - lastTransitionTime: "2026-12-29T17:47:49Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: drydock.dev/NodeOperational
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    annotations:
      pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
      pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
    name: $(queued-machine)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:22Z"
      message: wanted by NodeMaintenance rewire
      observedGeneration: 3
      reason: Pending
      status: "True"
      type: drydock.dev/UnderMaintenance
    - lastTransitionTime: "2026-12-29T17:47:49Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: drydock.dev/NodeOperational
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    annotations:
      pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
      pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
    name: $(outdated-machine)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:17Z"
      message: 'the rollout is held: NodeMaintenance firmware, NodeMaintenance kernel,
        NodeMaintenance rewire are active; the Cluster has the annotation drydock.dev/hold
        (audit); drydock.dev/skip-hold-until on the Machine lets it go'
      observedGeneration: 4
      reason: Held
      status: "False"
      type: drydock.dev/Drained
    - lastTransitionTime: "2026-12-29T17:47:49Z"
      message: ""
      observedGeneration: 4
      reason: Ready
      status: "True"
      type: drydock.dev/NodeOperational
    - lastTransitionTime: "2026-12-29T17:48:17Z"
      message: NodeMaintenance firmware, NodeMaintenance kernel, NodeMaintenance rewire
        are active; the Cluster has the annotation drydock.dev/hold (audit)
      observedGeneration: 4
      reason: Maintenance
      status: "True"
      type: drydock.dev/RolloutHeld
    - lastTransitionTime: "2026-12-29T17:47:49Z"
      message: ""
      observedGeneration: 4
      reason: None
      status: "False"
      type: drydock.dev/UnderMaintenance
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    annotations:
      pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
      pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock: drydock
    name: $(new-machine)
    namespace: $(namespace)
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:48:10Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: drydock.dev/NodeOperational
    - lastTransitionTime: "2026-12-29T17:48:05Z"
      message: ""
      observedGeneration: 3
      reason: None
      status: "False"
      type: drydock.dev/UnderMaintenance
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
      drydock.dev/marks: '{"version":1,"action":"Drain","startedAt":"2026-12-29T17:48:30Z","cordon":true,"shield":{}}'
    labels:
      node.kubernetes.io/exclude-from-external-load-balancers: null
    name: $(drained-node)
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-29T17:48:31Z"
    unschedulable: true
  status:
    conditions:
    - lastHeartbeatTime: "2026-12-29T17:48:31Z"
      lastTransitionTime: "2026-12-29T17:48:31Z"
      message: The node is out of service for NodeMaintenance firmware
      reason: DrydockMaintenance
      status: "True"
      type: MaintenanceInProgress
    - lastHeartbeatTime: "2026-12-29T17:48:32Z"
      lastTransitionTime: "2026-12-29T17:48:32Z"
      message: The drain is for NodeMaintenance firmware
      reason: DrydockMaintenance
      status: "False"
      type: DrainInProgress
    - lastHeartbeatTime: "2026-12-29T17:48:32Z"
      lastTransitionTime: "2026-12-29T17:48:32Z"
      message: The drain is for NodeMaintenance firmware
      reason: DrydockMaintenance
      status: "True"
      type: Drained
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
      drydock.dev/marks: '{"version":1,"action":"Drain","startedAt":"2026-12-29T17:48:30Z","cordon":true,"shield":{},"exclusion":{},"excludedAt":"2026-12-29T17:48:32Z"}'
    labels:
      node.kubernetes.io/exclude-from-external-load-balancers: "true"
    name: $(draining-node)
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-29T17:48:31Z"
    unschedulable: true
  status:
    conditions:
    - lastHeartbeatTime: "2026-12-29T17:48:31Z"
      lastTransitionTime: "2026-12-29T17:48:31Z"
      message: The node is out of service for NodeMaintenance rewire
      reason: DrydockMaintenance
      status: "True"
      type: MaintenanceInProgress
    - lastHeartbeatTime: "2026-12-29T17:48:31Z"
      lastTransitionTime: "2026-12-29T17:48:31Z"
      message: The drain is for NodeMaintenance rewire
      reason: DrydockMaintenance
      status: "True"
      type: DrainInProgress
    - lastHeartbeatTime: "2026-12-29T17:48:31Z"
      lastTransitionTime: "2026-12-29T17:48:31Z"
      message: The drain is for NodeMaintenance rewire
      reason: DrydockMaintenance
      status: "False"
      type: Drained
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      node.kubernetes.io/exclude-from-external-load-balancers: null
    name: $(queued-node)
  spec:
    taints:
    - effect: PreferNoSchedule
      key: drydock.dev/maintenance
    unschedulable: null
  status:
    conditions:
    - lastHeartbeatTime: "2026-12-29T17:48:22Z"
      lastTransitionTime: "2026-12-29T17:48:22Z"
      message: The node waits for its turn in NodeMaintenance rewire
      reason: DrydockMaintenance
      status: "True"
      type: MaintenancePlanned
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
      drydock.dev/marks: '{"version":1,"action":"Drain","startedAt":"2026-12-29T17:48:26Z","cordon":true,"surge":true,"shield":{}}'
    labels:
      node.kubernetes.io/exclude-from-external-load-balancers: null
    name: $(surging-node)
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-29T17:48:27Z"
    unschedulable: true
  status:
    conditions:
    - lastHeartbeatTime: "2026-12-29T17:48:27Z"
      lastTransitionTime: "2026-12-29T17:48:27Z"
      message: The node is out of service for NodeMaintenance kernel
      reason: DrydockMaintenance
      status: "True"
      type: MaintenanceInProgress
    - lastHeartbeatTime: "2026-12-29T17:48:27Z"
      lastTransitionTime: "2026-12-29T17:48:27Z"
      message: The drain is for NodeMaintenance kernel
      reason: DrydockMaintenance
      status: "True"
      type: DrainInProgress
    - lastHeartbeatTime: "2026-12-29T17:48:27Z"
      lastTransitionTime: "2026-12-29T17:48:27Z"
      message: The drain is for NodeMaintenance kernel
      reason: DrydockMaintenance
      status: "False"
      type: Drained
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      node.kubernetes.io/exclude-from-external-load-balancers: null
    name: $(outdated-node)
  spec:
    taints:
    - effect: PreferNoSchedule
      key: drydock.dev/outdated
    - effect: PreferNoSchedule
      key: node.cluster.x-k8s.io/outdated-revision
    unschedulable: null
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      drydock.dev/surge: '{"version":1,"podTemplateHash":"first","replicaSet":"solo-first","replicaSetUID":"$(replicaset-uid)","deployment":"solo","deploymentUID":"$(deployment-uid)","since":"2026-12-29T17:48:27Z"}'
    labels:
      pod-template-hash: null
    name: solo-0
    namespace: $(apps)
    ownerReferences: null
stoppedAt: "2026-12-29T17:48:47Z"
