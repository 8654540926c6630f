seed: 1248
clusters: [{workers: [2, 2], maxSurge: 2}]
rules: {maxDraining: 2, checkEvery: 8}
events:
- {at: 6, do: badImage, pick: 3, for: 27}
- {at: 39, do: newImage, pick: 7}
