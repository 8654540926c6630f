seed: 1293
clusters: [{workers: [2, 2], maxSurge: 0}]
rules: {maxDraining: 2, oneZone: true}
events:
- {at: 7, do: badImage, pick: 3, for: 35}
- {at: 36, do: upgrade, pick: 6}
