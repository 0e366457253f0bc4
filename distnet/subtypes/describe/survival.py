"""The survival tables of a result, made from its follow-up and the columns that it keeps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from distnet.subtypes.describe.columns import FOLLOW_UP, columns_of, find
from distnet.subtypes.describe.counts import shown_rows
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.describe_tables import patients_of, with_tables
from distnet.subtypes.describe.findings import SurvivalFindings, known
from distnet.subtypes.describe.hazards import counted, driver_models, subtype_models
from distnet.subtypes.describe.life_table import LifeTable, kaplan_meier

TABLES = ["kaplan_meier", "survival_test", "pairwise", "cox"]


def with_survival(result: xr.Dataset) -> xr.Dataset:
    """The result with its subtypes' curves, tests and models, as far as the events allow them."""
    result = SurvivalFindings().added_to(result.drop_dims(TABLES, errors="ignore"))
    if "time" not in result:
        return result
    follow_up = patients_of(result).dropna(subset="time").astype({"event": bool})
    if not follow_up["event"].any():
        return result
    groups = follow_up[follow_up.groupby("subtype", observed=True)["event"].transform("any")]
    curves = [
        pd.DataFrame({"subtype": subtype, **kaplan_meier(own)})
        for subtype, own in groups.groupby("subtype", observed=True)
    ]
    result = with_tables(result, kaplan_meier=pd.concat(curves))
    follow_up, covariates, interaction = _design(result, follow_up)
    if not follow_up["event"].any():
        return result
    lives = LifeTable.of(follow_up)
    log_rank = counted("log-rank", follow_up, *lives.log_rank())
    if not log_rank["df"]:
        return result
    cox_tests, ratios = subtype_models(follow_up, covariates, interaction)
    findings = SurvivalFindings(
        log_rank_p=log_rank["p"],
        cox_p={test["model"]: known(test["p"]) for test in cox_tests},
        proportional_hazards_p=known(cox_tests[0]["p_proportional"]),
    )
    tests = pd.DataFrame([log_rank, *cox_tests])
    result = with_tables(result, survival_test=tests, pairwise=lives.pairwise(), cox=ratios)
    return findings.added_to(result)


def with_driver_hazards(result: xr.Dataset) -> xr.Dataset:
    """The result with a hazard ratio for each driver that it shows. No k changes them."""
    result = result.drop_dims("driver_hazard", errors="ignore")
    if "time" not in result or "shown_gene" not in result.dims:
        return result
    rows = shown_rows(result)
    columns = {name: result[name].to_numpy() for name in FOLLOW_UP if name in result}
    follow_up = pd.DataFrame(columns).iloc[rows[rows >= 0]].dropna().astype({"event": bool})
    follow_up, covariates, _ = _design(result, follow_up)
    table = driver_models(follow_up, covariates, _drivers(result, rows))
    return with_tables(result, driver_hazard=table) if len(table) else result


def _drivers(result: xr.Dataset, rows: np.ndarray) -> Iterator[pd.Series]:
    genes = result.indexes["shown_gene"]
    flags, is_assayed = (result[name].to_numpy() for name in ("shown_alteration", "shown_assayed"))
    for gene in np.flatnonzero(result["counted_driver"].sel(counted_gene=genes).to_numpy()):
        is_known = is_assayed[:, gene] & (rows >= 0)
        yield pd.Series(flags[is_known, gene] > 0, rows[is_known], float, genes[gene])


def _design(
    result: xr.Dataset, follow_up: pd.DataFrame
) -> tuple[pd.DataFrame, list[pd.Series], str | None]:
    """The patients who have a stratum, the covariates, and the name of the one that interacts."""
    kept = columns_of(result)
    # Release 0.1 named its covariates but kept no columns.
    options = DescribeOptions.of(result) if kept else DescribeOptions()
    if strata := find(kept, options.strata):
        stratum = pd.DataFrame(kept).groupby(strata, observed=True).ngroup()
        follow_up = follow_up.assign(stratum=stratum[follow_up.index]).dropna(subset="stratum")
    covariates = [kept[name] for name in find(kept, options.adjusting)]
    return follow_up, covariates, next(iter(find(kept, [options.interaction])), None)
