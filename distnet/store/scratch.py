"""Temporary files that last as long as this process, since lazy Datasets may refer to them."""

import atexit
import functools
import tempfile


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="distnet-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)  # left to the finaliser, it would warn
    return folder


def scratch_path(name: str) -> str:
    """A new path that ends in `name`, in a private folder under TMPDIR."""
    return f"{tempfile.mkdtemp(dir=_scratch_folder().name)}/{name}"


def clear_scratch() -> None:
    """Remove every scratch file now. A normal exit does so by itself."""
    _scratch_folder().cleanup()
    _scratch_folder.cache_clear()
