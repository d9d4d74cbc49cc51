"""Models, one to a file, and the graph operations that they share."""
