seed: 4652
clusters: [{workers: [2], maxSurge: 1}]
rules: {maxDraining: 2}
events:
- {at: 6, do: maintain, pick: 8, job: {nodes: 1, from: 2, until: 24}}
- {at: 39, do: deleteDrains, pick: 3, for: 19}
