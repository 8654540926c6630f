seed: 955
clusters: [{workers: [2, 2], maxSurge: 1}]
rules: {maxDraining: 2, maxUnavailable: 2}
events:
- {at: 8, do: upgrade, pick: 9}
- {at: 20, do: scale, pick: 7, for: 20}
- {at: 26, do: scale, pick: 3, for: 41}
