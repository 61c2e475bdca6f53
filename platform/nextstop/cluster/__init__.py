"""Starting or joining Ray, and the graph actor with its followers. Nothing else in the library imports Ray."""
