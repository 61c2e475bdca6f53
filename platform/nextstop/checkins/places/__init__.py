"""What is known of places before there is a graph: the catalogue, positions, kinds of category, and privacy."""
