seed: 25
clusters: [{workers: [2, 1], maxSurge: 1}]
rules: {maxDraining: 1, checkEvery: 2}
events:
- {at: 35, do: badImage, pick: 9, for: 55}
