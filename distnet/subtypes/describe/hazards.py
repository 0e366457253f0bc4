"""The Cox models of subtypes and of drivers.

`follow_up` is as for `RiskSets`. Covariates are Series with its index. A patient who lacks one is
left out of the models that have it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from distnet.arrays import Array, Arrays
from distnet.omics.kernels.discoveries import false_discovery_rates
from distnet.subtypes.describe.concordance import Pairs
from distnet.subtypes.describe.cox import CoxFit, fit_cox
from distnet.subtypes.describe.life_table import Z_95, kaplan_meier
from distnet.subtypes.describe.risk_sets import RiskSets

BURDEN = "burden (doubling)"
INTERACTION = "subtype × "
MIN_CARRIERS = 5
Test = dict[str, Any]


def subtype_models(
    follow_up: pd.DataFrame, covariates: Sequence[pd.Series], interaction: str | None = None
) -> tuple[list[Test], pd.DataFrame]:
    """Test subtype alone, given burden, given the covariates, and given both.

    Parameters
    ----------
    follow_up
        With `subtype` and, where it is known, `burden`.
    covariates
        Numbers or categories.
    interaction
        The covariate whose effect may differ by subtype, in one more model after the fullest.

    Returns
    -------
    A test for each model that has an event, and their hazard ratios.
    """
    models: dict[str, list[pd.Series]] = {"subtype": []}
    if "burden" in follow_up and follow_up["burden"].notna().any():
        models["subtype + burden"] = [np.log2(1 + follow_up["burden"]).rename(BURDEN)]
    for name, columns in list(models.items()):
        models[_named(name, covariates)] = [*columns, *covariates]
    follow_up = follow_up.sort_values("time", kind="stable")  # sums then run along memory
    tests, ratios = [], []
    for model, columns in models.items():
        patients, columns = _complete(follow_up, columns)
        if not patients["event"].any():
            continue
        sets, subtypes, adjusting = RiskSets.of(patients), _contrasts(patients), _terms(columns)
        terms, n = adjusting | subtypes, len(adjusting)
        without = fit_cox(sets, list(adjusting.values()))
        fit = fit_cox(sets, list(terms.values()), _clock(patients, sets))
        test = counted(model, patients, *fit.against(without))
        test["p_proportional"] = fit.proportional_p(range(n, len(terms)))
        tests.append(test | _concordance(sets, without, fit))
        drifts = [fit.proportional_p([term]) for term in range(len(terms))]
        table = _ratios(fit).assign(p_proportional=drifts)
        table = pd.DataFrame({"model": model, "term": list(terms), **table})
        ratios += [table[n:], table[:n]]
        if interaction is not None and model == list(models)[-1]:
            test, table = _interaction(patients, sets, columns, interaction, fit)
            tests.append(test)
            ratios.append(table)
    return tests, pd.concat([table for table in ratios if len(table)] or ratios, ignore_index=True)


def driver_models(
    follow_up: pd.DataFrame, covariates: Sequence[pd.Series], genes: Iterable[pd.Series]
) -> pd.DataFrame:
    """Each gene's hazard ratio, alone and given the covariates, with q among each model's genes.

    Parameters
    ----------
    follow_up, covariates
        As for `subtype_models`.
    genes
        For each, 1 where it is altered, 0 where it is not, and NaN where it was not assayed.

    Returns
    -------
    A row for each model and gene with enough patients on both sides, the clearest first.
    """
    rows = []
    follow_up = follow_up.sort_values("time", kind="stable")
    for gene in genes:
        for model, columns in {"gene": [], _named("gene", covariates): covariates}.items():
            patients, (altered, *columns) = _complete(follow_up, [gene, *columns])
            carriers = int(altered.sum())
            if min(carriers, len(altered) - carriers) < MIN_CARRIERS or not patients["event"].any():
                continue
            sets, adjusting = RiskSets.of(patients), list(_terms(columns).values())
            fit = fit_cox(sets, [*adjusting, altered])
            row = {"model": model, "gene": gene.name, "patients": len(patients)}
            row |= {"altered": carriers, "events_if_altered": int(altered @ sets.event)}
            row |= _ratios(fit).iloc[-1].to_dict()
            if np.isnan(row["p"]) and not row["events_if_altered"]:
                # The likelihood ratio is then the very chance that no carrier has an event.
                statistic, degrees, _ = fit.against(fit_cox(sets, adjusting))
                row["p"] = min(1, 2 * np.exp(-statistic / 2)) if degrees else np.nan
            rows.append(row)
    if not rows:
        return pd.DataFrame()
    table = pd.DataFrame(rows).sort_values(["model", "p", "gene"], ignore_index=True)
    by_model = table.groupby("model")["p"]
    return table.assign(q=by_model.transform(lambda p: false_discovery_rates(p.to_numpy())))


def counted(model: str, patients: pd.DataFrame, statistic: float, degrees: int, p: float) -> Test:
    """A test as a row of its table."""
    counts = {"patients": len(patients), "events": int(patients["event"].sum())}
    return {"model": model, **counts, "statistic": statistic, "df": degrees, "p": p}


def _named(model: str, covariates: Sequence[pd.Series]) -> str:
    return " + ".join([model, *(str(values.name) for values in covariates)])


def _complete(
    follow_up: pd.DataFrame, columns: Sequence[pd.Series]
) -> tuple[pd.DataFrame, list[pd.Series]]:
    """The patients who have all the columns, and their values."""
    columns = [values.reindex(follow_up.index) for values in columns]
    is_whole = np.all([np.ones(len(follow_up)), *(values.notna() for values in columns)], axis=0)
    return follow_up[is_whole], [values[is_whole] for values in columns]


def _terms(columns: Sequence[pd.Series]) -> Arrays:
    """Numbers as they are; categories as contrasts with the commonest."""
    terms = {}
    for values in columns:
        if values.dtype != "category":
            terms[str(values.name)] = values.to_numpy()
            continue
        counts = values.value_counts(sort=False)
        for level in counts.index[counts > 0].drop(reference := counts.idxmax()):
            terms[f"{values.name}: {level} vs {reference}"] = (values == level).to_numpy()
    return terms


def _contrasts(patients: pd.DataFrame) -> Arrays:
    groups = patients.groupby("subtype", observed=True)["event"].agg(["size", "any"])
    # A reference without events would make every other subtype's ratio infinite.
    sizes = groups["size"][groups["any"]]
    reference = sizes.idxmax() if isinstance(sizes.index[0], str) else sizes.index[0]
    return {
        f"subtype {subtype} vs {reference}": (patients["subtype"] == subtype).to_numpy()
        for subtype in groups.index.drop(reference)
    }


def _interaction(
    patients: pd.DataFrame, sets: RiskSets, columns: list[pd.Series], name: str, shared: CoxFit
) -> tuple[Test, pd.DataFrame]:
    """Give each subtype its own effect of a covariate, and test that against the `shared`."""
    varying = next(values for values in columns if values.name == name)
    terms = _terms([values for values in columns if values is not varying]) | _contrasts(patients)
    effects, within, has_reference = _terms([varying]), dict[str, Array](), []
    is_reference = ~np.any([*effects.values()], axis=0) | (varying.dtype != "category")
    for subtype in patients["subtype"].drop_duplicates().sort_values():
        is_member = (patients["subtype"] == subtype).to_numpy()
        within |= {f"{term}, in subtype {subtype}": x * is_member for term, x in effects.items()}
        has_reference += [(is_reference & is_member).any()] * len(effects)
    fit = fit_cox(sets, [*terms.values(), *within.values()])
    ratios = _ratios(fit)[len(terms) :].reset_index(drop=True)
    ratios[~np.array(has_reference, bool)] = np.nan
    table = pd.DataFrame({"model": INTERACTION + name, "term": list(within), **ratios})
    return counted(INTERACTION + name, patients, *fit.against(shared)), table


def _clock(patients: pd.DataFrame, sets: RiskSets) -> Array:
    """Each moment on the scale of 1 - Kaplan-Meier, which late outliers cannot dominate."""
    curve = kaplan_meier(patients)
    return 1 - np.append(1, curve["survival"])[np.searchsorted(curve["time"], sets.time)]


def _concordance(sets: RiskSets, without: CoxFit, fit: CoxFit) -> dict[str, float]:
    pairs = Pairs(sets)
    before, influence_before = pairs.concordance(without.predictor)
    after, influence = pairs.concordance(fit.predictor)
    gain, margin = after - before, Z_95 * np.linalg.norm(influence - influence_before)
    indices = {"concordance_without": before, "concordance": after}
    return indices | {"gain": gain, "gain_lower": gain - margin, "gain_upper": gain + margin}


def _ratios(fit: CoxFit) -> pd.DataFrame:
    coefficients, errors = fit.coefficients, fit.standard_errors
    with np.errstate(over="ignore"):  # a covariate in tiny units has a huge ratio for each unit
        columns = {
            "hazard_ratio": np.exp(coefficients),
            "lower": np.exp(coefficients - Z_95 * errors),
            "upper": np.exp(coefficients + Z_95 * errors),
            "p": 2 * special.ndtr(-np.abs(coefficients / errors)),
        }
    return pd.DataFrame(columns)
