"""Training on RLlib."""
