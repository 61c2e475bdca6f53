"""The one set of `rules` for a check-in, applied to `values` one at a time and to whole `columns`."""
