seed: 7363
clusters: [{workers: [2], maxSurge: 1}]
rules: {maxDraining: 1, soak: 20}
events:
- {at: 9, do: maintain, pick: 8, job: {nodes: 1, doneWhen: Replaced, replacement: After}}
- {at: 10, do: crash, pick: 2, for: 30}
- {at: 14, do: maintain, pick: 6, job: {nodes: 2, doneWhen: Rebooted}}
- {at: 25, do: deleteDrains, pick: 2, for: 27}
