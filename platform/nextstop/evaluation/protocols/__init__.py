"""Which check-ins are learned and which are scored, and the scorers that are particular to a protocol."""
