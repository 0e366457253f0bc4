"""The Datasets that readers return: building them, and renaming their genes."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from distnet.arrays import Array, Arrays
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.gene_table import GeneTable, gene_table_of
from distnet.formats.labels import Names, as_index, as_names, date_like, sorted_distinct
from distnet.formats.limits import MAX_GENES
from distnet.formats.read_options import TableOptions
from distnet.omics.network import edge_positions, network_from, pair_positions, pairs_from

_PAIR_ENDS = ("pair_regulator", "pair_target")
_NEGATIVE_ENDS = ("negative_regulator", "negative_target")


def labelled(variables: dict[str, Any], **labels: Names) -> xr.Dataset:
    return xr.Dataset(variables, {dim: as_index(names) for dim, names in labels.items()})


def require_few_genes(count: int, source: str) -> None:
    if count > MAX_GENES:
        raise InputError(
            f"{source} names over {MAX_GENES:,} genes, which is the limit. Check that the right "
            "column is read as genes."
        )


def require_unmerged(n_unnamed: int, n_rows: int, what: str, source: str) -> None:
    """A spreadsheet saves a merged cell's name in only the first of its rows."""
    if 3 * n_unnamed > n_rows + 1:
        raise InputError(
            f"Over a third of the rows of {source} name no {what}, as when a spreadsheet has "
            f"merged cells. Write the {what} in every row."
        )


def finished(dataset: xr.Dataset, kind: str, account: Account, options: TableOptions) -> xr.Dataset:
    """A reader's last step: say what the Dataset is, and translate its genes if asked."""
    if "NA" in (genes := _genes_of(dataset)):
        account.note("NA was read as a gene. If it stands for a missing name, empty those cells.")
    if len(dates := date_like(genes)):
        account.note(
            f"{len(dates)} gene names look like dates ({examples(dates, 3)}). A spreadsheet has "
            "probably changed symbols such as MARCH1, and they cannot be guessed back."
        )
    return translated(dataset.assign_attrs(kind=kind, account=account.as_dict()), options)


def translated(dataset: xr.Dataset, options: TableOptions) -> xr.Dataset:
    """The Dataset in the approved symbols of the gene table, if there is one."""
    table, genes = gene_table_of(options), _genes_of(dataset)
    if table is None or not len(genes):
        return dataset
    account = Account(**dataset.attrs["account"])
    symbols = table.translate(genes)
    _account_for_translation(genes, symbols, table, account)
    if (symbols == genes).all():
        return dataset.assign_attrs(account=account.as_dict())
    renamed = _renamed(dataset, table, account)
    return renamed.assign_attrs(dataset.attrs | {"account": account.as_dict()})


def network_of(names: Names, first: Array, second: Array, account: Account) -> xr.Dataset:
    """Distinct undirected edges between sorted genes, from pairs of positions in `names`."""
    genes, position = sorted_distinct(names)
    first, second = position[first].astype(np.int64), position[second].astype(np.int64)
    is_loop = first == second
    keys = (np.minimum(first, second) * len(genes) + np.maximum(first, second))[~is_loop]
    keys.sort()
    distinct = keys[np.diff(keys, prepend=-1) > 0]
    if not len(distinct):
        raise nothing_kept(account, "edge between two genes")
    account.keep("genes", len(genes))
    account.keep("edges", len(distinct))
    account.leave_out("self-loops", is_loop.sum())
    account.leave_out("repeats of an edge", len(keys) - len(distinct))
    return network_from(genes, *np.divmod(distinct, len(genes)))


def edges_of(
    regulators: tuple[Names, Array], targets: tuple[Names, Array], values: Arrays, account: Account
) -> xr.Dataset:
    """Distinct directed pairs. Each end is given as names and positions among them.

    `values` may have a weight and a sign. A repeated pair keeps the weight that is furthest from
    zero, and has no sign if its rows disagree.
    """
    (regulator_names, regulator), (target_names, target) = _in_use(*regulators), _in_use(*targets)
    keys = regulator.astype(np.int64) * len(target_names) + target
    if not len(keys):
        raise nothing_kept(account, "regulator-target pair")
    order = np.argsort(keys)
    if "weight" in values and not np.diff(keys[order]).all():
        order = np.lexsort((-values["weight"], -np.abs(values["weight"]), keys))
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    kept = order[starts]
    account.keep("regulators", len(regulator_names))
    account.keep("targets", len(target_names))
    account.keep("pairs", len(kept))
    account.leave_out("repeats of a pair", len(keys) - len(kept))
    merged = {name: column[kept] for name, column in values.items()}
    if "sign" in values:
        signs = values["sign"][order].astype(np.int8)
        highest, lowest = np.maximum.reduceat(signs, starts), np.minimum.reduceat(signs, starts)
        merged["sign"] = np.sign(highest + lowest)
    return pairs_from(regulator_names, target_names, regulator[kept], target[kept], **merged)


