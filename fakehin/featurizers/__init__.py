"""Featurizers: texts in, features out."""
