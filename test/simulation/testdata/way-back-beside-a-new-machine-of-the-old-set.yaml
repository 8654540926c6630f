seed: 2684
clusters: [{workers: [2], members: 3, maxSurge: 1}]
rules: {maxDraining: 1, checkEvery: 2, workloads: true}
events:
- {at: 9, do: maintain, pick: 6, job: {nodes: 1, doneWhen: Replaced, replacement: After}}
- {at: 15, do: badImage, pick: 2, for: 77}
