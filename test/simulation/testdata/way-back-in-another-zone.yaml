seed: 5555
clusters: [{workers: [2, 1], maxSurge: 1}]
rules: {maxDraining: 3, oneZone: true, checkEvery: 8}
events:
- {at: 8, do: maintain, pick: 8, job: {nodes: 3, maxUnavailable: 1, doneWhen: Rebooted}}
- {at: 44, do: badImage, pick: 7, for: 27}
