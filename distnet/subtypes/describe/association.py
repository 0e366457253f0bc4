"""Whether a feature of the patients differs between subtypes."""

import re
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from distnet.arrays import Array
from distnet.omics.groups import MIN_SHARING
from distnet.omics.kernels.discoveries import false_discovery_rates
from distnet.subtypes.describe.columns import PANEL, Columns, columns_of
from distnet.subtypes.describe.describe_tables import table_of, with_tables
from distnet.subtypes.describe.findings import AssociationFindings, known
from distnet.subtypes.describe.labels import as_labels, labels_of

BURDEN = "mutation burden"
NOT_TESTED = "not tested"
LEVEL = 0.05
MEDIUM_EFFECT, LARGE_EFFECT = 0.06, 0.14  # Cohen's conventions for a share of variance
MAX_CATEGORIES = 40
MIN_ON_PANEL = 10  # fewer patients than this say nothing about their panel
MOST_LISTED = 8  # subtypes in one sentence or cell
_MOST_TELLING = 3
_SAME_COLUMN = 0.99  # a rank correlation
_MOST_TABLES, _BATCH_SIZE = 9999, 1111
_ENOUGH_UNEVEN = 400  # p is then known to a twentieth of itself
# Censored times and their statuses, which only survival analysis compares fairly.
_FOLLOW_UP = re.compile(
    r"death|survival|vital|follow.?up|(last|int|year).?contact"
    r"|(tumou?r.?event|recurrence|progression).*days"
    r"|(^|[\W_])(os|dss|dfs|dfi|pfs|pfi|rfs|efs|dead|died|deceased|dod)($|[^a-z])",
    re.IGNORECASE,
)
_Outcome = tuple[str, float, float, float, str]  # an Association from `test` on


@dataclass(frozen=True)
class Association:
    """One test. `effect_size` runs from 0 to 1: ε² for numbers, Cramér's V² for categories."""

    feature: str
    patients: int
    test: str
    statistic: float = np.nan
    effect_size: float = np.nan
    p: float = np.nan
    summary: str = ""


def with_tested_columns(result: xr.Dataset, columns: Columns) -> xr.Dataset:
    """The result with each column's test at each of its k, so that it need not keep the column."""
    if not columns:
        return result.drop_dims("tested", errors="ignore")
    labelings = [labels_of(result)]
    if "subtype_at_k" in result and "k" in result.dims:
        labelings += map(as_labels, result["subtype_at_k"].transpose("k", "patient").to_numpy())
    distinct = {_checksum(labels): labels for labels in labelings}
    return with_tables(result, tested=_tests(columns, list(distinct.values())))


def with_associations(result: xr.Dataset) -> xr.Dataset:
    """The result with the tests of burden, the panel and each column against its subtypes."""
    subtype, kept, features = labels_of(result), columns_of(result), {}
    if "burden" in result:
        features[BURDEN] = pd.Series(result["burden"].to_numpy(), name=BURDEN)
    if (panel := kept.pop(PANEL, None)) is not None:
        sizes = panel[subtype.notna()].value_counts()
        features[PANEL] = panel.where(panel.isin(sizes.index[sizes >= MIN_ON_PANEL]))
    tests = {name: associate(values, [subtype])[0] for name, values in features.items()}
    columns = pd.DataFrame()
    if "tested" in result.dims:
        columns = table_of(result, "tested")
        columns = columns[columns["labels"] == _checksum(subtype)]
    if columns.empty and kept:  # the subtypes were edited since
        columns = _tests(kept, [subtype])
    findings: dict[str, Any] = {
        f"{key}_{measure}": known(getattr(tests[name], measure))
        for key, name in (("burden", BURDEN), ("panel", PANEL))
        for measure in ("p", "effect_size")
        if name in tests
    }
    if len(columns):
        telling = columns[columns["is_telling"]].sort_values("effect_size", ascending=False)
        findings["telling_columns"] = list(telling["feature"])
        columns = columns.drop(columns=["labels", "is_telling"])
    result = AssociationFindings(**findings).added_to(result)
    if not tests and columns.empty:
        return result.drop_dims("association", errors="ignore")
    table = pd.concat([pd.DataFrame(list(tests.values())), columns], ignore_index=True)
    table.insert(table.columns.get_loc("p") + 1, "q", false_discovery_rates(table["p"].to_numpy()))
    return with_tables(result, association=table)


def associate(values: pd.Series, labelings: list[pd.Series]) -> list[Association]:
    """Test numbers or categories against each set of labels, among the patients who have both."""
    name, is_numeric = str(values.name), values.dtype != "category"
    value, distinct = pd.factorize(values, sort=True)
    rising = np.argsort(value, kind="stable")[np.count_nonzero(value < 0) :]
    value, tests = value[rising], []
    for labels in labelings:
        subtype = labels.cat.codes.to_numpy()[rising]
        own, subtype = value[subtype >= 0], subtype[subtype >= 0]
        n_values, reason = np.count_nonzero(np.bincount(own)), ""
        if not is_numeric and len(distinct) > max(1, min(MAX_CATEGORIES, len(value) / 2)):
            reason = "too many different values, like an identifier or free text"
        elif n_values < 2:
            reason = "one value for all patients" if n_values else "no values"
        elif _FOLLOW_UP.search(name):
            reason = "named like follow-up; analyse it with --endpoint or --time-column"
        elif subtype.min() == subtype.max():
            reason = "known in one subtype only"
        test = _kruskal_wallis if is_numeric else _chi_square
        tests.append(
            Association(name, len(own), NOT_TESTED, summary=reason)
            if reason
            else Association(name, len(own), *test(own, subtype, distinct, labels.cat.categories))
        )
    return tests


