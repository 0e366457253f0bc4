"""netNMF as a Dask array graph over blocks of patients: one pass over the data an iteration.

H is a function of W, so no task keeps it: a block solves for it under the present basis and
the one before, and returns only sums. The whole state is one basis and those sums.
"""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from distnet.arrays import Array
from distnet.compute.steps import compute, iterate
from distnet.errors import InputError
from distnet.subtypes.netnmf.kernels import updates
from distnet.subtypes.netnmf.kernels.nnls import nonnegative_loadings
from distnet.subtypes.netnmf.kernels.tall_products import gram, multiply
from distnet.subtypes.netnmf.kernels.updates import HH, N_MOMENTS, Fit, Limits, Penalty

_SUMMED_AT_ONCE = 32


def random_start(
    profiles: da.Array, k: int, seed: np.random.SeedSequence, floor: float
) -> da.Array:
    """The uniform Hᵀ (patient, factor) that the whole schedule draws, in the profiles' blocks."""

    def block(patients: Array) -> Array:
        first = int(patients[0])
        return updates.random_loadings(seed, k, first, first + len(patients), floor).T

    patients = da.arange(len(profiles), chunks=profiles.chunks[:1])
    chunks = profiles.chunks[0], (k,)
    return patients.map_blocks(block, new_axis=1, chunks=chunks, meta=np.empty((0, 0)))


def factorise_blocked(
    profiles: da.Array,
    start: da.Array,
    penalty: Penalty,
    limits: Limits,
    basis: Array | None = None,
) -> Fit:
    """`updates.factorise` for profiles (patient, gene) and Hᵀ in the same blocks of patients."""
    k, dtype = start.shape[1], profiles.dtype
    squares, pull, moments = _total(_sums_at_start, profiles, k, start)
    require_finite(squares)
    if basis is None:
        basis = updates.start_basis(pull, moments[HH], limits.floor)
    basis = np.ascontiguousarray(basis, dtype)
    basis_gram = np.empty((k, k))
    gram(basis, basis_gram)
    residual = updates.residual_norm(squares, basis, pull, basis_gram, moments)
    if residual < limits.residual or limits.iterations == 1:
        loadings = start.astype(dtype)
        return _finish(profiles, basis, loadings, 1, residual < limits.residual)

    name = f"netnmf-{_name_of(pull, moments, basis, limits[:], *penalty)}"
    state: dict[str, Any] = {
        "basis": basis,
        "pull": pull,
        "moments": moments,
        "iteration": 1,
        "converged": False,
    }
    state = iterate(
        name,
        partial(_update, profiles, squares, penalty, limits),
        state,
        lambda state: state["converged"] or state["iteration"] >= limits.iterations,
        "Factorising",
        limits.iterations - 1,
    )
    basis = state["basis"]
    loadings = profiles.map_blocks(
        _loadings, basis, limits.floor, chunks=start.chunks, meta=np.empty((0, 0), dtype)
    )
    return _finish(profiles, basis, loadings, int(state["iteration"]), bool(state["converged"]))


def _update(
    profiles: da.Array, squares: float, penalty: Penalty, limits: Limits, state: dict[str, Any]
) -> dict[str, Any]:
    """W from the last pass's sums, and then the sums under that W."""
    before, pull, moments = (np.array(state[name]) for name in ("basis", "pull", "moments"))
    basis, k = np.zeros_like(before), len(before)
    scratch, basis_gram = updates.make_scratch(before), np.empty((k, k))
    updates.update_basis(before, pull, moments, penalty, limits.floor, scratch, basis)
    bases = np.stack([before, basis])
    _, pull, moments = _total(_sums_under_bases, profiles, k, bases, limits.floor)
    gram(basis, basis_gram)
    residual = updates.residual_norm(squares, basis, pull, basis_gram, moments)
    movement = updates.movement_norm(basis, before, basis_gram, moments, scratch)
    converged = residual < limits.residual or movement < limits.movement
    sums = {"basis": basis, "pull": pull, "moments": moments}
    return sums | {"iteration": state["iteration"] + 1, "converged": converged}


def require_finite(squares: float) -> None:
    """Refuse data whose `checked_squares` is not a number."""
    if not np.isfinite(squares):
        raise InputError("The data holds NaN, infinite or negative values. Remove or replace them.")


def checked_squares(profiles: Array) -> float:
    """‖X‖², or NaN if X is negative anywhere."""
    return updates.sum_of_squares(profiles) if profiles.min() >= 0 else np.nan


def _total(
    sums: Callable[..., Array], profiles: da.Array, k: int, *arguments: Any
) -> tuple[float, Array, Array]:
    """‖X‖², HXᵀ and the moments, added up over the blocks in a fixed order."""
    n_pull = k * profiles.shape[1]
    chunks = (1,) * profiles.numblocks[0], (1 + n_pull + N_MOMENTS * k * k,)
    each = da.map_blocks(sums, profiles, *arguments, chunks=chunks, meta=np.empty((0, 0)))
    (total,) = compute(each.sum(axis=0, split_every=_SUMMED_AT_ONCE))
    pull = total[1 : 1 + n_pull].reshape(k, -1).astype(profiles.dtype)
    return total[0], pull, total[1 + n_pull :].reshape(N_MOMENTS, k, k).copy()


def _packed(squares: float, pull: Array, moments: Array) -> Array:
    return np.concatenate([[squares], pull.ravel(), moments.ravel()])[None]


def _sums_at_start(profiles: Array, start: Array) -> Array:
    loadings = np.array(start.T, profiles.dtype, order="C")
    return _packed(checked_squares(profiles), *updates.block_sums(profiles, loadings, loadings))


def _sums_under_bases(profiles: Array, bases: Array, floor: float) -> Array:
    targets = np.split(multiply(np.concatenate(bases), profiles.T), 2)
    before, loadings = map(nonnegative_loadings, bases, targets, (floor, floor))
    return _packed(0, *updates.block_sums(profiles, loadings, before))


def _loadings(profiles: Array, basis: Array, floor: float) -> Array:
    return nonnegative_loadings(basis, multiply(basis, profiles.T), floor).T


def _finish(
    profiles: da.Array, basis: Array, loadings: da.Array, iterations: int, converged: bool
) -> Fit:
    """One more pass gives H and the exact residual."""
    errors = da.map_blocks(
        lambda block, own: np.array([[updates.squared_error(block, basis, own.T)]]),
        profiles,
        loadings,
        chunks=(1, 1),
        meta=np.empty((0, 0)),
    )
    columns, squares = compute(loadings, errors)
    return Fit(basis, columns.T, iterations, float(np.sqrt(squares.sum())), converged)


def _name_of(*values: Any) -> str:
    """The first pass's sums stand for the data, so that each problem has a name of its own."""
    return hashlib.sha256(b"".join(np.asarray(v).tobytes() for v in values)).hexdigest()[:32]
