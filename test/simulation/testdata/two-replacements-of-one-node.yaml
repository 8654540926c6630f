seed: 1300
clusters: [{workers: [2], maxSurge: 2}]
rules: {maxDraining: 2, soak: 20}
events:
- {at: 5, do: maintain, pick: 10, job: {nodes: 2, doneWhen: Replaced, replacement: After}}
- {at: 8, do: lag, pick: 3, for: 21}
- {at: 11, do: otherTool, pick: 6, for: 74}
- {at: 50, do: maintain, pick: 6, job: {nodes: 1, doneWhen: Replaced, replacement: After}}
