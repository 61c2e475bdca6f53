# DRPR*: the embeddings are those of the static graph, of places, categories and zones.
preset: drpr-static
extends: drpr
representation:
  static: true
