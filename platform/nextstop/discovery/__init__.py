"""Places that a user has never visited."""
