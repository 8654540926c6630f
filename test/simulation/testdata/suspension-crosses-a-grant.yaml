seed: 7730
clusters: [{workers: [2], maxSurge: 1}]
rules: {maxDraining: 3}
events:
- {at: 5, do: lag, pick: 3, for: 25}
- {at: 15, do: maintain, pick: 6, job: {nodes: 1, doneWhen: Replaced, replacement: After}}
- {at: 29, do: upgrade, pick: 10}
