seed: 5382
clusters: [{workers: [2, 2], maxSurge: 0}]
rules: {maxDraining: 1, maxUnavailable: 2}
events:
- {at: 6, do: maintain, pick: 7, job: {nodes: 2, cordonFirst: true, doneWhen: Replaced, replacement: First}}
- {at: 23, do: crash, pick: 11, for: 30}
- {at: 60, do: deleteMachine, pick: 6, for: 81}
