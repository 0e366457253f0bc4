"""The tables of a stratification or an assignment, made from its result."""

from collections.abc import Iterable, Iterator

import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.omics.drivers import driver_table
from distnet.scheduler import loaded
from distnet.subtypes.model import drivers_of
from distnet.subtypes.selection import with_k_dimension

_ROWS_AT_ONCE = 100_000
_COMPARED_GENES = 20


def subtype_tables(result: xr.Dataset) -> dict[str, pd.DataFrame | Iterable[pd.DataFrame]]:
    """Each file's content, by name."""
    result = with_k_dimension(result)
    tables: dict[str, pd.DataFrame | Iterable[pd.DataFrame]] = {"subtypes.tsv": _patients(result)}
    if "driver" in result.dims:
        tables["drivers.tsv"] = driver_table(drivers_of(result))
    if "driver_overlap" in result:
        tables["fit.tsv"] = _fit_table(result)
    if "subtype_at_k" in result:
        tables["stability.tsv"] = stability_table(result)
        if result.sizes["k"] > 1:
            tables["subtypes_by_k.tsv"] = _patients_by_k(result)
        if result.attrs["parameters"].get("consensus_matrix"):
            tables["consensus.tsv"] = _consensus_matrix(result)
    return tables


def stability_table(result: xr.Dataset) -> pd.DataFrame:
    """One row for each k, with the measures that the result's method has."""
    table, findings = pd.DataFrame({"k": result["k"]}), result.attrs["findings"]

    def measures(*names: str) -> dict[str, Array]:
        return {name: result[name].to_numpy() for name in names if name in result}

    table = table.assign(**measures("held_out", "held_out_error", "repeatability", "stability"))
    for shuffled in measures("shuffled_stability", "shuffled_explained").values():
        table = table.assign(shuffled_mean=shuffled.mean(axis=1), shuffled_max=shuffled.max(axis=1))
    subtypes = result["subtype_at_k"].to_numpy()
    return table.assign(
        **measures("p", "reproducibility"),
        smallest_subtype=[pd.Series(row[row > 0]).value_counts().min() for row in subtypes],
        recommended=(table["k"] == findings["k"])
        & (findings["structured"] is not False or findings["k"] == 1),
        **measures("explained", "gap", "network_moved"),
    )


def _in_pieces(result: xr.Dataset, names: list[str]) -> Iterator[xr.Dataset]:
    wanted = loaded(result[[name for name in names if name in result]])
    for first in range(0, result.sizes["patient"], _ROWS_AT_ONCE):
        yield wanted.isel(patient=slice(first, first + _ROWS_AT_ONCE))


def _blank_if_none(subtypes: pd.Series) -> pd.Series:
    return subtypes.astype("Int8").mask(subtypes == 0)


def _patients(result: xr.Dataset) -> Iterator[pd.DataFrame]:
    names = ["subtype", "confidence", "burden", "network_burden", "fitted", "reason"]
    names += ["hypermutated", "fit"]
    for piece in _in_pieces(result, names):
        table = piece.to_dataframe().reset_index().round({"confidence": 4, "fit": 4})
        yield table.assign(subtype=_blank_if_none(table["subtype"]))


def _patients_by_k(result: xr.Dataset) -> Iterator[pd.DataFrame]:
    for piece in _in_pieces(result, ["subtype_at_k"]):
        table = piece["subtype_at_k"].T.to_pandas().apply(_blank_if_none)
        yield table.add_prefix("k").reset_index()


def _consensus_matrix(result: xr.Dataset) -> Iterator[pd.DataFrame]:
    from distnet.subtypes.netnmf.votes import consensus_rows  # numba is slow to import

    k, patients = result.attrs["findings"]["k"], result.indexes["patient"]
    for first, rows in consensus_rows(result["run_label"].sel(k=k).to_numpy(), k):
        index = patients[first : first + len(rows)]
        yield pd.DataFrame(rows.round(4), index, patients).reset_index()


def _fit_table(result: xr.Dataset) -> pd.DataFrame:
    """Each subtype's commonest drivers in the model's cohort, beside the new one."""
    table = result[["model_frequency", "new_frequency", "driver_overlap", "contradicted"]]
    table = table.to_dataframe(["group", "feature"]).reset_index()
    table = table.rename(columns={"group": "subtype", "feature": "gene"})
    table["subtype"] += 1
    table = table.sort_values(["subtype", "model_frequency", "gene"], ascending=[True, False, True])
    return table.groupby("subtype").head(_COMPARED_GENES).round(4)
