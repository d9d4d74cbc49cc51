"""`data inspect` and the leak audit."""
