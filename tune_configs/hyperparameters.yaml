description: Which settings suit these check-ins best? The first trial has the settings that the search started from.
protocol: stream
samples: 48
search:
  policy.learning_rate: {low: 0.0005, high: 0.02, log: true}
  policy.hidden: [[32], [64, 32], [128, 64]]
  policy.average_over: {low: 20, high: 1000, log: true}
  replay.batch_size: [64, 128, 256]
  replay.checkins_per_update: {low: 24, high: 128, log: true}
  replay.early_updates: {low: 0, high: 4}
  graph.window: {low: 50, high: 500, log: true}
  candidates.own: {low: 20, high: 70}
  candidates.also_visit: {low: 5, high: 40}
  candidates.nearby: {low: 5, high: 40}
