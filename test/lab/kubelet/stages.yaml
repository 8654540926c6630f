# What kwok does in a kubelet's place. The selectors exclude each other: kwok picks among matches at random.
apiVersion: config.kwok.x-k8s.io/v1alpha1
kind: KwokConfiguration
options:
  cidr: 10.128.0.1/10
  podPlayStageParallelism: 32
  nodePlayStageParallelism: 4
  enablePodsOnNodeSyncListPager: false
  podsOnNodeSyncParallelism: 4
---
# Only the time is written, so the conditions that tests and controllers set stay as they are.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-heartbeat}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: In, values: ["True", "False"]}
  delay: {durationMilliseconds: 40000, jitterDurationMilliseconds: 60000}
  steps:
  - patch:
      subresource: status
      root: status
      type: strategic
      template: |
        conditions:
        - {type: Ready, lastHeartbeatTime: {{ Now | Quote }} }
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: '.metadata.annotations["lab.drydock.dev/behavior"]', operator: NotIn, values: [CrashLoop, Succeed]}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  delay: {durationMilliseconds: 1000}
  steps:
  - patch:
      subresource: status
      root: status
      type: strategic
      template: |
        {{ $now := Now | Quote }}
        phase: Running
        startTime: {{ $now }}
        {{ if not .status.podIP }}
        podIP: {{ PodIPWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace | Quote }}
        {{ end }}
        conditions:
        - {type: Initialized, status: "True", lastTransitionTime: {{ $now }} }
        - {type: ContainersReady, status: "True", reason: null, lastTransitionTime: {{ $now }} }
        - {type: Ready, status: "True", reason: null, lastTransitionTime: {{ $now }} }
        containerStatuses:
        {{ range .spec.containers }}
        - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: true, started: true, state: {running: {startedAt: {{ $now }} } } }
        {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-crash}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchAnnotations: {lab.drydock.dev/behavior: CrashLoop}
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
    - {key: '.status.containerStatuses.[].state.waiting.reason', operator: NotIn, values: [CrashLoopBackOff]}
  steps:
  - patch:
      subresource: status
      root: status
      type: strategic
      template: |
        {{ $now := Now | Quote }}
        phase: Running
        conditions:
        - {type: Initialized, status: "True", lastTransitionTime: {{ $now }} }
        - {type: ContainersReady, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }} }
        - {type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }} }
        containerStatuses:
        {{ range .spec.containers }}
        - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: false, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff} } }
        {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-succeed}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchAnnotations: {lab.drydock.dev/behavior: Succeed}
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
  steps:
  - patch:
      subresource: status
      root: status
      type: strategic
      template: |
        {{ $now := Now | Quote }}
        phase: Succeeded
        conditions:
        - {type: ContainersReady, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now }} }
        - {type: Ready, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now }} }
        containerStatuses:
        {{ range .spec.containers }}
        - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: false, state: {terminated: {exitCode: 0, reason: Completed, finishedAt: {{ $now }} } } }
        {{ end }}
---
# A kubelet deletes a stopped pod with no grace, and leaves its finalizers alone.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-stop}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: '.metadata.finalizers.[]', operator: DoesNotExist}
    - {key: '.metadata.deletionGracePeriodSeconds > 0', operator: In, values: ["true"]}
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq: {expression: 'select(.metadata.annotations["lab.drydock.dev/behavior"] == "SlowStop") | .metadata.deletionTimestamp'}
  steps:
  - delete: true
---
# It reports the end of the containers first, which shows only on a pod that a finalizer keeps.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-stop-kept}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: '.metadata.finalizers.[]', operator: Exists}
    - {key: '.metadata.deletionGracePeriodSeconds > 0', operator: In, values: ["true"]}
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq: {expression: 'select(.metadata.annotations["lab.drydock.dev/behavior"] == "SlowStop") | .metadata.deletionTimestamp'}
  steps:
  - patch:
      subresource: status
      root: status
      type: strategic
      template: |
        {{ $now := Now | Quote }}
        phase: {{ if eq .status.phase "Succeeded" }}Succeeded{{ else }}Failed{{ end }}
        conditions:
        - {type: ContainersReady, status: "False", reason: PodFailed, lastTransitionTime: {{ $now }} }
        - {type: Ready, status: "False", reason: PodFailed, lastTransitionTime: {{ $now }} }
  - delete: true