def with_negatives(edges: xr.Dataset, regulators: Names, targets: Names) -> xr.Dataset:
    """Add the pairs that are listed as no edge, but for any that another row lists as one."""
    positives = pd.MultiIndex.from_arrays([edges[end].values for end in _PAIR_ENDS])
    negatives = pd.MultiIndex.from_arrays([regulators, targets]).difference(positives)
    for level, name in enumerate(_NEGATIVE_ENDS if len(negatives) else ()):
        names = negatives.get_level_values(level).to_numpy(object)
        edges[name] = xr.Variable("negative", names, fastpath=True)
    return edges


def with_merged_genes(dataset: xr.Dataset, names: Names) -> xr.Dataset:
    """Rename and sort the genes of matrices. Genes that now share a name become one."""
    genes, position = sorted_distinct(names)
    merged = dataset.drop_dims("gene").assign_coords(gene=as_index(genes))
    for name, array in dataset.data_vars.items():
        if "gene" in array.dims:
            merged[name] = array.dims, _merged(array.data, position)
    return merged


def with_changed_variants(cohort: xr.Dataset, change: Callable[[Names], Names]) -> xr.Dataset:
    """Apply a function to the texts of `variants`, block by block if they are lazy."""
    text = cohort["variants"].data
    text = (
        change(text) if isinstance(text, np.ndarray) else text.map_blocks(change, meta=text._meta)
    )
    return cohort.assign(variants=xr.Variable("patient", text, fastpath=True))


def computed(array: xr.DataArray, dataset: xr.Dataset | xr.DataArray) -> NDArray[Any]:
    """The values of an array that is derived from a Dataset."""
    from distnet.scheduler import loaded  # Dask is slow to import
    from distnet.store.origins import read_here

    with read_here(dataset):
        return loaded(array).to_numpy()


def column_counts(matrix: xr.DataArray, dataset: xr.Dataset) -> Array:
    """The cells of each column that are not 0. A sparse matrix is not filled out."""
    if not matrix.chunks:
        return np.count_nonzero(matrix.to_numpy(), axis=0)
    from distnet.store.sparse import sparse_blocks  # Dask is slow to import

    blocks = sparse_blocks(matrix.data)
    chunks, meta = ((1,) * blocks.numblocks[0], blocks.chunks[1]), np.empty((0, 0), int)
    counts = blocks.map_blocks(_column_counts, chunks=chunks, meta=meta)
    return computed(xr.DataArray(counts.sum(axis=0)), dataset)


def holds_only(test: Callable[[Array], Array], values: Any, dataset: xr.Dataset) -> bool:
    """Whether all values pass a test that 0 passes. A sparse matrix is not filled out."""
    if isinstance(values, np.ndarray):
        return bool(test(values).all())
    from distnet.store.sparse import is_sparse, sparse_blocks  # Dask is slow to import

    blocks, meta = sparse_blocks(values) if is_sparse(values) else values, np.empty((0, 0), bool)
    passed = blocks.map_blocks(functools.partial(_passes, test), chunks=(1, 1), meta=meta)
    return bool(computed(xr.DataArray(passed.all()), dataset))


def nothing_kept(account: Account, what: str) -> InputError:
    counts = ", ".join(f"{count:,} {why}" for why, count in account.left_out.items())
    parts = [
        f"{account.source} holds no {what}.",
        counts and f"Left out: {counts}.",
        *account.notes,
    ]
    return InputError(" ".join(filter(None, parts)))


def _in_use(names: Names, indices: Array) -> tuple[Names, NDArray[np.int32]]:
    is_used = np.bincount(indices, minlength=len(names)) > 0
    distinct, position = sorted_distinct(np.where(is_used, names, ""))
    return distinct, position[indices]


def _genes_of(dataset: xr.Dataset) -> Names:
    dims = [dim for dim in ("gene", "regulator", "target") if dim in dataset.dims]
    return pd.unique(np.concatenate([as_names([]), *(dataset[dim].values for dim in dims)]))


