"""Fake news detection on a graph of articles, their creators and their subjects."""
