preset: drpr
seed: 0
holdout: 0.2
block: 128
query_time: true
runners: 1
graph:
  window: 10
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
  choice: popularity
  own: 5
  also_visit: 5
  same_category: 5
  same_zone: 5
  discovery: 0
  nearby: 0
  trending: 0
representation:
  enabled: true
  model: translation
  dimensions: 4
  feedback_rate: 0.001
  mixing_rate: null
  static: false
  neighbours: 8
  layers: 1
  steps: 1
  negatives: 8
  margin: 1.0
  learning_rate: 0.1
  shared_learning_rate: 0.003
discovery:
  enabled: false
  first_fit: 512
  related: 8
  dimensions: 2
  epochs: 1
  away_days: 14.0
geo_alm:
  dimensions: 48
  epochs: 30
  steps: 4
  learning_rate: 0.07
  l2: 4.5
  repeat_weight: 2.0
  user_balance: 0.2
  negatives: 16
  skip_margin: 1.0
  pool: 512
  adversary: true
  uniform_weight: 1.5
  generator_learning_rate: 0.01
  follow: 1.0
  temperature: 1.0
  entropy: 0.3
  reward_baseline: true
  regions: true
  region_km: 0.4
  region_l2: 40.0
  neighbours: 10
  place_context: 1.5
  region_context: 1.0
policy:
  inputs: graph
  outputs: 0
  hidden:
  - 4
  learning_rate: 0.001
  gamma: 0.9
  epsilon: 0.05
  td_weight: 1.0
  imitation_weight: 0.0
  target_every: 100
  average_over: 1
reward:
  distance_weight: 0.3333
  category_weight: 0.3333
  place_weight: 0.3333
  baseline_window: 1000
replay:
  capacity: 5000
  batch_size: 32
  checkins_per_update: 16.0
  early_updates: 1.0
  priority: td
  draw: softmax
  temperature: 1.0
