"""Fitting a model on Lightning, and scoring it."""
