seed: 6682
clusters: [{workers: [2], maxSurge: 0}]
rules: {maxDraining: 2}
events:
- {at: 10, do: maintain, pick: 1, job: {nodes: 1, doneWhen: Replaced, replacement: First, giveUpAfter: 30}}
- {at: 15, do: blockDrain, pick: 7, for: 85}
