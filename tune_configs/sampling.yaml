description: >-
  Which check-ins should be replayed: any, those with a high reward, or those with a high TD error? And should a batch
  be drawn from the softmax of the priorities, or be the highest of them? (DRPR eq. 2 and 3)
preset: drpr
protocol: paper
seeds: 3
grid:
  - replay.priority: [uniform]
  - replay.priority: [reward, td]
    replay.draw: [softmax, top-k]
