seed: 205
clusters: [{workers: [2], maxSurge: 1}]
rules: {maxDraining: 1, checkEvery: 8}
events:
- {at: 10, do: badImage, pick: 4, for: 85}
- {at: 44, do: maintain, pick: 2, job: {nodes: 1}}
