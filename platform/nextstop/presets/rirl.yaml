# DRPR's forerunner: a static graph, gated updates in the context of traffic, and a plain DQN over all places.
preset: rirl
extends: drpr
graph:
  window: 200  # it has no exit mechanism; the window only has to hold an hour's moves
candidates:
  choice: all
representation:
  model: gated
  dimensions: 100  # the user's vector and the graph's make a state of 200
policy:
  inputs: user-and-graph
  outputs: 4096
