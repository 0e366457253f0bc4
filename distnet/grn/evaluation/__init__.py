"""Scoring predicted networks against a gold standard."""
