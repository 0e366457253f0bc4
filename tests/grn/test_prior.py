import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distnet.grn.prior import bound_and_changed, pairs_near_peaks
from distnet.grn.prior_options import GoldStandardOptions
from tests.oracles.evaluation import nearest_peaks

SITE_COLUMNS = ["gene", "chromosome", "position", "is_reversed"]
PEAK_COLUMNS = ["chromosome", "start", "end"]
bases = st.integers(0, 60)


@given(
    st.lists(st.tuples(st.sampled_from("12Y"), bases, st.integers(1, 25)), min_size=1),
    st.lists(
        st.tuples(st.sampled_from("abcd"), st.sampled_from("12X"), bases, st.booleans()), min_size=4
    ),
    st.integers(0, 30),
    st.integers(0, 30),
)
def test_distances_match_a_search_of_every_base(peaks, sites, upstream, downstream):
    peaks = pd.DataFrame([(c, start, start + n) for c, start, n in peaks], columns=PEAK_COLUMNS)
    sites = pd.DataFrame(sites, columns=SITE_COLUMNS)
    prior = pairs_near_peaks([("tf", peaks)], sites, upstream, downstream)
    found = dict(zip(prior["target"], prior["distance"], strict=True))
    assert found == nearest_peaks(peaks, sites, upstream, downstream)


@pytest.mark.parametrize(
    ("start", "end", "distances"),
    [
        (80, 90, {}),
        (80, 91, {"plus": -10}),
        (80, 99, {"plus": -2, "minus": 2}),
        (100, 101, {"plus": 0, "minus": 0}),
        (102, 120, {"plus": 2, "minus": -2}),
        (110, 120, {"minus": -10}),
        (111, 120, {}),
    ],
)
def test_the_window_follows_the_strand_and_includes_its_ends(start, end, distances):
    sites = pd.DataFrame([("plus", "1", 100, False), ("minus", "1", 100, True)], None, SITE_COLUMNS)
    peaks = pd.DataFrame([("1", start, end)], columns=PEAK_COLUMNS)
    prior = pairs_near_peaks([("tf", peaks)], sites, upstream=10, downstream=2)
    assert dict(zip(prior["target"], prior["distance"], strict=True)) == distances
    assert list(prior.attrs["counts"].values())[:3] == [1, 1, int(bool(distances))]


def changes_of(regulator, values, experiment="", p=0.01):
    columns = {"target": [f"g{i:02}" for i in range(len(values))], "log_fold_change": values}
    return pd.DataFrame(columns).assign(regulator=regulator, experiment=experiment, p=p)


def test_a_gold_edge_is_bound_extreme_in_its_experiment_and_significant():
    ramp = [float(i - 20) for i in range(40)]
    changes = pd.concat(
        [
            changes_of("a", ramp, p=[0.05] + [0.01] * 39),
            changes_of("b", [v / 100 for v in ramp], "weak"),
            changes_of("b", ramp[20:] + ramp[:20], "strong"),
        ],
        ignore_index=True,
    )
    bound = changes.query("target != 'g38'")[["regulator", "target"]].drop_duplicates()
    gold = bound_and_changed(bound, changes, GoldStandardOptions())
    assert gold.groupby("regulator")["target"].agg(list).to_dict() == {
        "a": ["g01", "g39"],
        "b": ["g00", "g01", "g18", "g19", "g20", "g21", "g39"],
    }
    assert list(gold.attrs["counts"].values()) == [120, 12, 11, 9]


def test_ties_do_not_swell_the_top_share():
    changes = changes_of("a", [0.0] * 10 + [1.0] * 30)
    gold = bound_and_changed(changes[["regulator", "target"]], changes, GoldStandardOptions())
    assert gold.empty