def _account_for_translation(old: Names, new: Names, table: GeneTable, account: Account) -> None:
    meanings = np.array([len(table.symbols_of(name)) for name in old])
    sentence = f"The gene table translated {(old != new).sum():,} of {len(old):,} names"
    if n_merged := len(old) - len(set(new)):
        sentence += f", merging {n_merged:,} into others"
    for problem, names in {"ambiguous": old[meanings > 1], "unknown": old[meanings == 0]}.items():
        if len(names):
            sentence += f"; {len(names):,} {problem} stay as they are ({examples(names, 3)})"
    account.note(f"{sentence}.")


def _renamed(dataset: xr.Dataset, table: GeneTable, account: Account) -> xr.Dataset:
    def names(dim: str) -> Names:
        return table.translate(dataset[dim].values)

    if dataset.attrs["kind"] == "network":
        return network_of(names("gene"), *edge_positions(dataset), account)
    if dataset.attrs["kind"] == "edges":
        regulator, target = pair_positions(dataset)
        regulators, targets = (names("regulator"), regulator), (names("target"), target)
        values = {name: dataset[name].values for name in ("weight", "sign") if name in dataset}
        edges = edges_of(regulators, targets, values, account)
        if "negative" in dataset.dims:
            edges = with_negatives(edges, *map(names, _NEGATIVE_ENDS))
        return edges
    merged = with_merged_genes(dataset, names("gene"))
    account.keep("genes", merged.sizes["gene"])
    for name, what in {"mutated": "mutated pairs", "member": "memberships"}.items():
        if name in merged and merged.sizes["gene"] < dataset.sizes["gene"]:
            account.keep(what, column_counts(merged[name], merged).sum())
    if "variants" in merged:
        merged = with_changed_variants(merged, functools.partial(_renamed_variants, table))
    return merged


def _renamed_variants(table: GeneTable, texts: Names) -> Names:
    """Each line of a cohort's `variants` begins with its gene."""
    symbol = functools.cache(lambda gene: table.translate([gene])[0])

    def renamed(text: str) -> str:
        lines = (line.partition("\t") for line in text.split("\n") if line)
        return "\n".join(sorted({f"{symbol(gene)}\t{rest}" for gene, _, rest in lines}))

    return as_names(map(renamed, texts))


def _passes(test: Callable[[Array], Array], block: Any) -> Array:
    return np.full((1, 1), test(block if isinstance(block, np.ndarray) else block.data).all())


def _column_counts(block: Any) -> Array:
    return np.bincount(block.indices[block.data != 0], minlength=block.shape[1])[None]


def _merged(matrix: Any, position: Array) -> Any:
    if isinstance(matrix, np.ndarray):
        return _merged_columns(matrix, position)
    from distnet.store.sparse import dense_view, is_sparse, sparse_blocks  # Dask is slow to import

    chunks = matrix.chunks[0], (int(position.max()) + 1,)
    if is_sparse(matrix):
        blocks = sparse_blocks(matrix)
        return dense_view(
            blocks.map_blocks(_merged_sparse, position, chunks=chunks, meta=blocks._meta)
        )
    blocks = matrix.rechunk({1: -1})
    return blocks.map_blocks(_merged_columns, position, chunks=chunks, meta=blocks._meta)


def _merged_sparse(block: Any, position: Array) -> Any:
    """Only the few columns that merge are filled out."""
    from scipy import sparse

    is_repeat = np.bincount(position)[position] > 1
    repeated, among = np.unique(position[is_repeat], return_inverse=True)
    columns = block.tocsc()
    parts = [columns[:, ~is_repeat]]
    if len(repeated):
        parts.append(sparse.csc_array(_merged_columns(columns[:, is_repeat].toarray(), among)))
    order = np.argsort(np.concatenate([position[~is_repeat], repeated]))
    return sparse.hstack(parts, "csc")[:, order].tocsr()


def _merged_columns(block: NDArray[Any], position: Array) -> NDArray[Any]:
    """Marks are united. Levels are averaged, sorted first so that their order changes nothing."""
    order = np.argsort(position, kind="stable")
    counts = np.bincount(position)
    starts = np.cumsum(counts) - counts
    merged = block.take(order[starts], axis=1)
    for size in np.unique(counts[counts > 1]):
        genes = np.flatnonzero(counts == size)
        repeats = block[:, order[starts[genes, None] + np.arange(size)]]
        is_level = block.dtype.kind == "f"
        merged[:, genes] = (
            np.sort(repeats).mean(axis=2) if is_level else np.bitwise_or.reduce(repeats, axis=2)
        )
    return merged
