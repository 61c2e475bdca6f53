"""Baselines that predict the next check-in: by counting, by factorisation, and from sequences."""
