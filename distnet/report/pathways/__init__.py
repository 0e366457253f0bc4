"""Figures and report of the pathway analysis."""
