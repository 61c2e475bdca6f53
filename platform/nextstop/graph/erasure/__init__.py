"""Erasing people: which places go with them, the tombstones that keep them gone, and their rows in old files."""
