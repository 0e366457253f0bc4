"""Figures and HTML reports, made from a result alone."""
