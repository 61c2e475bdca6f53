"""From the graph to vectors (DRPR eq. 5-9)."""
