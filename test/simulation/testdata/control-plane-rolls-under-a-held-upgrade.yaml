seed: 6962
clusters: [{workers: [2], members: 3, maxSurge: 1}]
rules: {maxDraining: 3}
events:
- {at: 6, do: maintain, pick: 8, job: {nodes: 2, maxUnavailable: 1}}
- {at: 21, do: upgrade, pick: 4}
- {at: 46, do: badImage, pick: 7, for: 120}
