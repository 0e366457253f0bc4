"""Figures and reports of regulatory networks and of their evaluation."""
