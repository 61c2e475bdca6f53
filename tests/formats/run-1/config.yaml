preset: nextstop
seed: 0
holdout: 0.2
block: 128
runners: 1
graph:
  window: 12
  former_places: 1000
  max_users: 1000000
  idle_days: null
  zone_km: 1.0
privacy:
  min_visitors: 3
  categories:
  - Home (private)
  - Home
  - Residential Building (Apartment / Condo)
  - Housing Development
  - Apartment
  - Condo
candidates:
  own: 45
  also_visit: 25
  same_category: 3
  same_zone: 5
  nearby: 17
  trending: 5
representation:
  enabled: true
  dimensions: 4
  neighbours: 8
  layers: 1
  steps: 2
  negatives: 8
  margin: 1.0
  learning_rate: 0.1
  shared_learning_rate: 0.003
policy:
  hidden:
  - 8
  learning_rate: 0.003
  gamma: 0.0
  epsilon: 0.05
  td_weight: 1.0
  imitation_weight: 1.0
  target_every: 100
  average_over: 200
reward:
  distance_weight: 0.2
  category_weight: 0.2
  place_weight: 0.6
  baseline_window: 1000
replay:
  capacity: 50000
  batch_size: 32
  checkins_per_update: 64.0
  early_updates: 1.0
  priority: uniform
  draw: softmax
  temperature: 0.1
