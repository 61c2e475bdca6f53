# DRPR as printed. docs/papers.md gives the reason for each value that the paper leaves open.
preset: drpr
block: 32
schedule:
  grow_after: null
graph:
  window: 10
candidates:
  choice: popularity
  own: 5
  also_visit: 5
  same_category: 5
  same_zone: 5
  discovery: 0
  nearby: 0
  trending: 0
discovery:
  enabled: false
representation:
  dimensions: 200
  steps: 1
  sample_after: null
  feedback_rate: 0.001
policy:
  inputs: graph
  activation: relu
  learning_rate: 0.001
  weight_decay: 0
  gamma: 0.9
  imitation_weight: 0
  average_over: 1
reward:
  distance_weight: 0.3333
  category_weight: 0.3333
  place_weight: 0.3333
replay:
  capacity: 5000
  batch_size: 32
  candidates: null
  checkins_per_update: 16
  slow_after: null
  early_updates: 0
  priority: td
  temperature: 1
