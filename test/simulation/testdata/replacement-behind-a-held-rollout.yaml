seed: 615
clusters: [{workers: [1], maxSurge: 0}]
rules: {maxDraining: 1}
events:
- {at: 10, do: maintain, pick: 11, job: {nodes: 1, doneWhen: Replaced, replacement: First}}
- {at: 14, do: crash, pick: 9, for: 30}
- {at: 34, do: badImage, pick: 10, for: 81}
