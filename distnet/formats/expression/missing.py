"""The rule for missing expression."""

import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.datasets import computed, holds_only, nothing_kept

_ADVICE = "Use --missing drop to leave those genes out, or --missing mean to fill in their means."


def checked(dataset: xr.Dataset, rule: str) -> xr.Dataset:
    """A Dataset of the user's making, completed. What is derived lazily is computed once, here."""
    from distnet.compute.steps import persist  # Dask is slow to import
    from distnet.store.origins import is_plain_read, read_here
    from distnet.store.sparse import is_view

    levels, absent = dataset["expression"], dataset.encoding.get("unwritten", [])
    if levels.chunks and not is_plain_read(levels.data) and not is_view(levels.data):
        with read_here(dataset):
            levels = levels.copy(data=persist("expression", levels.data)[0])
        dataset = dataset.assign(expression=levels)
    note_unwritten(absent, account := Account(**dataset.attrs["account"]))
    if not holds_only(np.isfinite, levels.data, dataset):
        if absent and rule == "auto":
            raise InputError(
                f"{account.source} lacks the chunk {absent[0]}, so it is damaged. If none of those "
                "values was measured, add --missing mean or --missing drop."
            )
        dataset = completed(dataset, rule, account)
    return dataset.assign_attrs(account=account.as_dict())


def note_unwritten(chunks: list[str], account: Account) -> None:
    if chunks:
        account.note(
            f"{len(chunks):,} chunks of the matrix are absent ({examples(chunks, 3)}) and read as "
            "empty. Zarr leaves out chunks of zeros; if these were not, the store is damaged."
        )


def completed(dataset: xr.Dataset, rule: str, account: Account) -> xr.Dataset:
    """Fill in or leave out what is missing. Only `drop` and `mean` take infinity as missing."""
    from distnet.store.sparse import dense_view, is_view, sparse_blocks, without_gaps

    if rule in ("auto", "refuse"):
        _refuse_any(dataset, rule == "auto", account)
    if rule == "auto":
        n_present = computed(dataset["expression"].count("gene"), dataset)
        is_kept = 2 * n_present >= np.median(n_present[n_present > 0] if n_present.any() else 0)
        dataset = _only(dataset, "sample", is_kept, account)
    levels, n_samples = dataset["expression"], dataset.sizes["sample"]
    n_present = computed((is_present := xr.ufuncs.isfinite(levels)).sum("sample"), dataset)
    is_kept = n_present >= {"drop": n_samples, "mean": 1}.get(rule, n_samples / 2)
    if rule == "auto" and 2 * is_kept.sum() < len(is_kept):
        raise InputError(
            f"{account.source} lacks over half the values of most of its genes. If an empty cell "
            f"means 0, write that in. {_ADVICE}"
        )
    values = levels.data
    if n_filled := (n_samples - n_present)[is_kept].sum():
        means = computed(levels.where(is_present, 0).sum("sample"), dataset) / n_present.clip(1)
        values = np.where(is_present.data, values, means.astype(levels.dtype))
        values = dense_view(sparse_blocks(values)) if is_view(levels.data) else values
        account.note(f"{n_filled:,} missing values were set to their gene's mean.")
    elif is_view(values):  # whose gaps are all in genes that go
        values = without_gaps(values, levels.dtype)
    return _only(dataset.assign(expression=(levels.dims, values)), "gene", is_kept, account)


def _only(dataset: xr.Dataset, dim: str, is_kept: Array, account: Account) -> xr.Dataset:
    account.keep(f"{dim}s", is_kept.sum())
    if is_kept.all():
        return dataset
    names = dataset[dim].values[~is_kept]
    account.leave_out(f"{dim}s with missing values", len(names))
    account.note(f"Too many values are missing in the {dim}s {examples(names, 3)}.")
    if not is_kept.any():
        raise nothing_kept(account, f"{dim} without missing values")
    return dataset.isel({dim: is_kept})


def _refuse_any(dataset: xr.Dataset, only_infinite: bool, account: Account) -> None:
    levels = dataset["expression"]
    is_bad = xr.ufuncs.isinf(levels) if only_infinite else ~xr.ufuncs.isfinite(levels)
    if (n_bad := computed(is_bad.sum("sample"), dataset)).any():
        gene = int(n_bad.astype(bool).argmax())
        sample = dataset["sample"].values[computed(is_bad[:, gene], dataset).argmax()]
        what = "infinite" if only_infinite else "missing (NaN) or infinite"
        cause = "The logarithm of 0 is infinite: add 1 before taking it. " * only_infinite
        raise InputError(
            f"{account.source} has {n_bad.sum():,} {what} values in {np.count_nonzero(n_bad):,} "
            f"genes, such as {shown(dataset['gene'].values[gene])} in {shown(sample)}. "
            f"{cause}{_ADVICE}"
        )
