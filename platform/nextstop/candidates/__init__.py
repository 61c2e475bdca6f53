"""Which places a query may get. Start at `choice.choose_candidates`, and `query.Query`."""
