import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from distnet.subtypes.netnmf.kernels.profiles import normalise, smooth
from distnet.subtypes.netnmf.kernels.tall_products import aligned_rows
from tests.oracles import subtypes as oracle


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_smoothing_is_the_product_with_the_kernel(dtype):
    rng = np.random.default_rng(0)
    mutated, spread = rng.random((20, 30)) < np.linspace(0, 1, 20)[:, None], rng.random((30, 30))
    profiles = smooth(sparse.csr_array(mutated), np.split(spread.astype(dtype), [11]), dtype)
    np.testing.assert_allclose(profiles[:, :30], mutated @ spread, rtol=1e-6)
    assert not profiles[:, 30:].any()
    np.testing.assert_array_equal(smooth(sparse.csr_array(mutated), [], dtype)[:, :30], mutated)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@given(st.integers(1, 70), st.integers(1, 60), st.integers(1, 100))
def test_normalisation_matches_the_oracle_with_ties(dtype, n_patients, n_genes, n_values):
    values = (
        np.random.default_rng(n_values).integers(-n_values // 2, n_values, (n_patients, n_genes))
        / 8
    )
    profiles = aligned_rows(n_patients, n_genes, dtype)
    profiles[:, :n_genes] = values
    normalise(profiles, n_genes)
    np.testing.assert_allclose(profiles[:, :n_genes], oracle.quantile_normalise(values), atol=1e-6)
