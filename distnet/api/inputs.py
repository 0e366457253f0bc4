"""The inputs of an analysis, once read: what they hold, and whether they belong together."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

from distnet.compute.progress import note, quietly
from distnet.formats.account import describe
from distnet.formats.obeying import require_obeyed
from distnet.formats.overlap import require_overlap

Inputs = Mapping[str, xr.Dataset]


def announce(inputs: Mapping[str, xr.Dataset | pd.DataFrame], quiet: bool = False) -> None:
    """Show what each reader kept and left out, and refuse an option that none obeyed."""
    with quietly(quiet):
        for name, dataset in inputs.items():
            if account := dataset.attrs.get("account"):
                note(f"{name.replace('_', ' ').capitalize()}: " + "\n".join(describe(account)))
    require_obeyed()


def require_shared(inputs: Inputs, first: str, second: str, *dims: str) -> None:
    """Refuse two inputs whose labels hardly overlap. Give two `dims` if they are named apart."""

    def side(name: str, dim: str) -> tuple[Any, str]:
        return inputs[name][dim].to_numpy(), f"the {dim}s of {source_of(inputs, name)}"

    what = "genes" if dims[0] == "target" else f"{dims[0]}s"
    require_overlap(*side(first, dims[0]), *side(second, dims[-1]), what=what)


def source_of(inputs: Inputs, name: str) -> str:
    """An input, as a message names it."""
    source = inputs[name].attrs.get("account", {}).get("source")
    return f"the {name.replace('_', ' ')}" + (f" ({source})" if source else "")
