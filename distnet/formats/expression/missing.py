"""The rule for missing expression."""

import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.datasets import computed, nothing_kept

_ADVICE = "Use --missing drop to leave those genes out, or --missing mean to fill in their means."


def is_finite(dataset: xr.Dataset) -> bool:
    levels = dataset["expression"].data
    if isinstance(levels, np.ndarray):
        return bool(np.isfinite(levels).all())
    from distnet.store.sparse import is_sparse, sparse_blocks  # Dask is slow to import

    blocks = sparse_blocks(levels) if is_sparse(levels) else levels
    verdicts = blocks.map_blocks(_is_finite, chunks=(1, 1), meta=np.empty((0, 0), bool))
    return bool(computed(xr.DataArray(verdicts), dataset).all())


def completed(dataset: xr.Dataset, rule: str, account: Account) -> xr.Dataset:
    """Fill in or leave out what is missing. Only `drop` and `mean` take infinity as missing."""
    from distnet.store.sparse import dense_view, is_view, sparse_blocks, without_gaps

    levels = dataset["expression"]
    if rule in ("auto", "refuse"):
        is_bad = xr.ufuncs.isinf(levels) if rule == "auto" else ~xr.ufuncs.isfinite(levels)
        _refuse_any(is_bad, dataset, account, "infinite" if rule == "auto" else None)
    if rule == "auto":
        n_present = computed(levels.notnull().sum("gene"), dataset)
        is_kept = 2 * n_present >= np.median(n_present[n_present > 0] if n_present.any() else 0)
        _leave_out("samples", dataset["sample"].values[~is_kept], account)
        dataset = dataset if is_kept.all() else dataset.isel(sample=is_kept)
        levels = dataset["expression"]
    is_present, n_samples = xr.ufuncs.isfinite(levels), dataset.sizes["sample"]
    n_present = computed(is_present.sum("sample"), dataset)
    is_kept = n_present >= {"drop": n_samples, "mean": 1}.get(rule, n_samples / 2)
    if rule == "auto" and 2 * is_kept.sum() < len(is_kept):
        raise InputError(
            f"{account.source} lacks over half the values of most of its genes. If an empty cell "
            f"means 0, write that in. {_ADVICE}"
        )
    _leave_out("genes", dataset["gene"].values[~is_kept], account)
    if not is_kept.any():
        raise nothing_kept(account, "gene without missing values")
    if n_filled := (n_samples - n_present)[is_kept].sum():
        sums = computed(levels.where(is_present, 0).sum("sample"), dataset)
        means = (sums / np.maximum(n_present, 1)).astype(levels.dtype)
        filled = np.where(is_present.data, levels.data, means)
        filled = dense_view(sparse_blocks(filled)) if is_view(levels.data) else filled
        dataset = dataset.assign(expression=(levels.dims, filled))
        account.note(f"{n_filled:,} missing values were set to their gene's mean.")
    elif is_view(levels.data):  # whose gaps are all in genes that go
        dataset = dataset.assign(expression=(levels.dims, without_gaps(levels.data, levels.dtype)))
    account.keep("samples", n_samples)
    account.keep("genes", is_kept.sum())
    return dataset.isel(gene=is_kept)


def _is_finite(block: Array) -> Array:
    values = block if isinstance(block, np.ndarray) else block.data
    return np.isfinite(values).all().reshape(1, 1)


def _leave_out(what: str, names: Array, account: Account) -> None:
    account.leave_out(f"{what} with missing values", len(names))
    if len(names):
        account.note(f"Too many values are missing in the {what} {examples(names, 3)}.")


def _refuse_any(
    is_bad: xr.DataArray, dataset: xr.Dataset, account: Account, what: str | None
) -> None:
    n_bad = computed(is_bad.sum("sample"), dataset)
    if not n_bad.any():
        return
    gene = int(n_bad.astype(bool).argmax())
    sample = dataset["sample"].values[computed(is_bad[:, gene], dataset).argmax()]
    cause = "The logarithm of 0 is infinite: add 1 before taking it. " * bool(what)
    raise InputError(
        f"{account.source} has {n_bad.sum():,} {what or 'missing (NaN) or infinite'} values in "
        f"{np.count_nonzero(n_bad):,} genes, such as {shown(dataset['gene'].values[gene])} in "
        f"{shown(sample)}. {cause}{_ADVICE}"
    )
