# The default, made lighter for streams of millions. docs/performance.md has what it gains and what it costs.
preset: large
holdout: 0.05
block: 4096
observe_every: 4
candidates:
  own: 30
  also_visit: 12
  same_category: 0
  same_zone: 0
  discovery: 8
  nearby: 12
  trending: 2
representation:
  enabled: false
discovery:
  growth: 4
  related: 24
  epochs: 0
replay:
  batch_size: 256
  checkins_per_update: 1024
