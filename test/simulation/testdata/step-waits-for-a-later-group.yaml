seed: 1139
clusters: [{workers: [2, 1], maxSurge: 0}]
rules: {maxDraining: 3, soak: 20}
events:
- {at: 9, do: upgrade, pick: 3}
- {at: 25, do: badImage, pick: 3, for: 26}
