seed: 37
clusters: [{workers: [3], maxSurge: 0}]
rules: {maxDraining: 3, checkEvery: 2}
events:
- {at: 9, do: maintain, pick: 10, job: {nodes: 1, doneWhen: Replaced, replacement: After}}
- {at: 9, do: crash, pick: 10, for: 21}
- {at: 35, do: badImage, pick: 8, for: 73}
