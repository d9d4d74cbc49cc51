"""The News-HIN, its schema and its batches."""
