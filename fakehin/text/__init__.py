"""Tokens and normal forms, which data, featurizers and inference share."""
