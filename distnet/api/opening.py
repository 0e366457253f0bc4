"""`distnet.open`."""

from distnet.store.reading import open_store as open

__all__ = ["open"]
