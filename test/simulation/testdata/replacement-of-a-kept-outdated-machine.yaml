seed: 2192
clusters: [{workers: [2], maxSurge: 0}]
rules: {maxDraining: 3}
events:
- {at: 5, do: newImage, pick: 9}
- {at: 25, do: maintain, pick: 10, job: {nodes: 1, cordonFirst: true, doneWhen: Replaced, replacement: First}}
