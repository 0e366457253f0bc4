import numpy as np
import pytest
import xarray as xr

from distnet.subtypes.netnmf import choice

KS = (2, 3, 4)
SHUFFLED = np.array([[0.6], [0.3], [0.2]]) + np.linspace(-0.05, 0.05, 10)


def choose(own, shuffled):
    """The chosen k, and whether it is supported."""
    result = xr.Dataset({"stability": ("k", own)}, {"k": list(KS)})
    if shuffled is not None:
        result["shuffled_stability"] = ("k", "shuffle"), shuffled
    result = choice.with_tests(result)
    k = choice.most_stable_k(result)
    return k, bool(result["supported"].sel(k=k)) if "supported" in result else None


@pytest.mark.parametrize(
    ("observed", "k", "is_structured"),
    [
        ([0.7, 0.95, 0.8], 3, True),
        ([1.0, 0.99, 0.8], 3, True),  # two of three subtypes merge just as stably
        ([0.65, 0.32, 0.5], 4, True),  # the most stable k is no better than its shuffles
        ([0.62, 0.33, 0.2], 2, False),
    ],
)
def test_choice_of_k(observed, k, is_structured):
    found = choose(np.array(observed), SHUFFLED)
    assert found == (k, is_structured)


def test_cohorts_like_their_shuffles_are_seldom_called_structured():
    draws = np.random.default_rng(0).normal(0.3, 0.04, (1000, len(KS), 11))
    rate = np.mean([choose(draw[:, 0], draw[:, 1:])[1] for draw in draws])
    assert 0.03 < rate < 0.06


def test_without_shuffles_nothing_is_claimed():
    found = choose(np.array([0.5, 0.9, 0.7]), None)
    assert found == (3, None)
