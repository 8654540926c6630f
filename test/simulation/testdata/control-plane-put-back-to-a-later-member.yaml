seed: 6205
clusters: [{workers: [2], members: 3, maxSurge: 1}]
rules: {maxDraining: 1, checkEvery: 8, workloads: true}
events:
- {at: 6, do: newImage, pick: 5}
- {at: 19, do: badImage, pick: 3, for: 65}
