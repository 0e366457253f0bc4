"""The errors that distnet raises on purpose. Each message names the cause and the fix."""


class DistnetError(Exception):
    """A failure that its message explains in full, so the command line shows no traceback."""


class InputError(DistnetError, ValueError):
    """A file, an option or an output folder that cannot be used as given."""


class StoreError(InputError):
    """A store or checkpoint that is unfinished, damaged or from a newer distnet."""


class ClusterError(DistnetError):
    """Workers that cannot start, cannot be reached or cannot do the job."""
