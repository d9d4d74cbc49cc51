"""Node types: what an article links to."""
