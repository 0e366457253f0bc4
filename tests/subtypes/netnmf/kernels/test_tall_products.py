import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from distnet.subtypes.netnmf.kernels.tall_products import aligned_rows, multiply


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(st.integers(1, 11), st.integers(1, 80), st.integers(1, 80), st.sampled_from("CF"))
@example(k=5, rows=2411, columns=7, order="F")  # several spans, and a ragged end
def test_products_match_numpy_for_any_shape_and_order(dtype, k, rows, columns, order):
    rng = np.random.default_rng([k, rows, columns])
    vectors, matrix = (
        rng.random((k, rows)),
        np.array(rng.random((rows, columns)), dtype, order=order),
    )
    expected = vectors @ matrix
    np.testing.assert_allclose(multiply(vectors, matrix), expected, rtol=20 * np.finfo(dtype).eps)


def test_a_patients_products_do_not_depend_on_its_neighbours():
    rng = np.random.default_rng(0)
    vectors, profiles = rng.random((5, 101)), rng.random((50, 101), np.float32)
    together = multiply(vectors, profiles.T)
    for first in (1, 2, 49):
        np.testing.assert_array_equal(multiply(vectors, profiles[first:].T), together[:, first:])


def test_aligned_rows_start_on_cache_lines():
    rows = aligned_rows(3, 50, np.float32)
    assert rows.shape[1] >= 50
    assert all(row.ctypes.data % 64 == 0 for row in rows)
