import dask
import numpy as np
import pytest

from distnet import InputError, simulate_expression
from distnet.omics.network import pair_positions


def pairs(table):
    return set(table.itertuples(index=False))


@pytest.mark.parametrize(("recall", "precision"), [(0.5, 0.2), (1, 1), (0.1, 0.05)])
def test_the_prior_has_the_recall_and_precision_asked_for(recall, precision):
    tables = simulate_expression(prior_recall=recall, prior_precision=precision).tables()
    prior, gold = pairs(tables["prior.tsv"]), pairs(tables["gold.tsv"])
    assert len(gold) == 3 * 880
    assert len(prior & gold) / len(gold) == pytest.approx(recall)
    assert len(prior & gold) / len(prior) == pytest.approx(precision)


def test_without_noise_the_planted_coefficients_explain_the_targets():
    simulated = simulate_expression(noise=0, genes=60, regulators=10)
    expression, truth = simulated.expression["expression"], simulated.truth
    planted = np.zeros((10, 50))
    planted[pair_positions(truth)] = truth["weight"]
    explained = expression.sel(gene=truth["regulator"].values).values @ planted
    np.testing.assert_allclose(explained, expression.sel(gene=truth["target"].values), atol=1e-5)


def test_density_is_the_share_of_values_above_zero():
    values = simulate_expression(density=0.1).expression["expression"].values
    assert values.min() == 0
    assert np.mean(values > 0) == pytest.approx(0.1, abs=0.01)


def test_a_large_matrix_is_lazy_and_its_blocks_differ():
    def refuse(*_, **__):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        matrix = simulate_expression(samples=100_000, genes=3000).expression["expression"].data
    first, again, second = (matrix.blocks[index].compute() for index in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, second)


def test_there_must_be_genes_to_regulate():
    with pytest.raises(InputError, match="genes must be above regulators"):
        simulate_expression(genes=50, regulators=50)
