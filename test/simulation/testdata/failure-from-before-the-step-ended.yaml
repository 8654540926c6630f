seed: 588
clusters: [{workers: [3], maxSurge: 0}]
rules: {maxDraining: 3, checkEvery: 2}
events:
- {at: 5, do: maintain, pick: 10, job: {nodes: 2, doneWhen: Replaced, replacement: After}}
- {at: 8, do: failCheck, pick: 9, for: 11}
- {at: 25, do: badImage, pick: 9, for: 49}
