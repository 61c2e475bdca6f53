description: >-
  What helps the feedback head: priorities in its replay, a discount above 0, more or less exploration, or another
  reward for a visit? The first trial has the defaults, and each other one changes a single setting.
protocol: feedback
metric: taps_per_list
grid:
  - feedback.priority: [td, uniform, reward]
  - feedback.gamma: [0.5]
  - feedback.epsilon: [0, 0.3]
  - feedback.visit_weight: [0, 8]
