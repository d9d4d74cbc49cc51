"""Datasets and the table reader: files in, records out."""
