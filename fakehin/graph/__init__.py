"""The News-HIN, its schema, splits, batches and audit."""
