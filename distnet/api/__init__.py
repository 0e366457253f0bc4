"""The public functions: users' inputs to Datasets, then an analysis."""
