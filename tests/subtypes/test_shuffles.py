import numpy as np
import pytest

from distnet.subtypes.shuffles import choose_k

KS = (2, 3, 4)
SHUFFLED = np.array([[0.6], [0.3], [0.2]]) + np.linspace(-0.05, 0.05, 10)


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
    choice = choose_k(KS, np.array(observed), SHUFFLED)
    assert (choice.k, choice.is_structured) == (k, is_structured)


def test_cohorts_like_their_shuffles_are_seldom_called_structured():
    draws = np.random.default_rng(0).normal(0.3, 0.04, (2000, len(KS), 11))
    rate = np.mean([choose_k(KS, draw[:, 0], draw[:, 1:]).is_structured for draw in draws])
    assert 0.03 < rate < 0.06


def test_without_shuffles_nothing_is_claimed():
    choice = choose_k(KS, np.array([0.5, 0.9, 0.7]), None)
    assert (choice.k, choice.is_structured) == (3, None)
