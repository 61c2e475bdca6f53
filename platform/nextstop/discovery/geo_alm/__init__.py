"""Geo-ALM: pairwise ranking against an adversary, with places and regions. docs/papers.md maps its equations."""
