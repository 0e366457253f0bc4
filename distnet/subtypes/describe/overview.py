"""Each subtype in one row, under a name that says what defines it."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distnet.subtypes.describe.counts import shown_rows
from distnet.subtypes.describe.describe_tables import (
    median_time,
    patients_of,
    table_of,
    with_tables,
)

GENES_IN_NAME = 3
UNNAMED = "no defining gene"
_MOST, _RARE = 0.75, 0.15  # shares of a subtype
_BURDEN_RATIO = 3
_CLEARLY = 1.25


def overview(result: xr.Dataset) -> pd.DataFrame:
    """A row for each subtype: its size, burden, survival and name."""
    groups = patients_of(result).groupby("subtype", observed=True)
    table = groups.size().to_frame("patients")
    if "burden" in result:
        table["median_burden"] = groups["burden"].median()
    if "kaplan_meier" in result.dims:
        curves = dict(list(table_of(result, "kaplan_meier").groupby("subtype")))
        table = table.assign(followed=groups["time"].count(), events=groups["event"].sum())
        table = table.astype({"events": int})
        for name in ("survival", "lower", "upper"):
            medians = {key: median_time(own["time"], own[name]) for key, own in curves.items()}
            table[f"median_{name}"] = [medians.get(subtype, np.nan) for subtype in table.index]
    if names := names_of(result):
        table["name"] = [names.get(subtype, UNNAMED) for subtype in table.index]
    return table.set_axis(pd.Index(list(table.index), name="subtype")).reset_index()


def with_names(result: xr.Dataset) -> xr.Dataset:
    """The result with its subtypes' names, which every figure uses."""
    if result.attrs.get("kind") == "assignment":  # its subtypes are the model's, and so are names
        return result
    result = result.drop_dims("naming", errors="ignore")
    if not (names := names_of(result)):
        return result
    return with_tables(result, naming=pd.DataFrame(names.items(), columns=["subtype", "name"]))


def names_of(result: xr.Dataset) -> dict[Any, str]:
    """Such as "CIC 62%, IDH1 99%" or "EGFR 33%, no IDH1". Empty without markers."""
    if "naming" in result.dims:
        return table_of(result, "naming").set_index("subtype")["name"].to_dict()
    if "marker" not in result.dims or result.attrs.get("kind") == "assignment":
        return {}
    genes, patients, names = differences_of(result), patients_of(result), {}
    patients["has_no_driver"] = _has_no_driver(result)
    for subtype, own in patients.groupby("subtype", observed=True):
        others = patients[patients["subtype"] != subtype]
        names[subtype] = _name(genes[genes["subtype"] == subtype], own, others)
    return names


def differences_of(result: xr.Dataset) -> pd.DataFrame:
    """The genes altered more or less than elsewhere, the clearest of each subtype first."""
    if "difference" in result.dims:
        return table_of(result, "difference")
    # Release 0.1 kept only markers, some of which are not altered at all.
    genes = table_of(result, "marker")
    is_altered = genes["frequency"] > genes["frequency_elsewhere"] + 0.05
    return genes[(genes["role"] == "marker") & is_altered].assign(direction="more")


def _has_no_driver(result: xr.Dataset) -> pd.Series:
    """For each of the sampled patients, whether it has none of the drivers."""
    if "shown_gene" not in result.dims:
        return pd.Series([], dtype=float)
    genes, rows = result.indexes["shown_gene"], shown_rows(result)
    is_driver = result["counted_driver"].sel(counted_gene=genes).to_numpy()
    has_none = result["shown_alteration"].to_numpy()[:, is_driver].sum(axis=1) == 0
    return pd.Series(has_none[rows >= 0], rows[rows >= 0], float)


def _name(genes: pd.DataFrame, own: pd.DataFrame, others: pd.DataFrame) -> str:
    """Each part comes with the share of the subtype's patients that it is true of."""
    more, less = (genes[genes["direction"] == way] for way in ("more", "less"))
    gain = more["frequency"] - more["frequency_elsewhere"]
    more = more.loc[gain.sort_values(ascending=False, kind="stable").index]
    frequent = more[more["frequency"] >= _RARE]
    if frequent.empty and (share := own["has_no_driver"].mean()) >= _MOST:
        return f"no driver {share:.0%}"
    words = [*map(_has, (frequent if len(frequent) else more).itertuples())]
    # What it lacks comes first if that says clearly more than anything that it has.
    loss = less["frequency_elsewhere"] - less["frequency"]
    if len(less) and not loss.max() <= _CLEARLY * gain.max():
        words.insert(0, _lacks(less.loc[loss.idxmax()]))
    if "burden" in own:
        burden, usual = own["burden"].median(), others["burden"].median()
        if 1 + burden >= _BURDEN_RATIO * (1 + usual):
            words.insert(0, f"high burden (median {burden:.0f})")
    return ", ".join(words[:GENES_IN_NAME]) or UNNAMED


def _has(gene: Any) -> str:
    return f"{gene.gene} {gene.frequency:.0%}"


def _lacks(gene: Any) -> str:
    if not gene.frequency:
        return f"no {gene.gene}"
    share = f"{max(0.01, gene.frequency):.0%}"
    return f"{gene.gene} only {share}" if gene.frequency < _RARE else f"less {gene.gene} ({share})"
