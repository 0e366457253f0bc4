"""The steps that begin with expression, taking all that the analyses take."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import xarray as xr

from distnet.formats.expression.reader import read_expression
from distnet.formats.networks.edges import read_edges
from distnet.formats.networks.names import read_names
from distnet.grn import counts
from distnet.grn import cross_products as products
from distnet.grn.activity import scores

Result = TypeVar("Result")


def _reading(step: Callable[..., Result]) -> Callable[..., Result]:
    """The step, with any input that is not labelled data yet read as the analyses read it."""

    @functools.wraps(step)
    def read_first(*arguments: Any, **keywords: Any) -> Result:
        given = inspect.signature(step).bind(*arguments, **keywords).arguments
        known: set[str] = set()
        for name in ("regulators", "targets", "prior", "regulons", "expression"):
            if not isinstance(source := given.get(name), xr.Dataset | xr.DataArray | None):
                is_list = name in ("regulators", "targets")
                read = read_expression if name == "expression" else read_edges
                given[name] = read_names(source) if is_list else read(source, regulators=known)
            for dim in {"gene", "regulator"} & set(getattr(given.get(name), "indexes", ())):
                known = known or set(given[name][dim].values)  # they show which side has the genes
        return step(**given)

    return read_first


normalise_counts = _reading(counts.normalise_counts)
cross_products = _reading(products.cross_products)
regulator_activities = _reading(scores.regulator_activities)
