seed: 7146
clusters: [{workers: [2], maxSurge: 2}]
rules: {maxDraining: 3, checkEvery: 8, workloads: true}
events:
- {at: 30, do: failNode, pick: 4, for: 110}
- {at: 46, do: badImage, pick: 1, for: 66}
- {at: 54, do: failNode, pick: 1, for: 104}
