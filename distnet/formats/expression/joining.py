"""Several files of expression as one."""

import numpy as np
import pandas as pd
import xarray as xr

from distnet.errors import InputError
from distnet.formats.account import Account
from distnet.formats.datasets import labelled, nothing_kept
from distnet.formats.expression.samples import require_distinct
from distnet.formats.labels import as_index, as_names, file_labels

FEWEST_GENES_FOR_A_SCALE = 100


def joined(parts: list[xr.Dataset], sources: list[str], account: Account) -> xr.Dataset:
    """The samples of all parts, with the genes and the columns of `obs` that all of them have."""
    from distnet.store.sparse import is_sparse  # Dask is slow to import

    _require_one_scale(parts, sources)
    counts = pd.Series(np.concatenate([part["gene"].values for part in parts])).value_counts()
    genes = np.sort(counts.index[counts == len(parts)].to_numpy(object))
    account.leave_out("genes that some file lacks", len(counts) - len(genes))
    if not len(genes):
        raise nothing_kept(account, "gene that is in every file")
    columns = [{(name, a.dtype == object) for name, a in part.coords.items()} for part in parts]
    shared = {name for name, _ in set.intersection(*columns)} - {"gene"}
    obs = {n: np.concatenate([part[n] for part in parts]) for n in parts[0].coords if n in shared}
    samples, matrices = obs.pop("sample"), [p["expression"].sel(gene=genes).data for p in parts]
    if any(map(is_sparse, matrices)):
        files = np.repeat(as_names(file_labels(sources)), [part.sizes["sample"] for part in parts])
        obs.setdefault("file", files)
        if as_index(samples).has_duplicates:  # each run draws on the same barcodes
            account.note("Cells share their names, so each has gained that of its file.")
            samples = files + ":" + samples
    require_distinct(samples, account.source)
    order = np.argsort(samples)
    levels = ("sample", "gene"), np.concatenate(matrices)[order]
    dataset = labelled({"expression": levels}, sample=samples[order], gene=genes)
    return dataset.assign_coords({name: ("sample", values[order]) for name, values in obs.items()})


def _require_one_scale(parts: list[xr.Dataset], sources: list[str]) -> None:
    """Otherwise every gene would tell the files apart, and so seem to regulate every other."""
    from distnet.data.scale import survey  # Dask is slow to import

    found = {
        survey(part["expression"]).scale: source
        for part, source in zip(parts, sources, strict=True)
        if part.sizes["gene"] >= FEWEST_GENES_FOR_A_SCALE
    }
    if (logged := found.pop("logged", None)) and found:
        scale, other = found.popitem()
        what = "raw counts" if scale == "counts" else "values that are not logged"
        raise InputError(
            f"{other} holds {what}, but {logged} holds logged or scaled values. "
            "Put them on one scale."
        )
