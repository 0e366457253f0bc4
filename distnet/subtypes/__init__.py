"""Tumour subtypes by network-based stratification."""
