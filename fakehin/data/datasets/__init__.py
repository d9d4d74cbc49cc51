"""The built-in datasets, one to a file, and their downloads."""
