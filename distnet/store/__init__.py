"""Versioned, checksummed Zarr stores."""
