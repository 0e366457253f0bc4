"""Users' files to Datasets, all through one table reader."""
