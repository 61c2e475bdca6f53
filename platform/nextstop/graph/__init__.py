"""The dynamic knowledge graph and its exit mechanism."""
