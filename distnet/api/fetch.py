"""References by name."""

import dataclasses

import pandas as pd

from distnet.errors import InputError
from distnet.formats.references import catalogue


def references() -> pd.DataFrame:
    """The known references by name, with their source, citation and terms. Downloads nothing.

    Returns
    -------
    pandas.DataFrame
        A row for each reference.

    Examples
    --------
    >>> references().loc["hallmarks", "kind"]
    'gene_sets'
    """
    rows = [
        dataclasses.asdict(known) | {"path": str(known.path or ""), "is_cached": known.is_cached}
        for known in catalogue().values()
    ]
    return pd.DataFrame(rows).set_index("name")


def fetch(name: str) -> str:
    """Download and check a reference, unless it is in the cache.

    Parameters
    ----------
    name
        One of those that `references` lists.

    Returns
    -------
    str
        The file's path.
    """
    if name.lower() not in catalogue():
        raise InputError(f"There is no reference {name}. Choose from {', '.join(catalogue())}.")
    return catalogue()[name.lower()].fetched()
