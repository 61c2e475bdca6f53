# RIRL without its gates, its sliding baselines and its reward feedback.
preset: imup
extends: rirl
representation:
  mixing_rate: 0.5
  feedback_rate: 0
reward:
  baseline_window: 0
