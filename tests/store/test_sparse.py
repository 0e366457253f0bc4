"""Whatever cuts, reorders or joins a sparse matrix gives NumPy's values, and fills no block out."""

import pickle

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from distnet.api.staging import staged
from distnet.store.fingerprint import fingerprint
from distnet.store.sparse import dense_view, is_sparse, regrouped, sparse_blocks, without_gaps


def pair(seed=0, rows=range(9), columns=range(6), dtype=np.float32):
    """One matrix, as NumPy holds it and as a view of three-row blocks."""
    random, shape = np.random.default_rng(seed), (len(rows), len(columns))
    values = (random.integers(1, 9, shape) * (random.random(shape) < 0.4)).astype(dtype)
    labels = {"row": list(rows), "column": list(columns)}
    plain = xr.DataArray(values, labels, ("row", "column"), "x")
    return plain, plain.copy(data=dense_view(regrouped(sparse_blocks(values), 3)))


def entries(matrix):
    """The values, by way of the CSR blocks alone."""
    assert is_sparse(matrix)
    blocks = sparse_blocks(matrix)
    assert not any(name.startswith("dense-view") for name in blocks.dask.layers)
    parts = [block.compute(scheduler="sync") for block in blocks.to_delayed().ravel()]
    assert [part.shape[0] for part in parts] == list(blocks.chunks[0])
    assert all(part.has_canonical_format and part.data.all() for part in parts)
    return np.vstack([part.toarray() for part in parts])


def joined(a, other, dim):
    other = other.assign_coords({dim: other[dim] + 100 + a[dim].values.max(initial=0)})
    return xr.concat([a, other], dim, join="outer", fill_value=0)


STEPS = {
    "shuffle": lambda a, dim, r, _: a.isel({dim: r.permutation(a.sizes[dim])}),
    "mask": lambda a, dim, r, _: a.isel({dim: r.random(a.sizes[dim]) < 0.8}),
    "slice": lambda a, dim, r, _: a.isel({dim: slice(1, None, r.choice([1, 2, -1]))}),
    "both": lambda a, dim, r, _: a.sel({d: r.permutation(a[d]) for d in ("row", "column")}),
    "sort": lambda a, dim, r, _: a.sortby(dim, ascending=False),
    "turn": lambda a, dim, r, _: a.T,
    "cast": lambda a, dim, r, _: a.astype(r.choice(["u1", "f8", "?"])),
    "copy": lambda a, dim, r, _: pickle.loads(pickle.dumps(a.copy(deep=True))),
    "chunk": lambda a, dim, r, _: a.chunk({dim: 2}) if a.chunks else a,
    "drop": lambda a, dim, r, _: a.where(a[dim] % 3 > 0, drop=True),
    "zero": lambda a, dim, r, _: a.where(a[dim] % 3 > 0, 0),
    "join": lambda a, dim, r, other: joined(a, other, dim),
}


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(list(STEPS)), min_size=1, max_size=4), st.integers(0, 1000))
def test_any_steps_give_numpys_values_and_stay_sparse(steps, seed):
    results = []
    for matrix, other in zip(pair(), pair(1, range(4, 11), range(2, 9)), strict=True):
        random = np.random.default_rng(seed)
        for step in steps:
            if matrix.size:
                matrix = STEPS[step](matrix, str(random.choice(["row", "column"])), random, other)
        results.append(matrix)
    expected, view = results
    xr.testing.assert_identical(view.compute(scheduler="sync"), expected)
    if expected.size:
        np.testing.assert_array_equal(entries(view.data), expected.values, strict=True)


def test_alignment_fills_in_nan_and_without_it_the_matrix_is_sparse():
    plains, views = zip(pair(dtype="u1"), pair(1, range(9, 14), range(3, 8), "u1"), strict=True)
    for parts in (views, (views[0], plains[1])):
        expected, view = (
            xr.concat(each, "row", join="outer").sortby("row", ascending=False).T
            for each in (plains, parts)
        )
        assert expected.isnull().any()
        assert not is_sparse(view.data)
        xr.testing.assert_identical(view.compute(), expected)
        np.testing.assert_array_equal(entries(without_gaps(view.data, "u1")), expected.fillna(0))


def test_sorting_and_sorting_back_moves_nothing():
    _, view = pair()
    back = view.isel(row=np.random.default_rng(0).permutation(9)).sortby("row")
    assert sparse_blocks(back.data).name == sparse_blocks(view.data).name


def test_a_view_is_in_all_else_an_ordinary_dask_array():
    plain, view = pair()
    other = plain.chunk(row=4)
    mixed = xr.Dataset({"view": view, "other": other, "sum": other + view, "log": np.log1p(view)})
    expected = {"view": plain, "other": plain, "sum": 2 * plain, "log": np.log1p(plain)}
    xr.testing.assert_identical(mixed.compute(), xr.Dataset(expected))
    assert type(view.compute().data) is np.ndarray
    for key in (2, (slice(None), -1), (1, 2), (None, 1), ([1, 1, -1], 2), (..., 2), plain.row > 3):
        key = getattr(key, "values", key)
        np.testing.assert_array_equal(view.data[key], plain.data[key], strict=True)
    np.testing.assert_array_equal(view.where(view > 2, 7), plain.where(plain > 2, 7))
    np.testing.assert_array_equal(da.ones(6) @ view.data.T, plain.sum("column"))
    with pytest.raises(IndexError):
        view.data[[9]]


def test_a_view_that_is_assigned_to_forgets_its_blocks():
    plain, view = pair()
    for matrix in (plain, view):
        matrix[0, :] = 5
    assert not is_sparse(view.data)
    np.testing.assert_array_equal(sparse_blocks(view[::-1].data).compute().toarray(), plain[::-1])


def test_the_copy_for_a_job_is_sparse_and_has_the_same_fingerprint(tmp_path):
    plain, view = (matrix.isel(row=[7, 1, 4]).T.to_dataset() for matrix in pair())
    (copy,) = staged({"cells": view}, str(tmp_path)).values()
    np.testing.assert_array_equal(entries(copy["x"].data), plain["x"])
    assert fingerprint(copy) == fingerprint(view) == fingerprint(plain)
