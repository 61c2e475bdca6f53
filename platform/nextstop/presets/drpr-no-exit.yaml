# DRPR′: no visit ever leaves the graph.
preset: drpr-no-exit
extends: drpr
graph:
  window: null
