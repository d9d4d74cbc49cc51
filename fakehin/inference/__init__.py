"""Trained models, their checkpoints, and predictions. Nothing here imports Lightning."""
