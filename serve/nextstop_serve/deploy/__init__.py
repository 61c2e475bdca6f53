"""Running the service on Ray: its actors, the command that starts it, and watching it."""
