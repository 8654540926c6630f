seed: 5364
clusters: [{workers: [2, 2], maxSurge: 1}]
rules: {maxDraining: 1}
events:
- {at: 27, do: badImage, for: 65}
- {at: 33, do: lag, pick: 8, for: 30}
- {at: 49, do: deleteMachine, pick: 4, for: 55}
