preset: nextstop
seed: 0
holdout: 0.2
block: 128
observe_every: 1
query_time: true
runners: 1
learners: 1
gpus_per_learner: 0.0
graph_gpus: 0.0
checkpoint_s: 15.0
graph:
  window: 200
  former_places: 1000
  max_users: 1000000
  idle_days: null
  zone_km: 1.0
privacy:
  min_visitors: 3
  min_visitors_other: 5
  min_visitors_with_regular: 10
  categories:
  - Home (private)
  - Home
  - Residential Building (Apartment / Condo)
  - Housing Development
  - Apartment
  - Condo
  kinds:
    home: []
    medical: []
    religious: []
    work: []
    school: []
    transit: []
    road: []
    parking: []
    bank: []
    government: []
    lodging: []
    venue: []
    area: []
candidates:
  choice: relevance
  own: 43
  also_visit: 20
  same_category: 2
  same_zone: 2
  discovery: 14
  nearby: 15
  trending: 4
suggest:
  leave_out:
  - home
  - medical
  - religious
  - work
  - school
  - transit
  - road
  - parking
  - bank
  - government
  - lodging
  - area
  per_category: 3
representation:
  enabled: true
  model: translation
  dimensions: 4
  feedback_rate: 0.0
  mixing_rate: null
  static: false
  neighbours: 8
  layers: 1
  steps: 2
  negatives: 8
  margin: 1.0
  learning_rate: 0.1
  shared_learning_rate: 0.003
discovery:
  enabled: true
  first_fit: 512
  growth: 2.0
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
  inputs: paths
  outputs: 0
  head: null
  hidden:
  - 4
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
  function: null
replay:
  capacity: 50000
  batch_size: 32
  checkins_per_update: 64.0
  early_updates: 1.0
  priority: uniform
  draw: softmax
  temperature: 0.1
feedback:
  tap_weight: 1.0
  visit_weight: 2.0
  dismissal_weight: 1.0
  visit_hours: 48.0
  epsilon: 0.05
  gamma: 0.0
  priority: td
  learning_rate: 0.001
  capacity: 30000
  report_hours: 8760000.0
  open_lists: 200000
  keep_days: 365000.0
