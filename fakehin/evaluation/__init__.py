"""Metrics, their intervals, calibration and significance."""
