"""Baselines that rank the places that a user has never visited. Each is a `discoverer.Discoverer`."""
