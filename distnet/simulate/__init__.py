"""Data with a planted truth, at any size."""
