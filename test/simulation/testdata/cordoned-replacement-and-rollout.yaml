seed: 303
clusters: [{workers: [2], maxSurge: 1}]
rules: {maxDraining: 1}
events:
- {at: 6, do: newImage, pick: 6}
- {at: 41, do: maintain, pick: 2, job: {nodes: 1, cordonFirst: true, doneWhen: Replaced, replacement: After}}
