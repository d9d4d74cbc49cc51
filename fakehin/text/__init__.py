"""Tokens, normal forms and the similarity of claims, which data, featurizers and inference share."""
