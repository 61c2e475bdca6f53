"""The dynamic knowledge graph of users and places. Start at `graph.Graph`; `schema` has what kernels ask of it."""