def _checksum(labels: pd.Series) -> int:
    return zlib.crc32(labels.cat.codes.to_numpy(np.int16).tobytes())


def _tests(columns: Columns, labelings: list[pd.Series]) -> pd.DataFrame:
    """`is_telling` marks the few columns that differ most, but for copies of others."""
    tables, by_column = [], [associate(values, labelings) for values in columns.values()]
    for labels, *tests in zip(labelings, *by_column, strict=True):
        table, chosen = pd.DataFrame(tests), list[str]()
        matters = false_discovery_rates(table["p"].to_numpy()) < LEVEL
        matters &= table["effect_size"].between(MEDIUM_EFFECT, 1 - 1e-9)  # 1 is the labels again
        for name in table[matters].sort_values("effect_size", ascending=False)["feature"]:
            if len(chosen) < _MOST_TELLING and not any(
                _repeats(columns[name], columns[other]) for other in chosen
            ):
                chosen.append(name)
        is_telling = table["feature"].isin(chosen)
        tables.append(table.assign(labels=_checksum(labels), is_telling=is_telling))
    return pd.concat(tables, ignore_index=True)


def _repeats(one: pd.Series, other: pd.Series) -> bool:
    """Whether two columns are one quantity, as age in years and days since birth are."""
    if "category" in (one.dtype.name, other.dtype.name):
        return False
    both = pd.concat([one, other], axis=1)[:: 1 + len(one) // 10_000]
    return bool(abs(both.corr("spearman").iloc[0, 1]) > _SAME_COLUMN)


def _kruskal_wallis(value: Array, subtype: Array, numbers: pd.Index, names: pd.Index) -> _Outcome:
    """`value` holds positions among the sorted `numbers`, and rises."""
    ties, sizes = np.bincount(value), np.bincount(subtype, minlength=len(names))
    ranks = (ties.cumsum() - (ties + len(value)) / 2)[value]  # centred
    effect = np.sum(np.bincount(subtype, ranks, len(names)) ** 2 / sizes.clip(1)) / (ranks @ ranks)
    statistic = effect * (len(value) - 1)
    p = special.chdtrc(np.count_nonzero(sizes) - 1, statistic)
    in_order = numbers.to_numpy()[value[np.argsort(subtype, kind="stable")]]
    middle = (sizes.cumsum() - (sizes + 1) / 2)[sizes >= MIN_SHARING]
    medians = np.interp(middle, np.arange(len(value)), in_order)
    # A median is one patient's value, which may be a record's number: four digits hide that.
    rounded = pd.Series([float(f"{x:.4g}") for x in medians], names[sizes >= MIN_SHARING], float)
    return "Kruskal-Wallis", statistic, effect, p, f"median {_by_subtype(rounded, names, ',g')}"


def _chi_square(value: Array, subtype: Array, levels: pd.Index, names: pd.Index) -> _Outcome:
    cells = np.bincount(value * len(names) + subtype, minlength=len(levels) * len(names))
    table = pd.DataFrame(cells.reshape(len(levels), -1).T, names, list(levels))
    table = table.loc[table.any(axis=1), table.any()]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(value)
    surprise = ((table - expected) ** 2 / expected).sum()
    statistic = surprise.sum()
    test, p = "chi-square", special.chdtrc(np.prod(np.subtract(table.shape, 1)), statistic)
    if expected.min() < 5:  # too sparse for the chi-square distribution
        test, p = "chi-square, simulated", _simulated_p(table.to_numpy(), expected, statistic)
    effect, telling = statistic / (len(value) * (min(table.shape) - 1)), surprise.idxmax()
    shares = _by_subtype(table[telling] / table.sum(axis=1), names, ".0%")
    return test, statistic, effect, p, f"“{telling}” {shares}"


def _by_subtype(values: pd.Series, names: pd.Index, style: str) -> str:
    if len(names) > MOST_LISTED and len(values):
        ends = values.idxmin(), values.idxmax()
        return " to ".join(f"{values[end]:{style}} (in {end})" for end in ends)
    return " | ".join(format(values[n], style) if n in values else "–" for n in names)


def _simulated_p(table: Array, expected: Array, observed: float) -> float:
    """The share of random tables with these margins that are at least as uneven.

    They are drawn here because importing scipy.stats takes longer than all of a table's tests.
    """
    # The seed is fixed because this p-value stands for an exact one, which no seed should move.
    random, as_uneven, n_drawn = np.random.default_rng(0), 0, 0
    while n_drawn < _MOST_TABLES and as_uneven < _ENOUGH_UNEVEN:
        left = np.repeat(table.sum(axis=0)[:, None], _BATCH_SIZE, axis=1)  # in each column
        statistics = np.zeros(_BATCH_SIZE)
        for to_place, means in zip(table.sum(axis=1), expected, strict=True):
            later = left.sum(axis=0)
            for column, mean in zip(left, means, strict=True):
                later -= column
                cell = random.hypergeometric(column, later, to_place)
                column -= cell
                to_place = to_place - cell
                statistics += (cell - mean) ** 2 / mean
        as_uneven += int(np.sum(statistics >= observed * (1 - 1e-12)))
        n_drawn += _BATCH_SIZE
    return (1 + as_uneven) / (1 + n_drawn)
