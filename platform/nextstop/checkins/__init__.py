"""Reading, validating and ordering check-ins."""
