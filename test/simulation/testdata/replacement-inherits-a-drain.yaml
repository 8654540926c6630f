seed: 18
clusters: [{workers: [2], maxSurge: 2}]
rules: {maxDraining: 3}
events:
- {at: 10, do: maintain, pick: 4, job: {nodes: 2, doneWhen: Replaced, replacement: First}}
- {at: 16, do: maintain, pick: 1, for: 1, job: {nodes: 1, doneWhen: Replaced, replacement: After}}
