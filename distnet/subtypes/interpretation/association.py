"""Whether a feature of the patients differs between subtypes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

MAX_CATEGORIES = 40
NOT_TESTED = "not tested"
_BATCHES, _BATCH_SIZE = 9, 1111  # 9,999 random tables, few at a time to bound memory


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


def associate(
    values: pd.Series, subtype: NDArray[np.integer], is_grouping: bool = False
) -> Association:
    """Test numbers or categories, where known, against the subtypes (0 for none).

    Text with many values is passed over, unless it is known to be a grouping.
    """
    is_known = values.notna().to_numpy() & (subtype > 0)
    values, subtype = values[is_known], subtype[is_known]
    name, n_values = str(values.name), values.nunique()
    is_numeric = values.dtype != "category"
    if n_values < 2:
        reason = "one value for all patients" if n_values else "no values"
    elif subtype.min() == subtype.max():
        reason = "known in one subtype only"
    elif is_numeric:
        return _kruskal_wallis(values, subtype)
    elif not is_grouping and n_values > min(MAX_CATEGORIES, len(values) / 2):
        reason = f"{n_values:,} different values, like an identifier or free text"
    else:
        return _chi_square(values, subtype)
    return Association(name, len(values), NOT_TESTED, summary=reason)


def adjusted(p: pd.Series) -> pd.Series:
    """Benjamini and Hochberg's q-values, among the tests that were made."""
    tested = p.dropna()
    return pd.Series(stats.false_discovery_control(tested), tested.index).reindex(p.index)


def _kruskal_wallis(values: pd.Series, subtype: NDArray[np.integer]) -> Association:
    groups = values.groupby(subtype)
    statistic, p = stats.kruskal(*(group.to_numpy() for _, group in groups))
    medians = "; ".join(f"{number}: {median:,.6g}" for number, median in groups.median().items())
    effect = statistic / (len(values) - 1)
    return Association(
        str(values.name),
        len(values),
        "Kruskal-Wallis",
        statistic,
        effect,
        p,
        f"median in {medians}",
    )


def _chi_square(values: pd.Series, subtype: NDArray[np.integer]) -> Association:
    table = values.groupby([subtype, values], observed=True).size().unstack(fill_value=0)
    statistic, p, _, expected = stats.chi2_contingency(table, correction=False)
    test = "chi-square"
    if expected.min() < 5:  # too sparse for the chi-square distribution
        test, p = "chi-square, simulated", _simulated_p(table.to_numpy(), expected, statistic)
    effect = statistic / (len(values) * (min(table.shape) - 1))
    telling = ((table - expected) ** 2 / expected).sum().idxmax()
    shares = table[telling] / table.sum(axis=1)
    listed = "; ".join(f"{number}: {share:.0%}" for number, share in shares.items())
    return Association(
        str(values.name), len(values), test, statistic, effect, p, f"“{telling}” in {listed}"
    )


def _simulated_p(table: NDArray[np.int64], expected: NDArray[np.float64], observed: float) -> float:
    """The share of random tables with these margins that are at least as uneven."""
    # The seed is fixed because this p-value stands for an exact one, which no seed should move.
    random_table = stats.random_table(table.sum(axis=1), table.sum(axis=0), seed=0)
    as_uneven = 0
    for _ in range(_BATCHES):
        statistics = ((random_table.rvs(_BATCH_SIZE) - expected) ** 2 / expected).sum(axis=(1, 2))
        as_uneven += int(np.sum(statistics >= observed * (1 - 1e-12)))
    return (1 + as_uneven) / (1 + _BATCHES * _BATCH_SIZE)
