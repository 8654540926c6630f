seed: 490
clusters: [{workers: [2], maxSurge: 1}]
rules: {maxDraining: 2, checkEvery: 2}
events:
- {at: 8, do: badImage, pick: 1, for: 94}
- {at: 24, do: maintain, pick: 8, job: {nodes: 2}}
