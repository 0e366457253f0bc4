import numpy as np
import pandas as pd
import pytest
from scipy import stats

from distnet.subtypes.describe.association import NOT_TESTED
from distnet.subtypes.describe.association import associate as associate_each
from distnet.subtypes.describe.labels import as_labels


def associate(values, subtype):
    return associate_each(values, [subtype])[0]


def from_counts(counts):
    counts = np.array(counts)
    row, column = np.repeat(np.indices(counts.shape).reshape(2, -1), counts.ravel(), axis=1)
    return pd.Series([f"c{c}" for c in column], dtype="category", name="x"), as_labels(row + 1)


def test_kruskal_wallis_of_hollander_and_wolfes_clearance_data():
    values = [2.9, 3.0, 2.5, 2.6, 3.2, 3.8, 2.7, 4.0, 2.4, 2.8, 3.4, 3.7, 2.2, 2.0]
    found = associate(pd.Series(values), as_labels(np.repeat([1, 2, 3], [5, 4, 5])))
    assert (found.statistic, found.p) == pytest.approx((0.77143, 0.68), abs=1e-4)
    assert found.summary == "median 2.9 | 3.25 | 2.8"


def test_kruskal_wallis_agrees_with_scipy_on_ties():
    values, subtype = np.random.default_rng(0).integers(1, 4, (2, 50))
    expected = stats.kruskal(*(values[subtype == number] for number in (1, 2, 3)))
    found = associate(pd.Series(values), as_labels(subtype))
    assert (found.statistic, found.p) == pytest.approx(tuple(expected))


def test_chi_square_of_agrestis_party_table():
    found = associate(*from_counts([[762, 327, 468], [484, 239, 477]]))
    assert found.statistic == pytest.approx(30.07, abs=0.005)
    assert found.p == pytest.approx(2.954e-7, rel=1e-3)
    assert found.summary == "“c2” 30% | 40%"


def test_sparse_table_gets_the_exact_p_value_of_fishers_tea_tasting():
    found = associate(*from_counts([[3, 1], [1, 3]]))
    assert found.p == pytest.approx(34 / 70, abs=0.015)  # the chi-square distribution gives 0.16


def test_a_wider_sparse_table_gets_the_p_value_of_scipys_random_tables():
    counts = np.array([[6, 1, 0, 2], [1, 5, 2, 1], [2, 1, 4, 3]])
    margins = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=1)
    tables, expected = np.array([counts, *margins.rvs(100_000)]), margins.mean()
    observed, *drawn = ((tables - expected) ** 2 / expected).sum(axis=(1, 2))
    p = np.mean(np.array(drawn) >= observed - 1e-9)
    assert associate(*from_counts(counts)).p == pytest.approx(p, abs=3 * np.sqrt(p / 9999))


def test_effect_size_is_one_for_a_column_that_gives_the_subtype_away():
    values, subtype = from_counts(20 * np.eye(3, dtype=int))
    assert associate(values, subtype).effect_size == pytest.approx(1)
    assert associate(subtype.astype(int), subtype).effect_size == pytest.approx(1)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (pd.Series([3.0] * 6 + [4.0]), "one value"),
        (pd.Series([np.nan] * 7), "no values"),
        (pd.Series([1, 2, 3] + [np.nan] * 4), "one subtype only"),
        (pd.Series([*"abcdefg"], dtype="category"), "identifier"),
        (pd.Series(range(7), name="PFI.time"), "follow-up"),
        (pd.Series(range(7), name="DEAD"), "follow-up"),
    ],
)
def test_columns_that_cannot_be_tested_say_why(values, reason):
    found = associate(values, as_labels(np.array([1, 1, 1, 2, 2, 2, 0])))
    assert found.test == NOT_TESTED
    assert reason in found.summary
    assert np.isnan(found.p)
