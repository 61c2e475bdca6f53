"""One writer of the graph, the numbered feed of its changes, and the followers that apply them."""
