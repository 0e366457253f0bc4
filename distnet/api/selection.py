"""Turning a result with several k to one of them."""

import xarray as xr

from distnet.report.sentences import describe as about_description
from distnet.report.sentences import subtypes as about_subtypes
from distnet.store.address import Address
from distnet.store.reading import open_store
from distnet.subtypes.describe.description import describe_again
from distnet.subtypes.selection import narrowed


def at_k(result: xr.Dataset | Address, k: int) -> xr.Dataset:
    """Turn a result of `stratify` to another of the k that it tried.

    Parameters
    ----------
    result
        The result, or its output folder.
    k
        One of its `candidate_k`.

    Returns
    -------
    xarray.Dataset
        The result at that k alone. Its subtypes, statistics, findings and notes follow, and so do
        figures and later analyses.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=150, subtypes=3, genes=300)
    >>> result = distnet.stratify(cohort.mutations, cohort.network, "2-3", quiet=True)
    >>> int(result["subtype"].max()), int(at_k(result, 2)["subtype"].max())
    (3, 2)
    """
    result = result if isinstance(result, xr.Dataset) else open_store(result)
    turned = describe_again(narrowed(result, int(k)))
    turned.encoding = {}  # it is no longer what the store holds
    return turned.assign_attrs(notes=notes(turned))


def notes(result: xr.Dataset) -> list[str]:
    """All that a stratification or an assignment says about itself."""
    return [*about_subtypes.notes(result), *about_description.notes(result)]
