"""Other ways to order suggestions, for the `feedback` protocol."""
