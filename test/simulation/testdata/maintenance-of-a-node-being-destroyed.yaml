seed: 4329
clusters: [{workers: [2, 1], maxSurge: 1}]
rules: {maxDraining: 1}
events:
- {at: 9, do: maintain, pick: 4, job: {nodes: 1, doneWhen: Replaced, replacement: First}}
- {at: 12, do: lag, pick: 7, for: 16}
- {at: 32, do: lag, pick: 7, for: 15}
- {at: 48, do: maintain, pick: 3, job: {nodes: 3, maxUnavailable: 1}}
