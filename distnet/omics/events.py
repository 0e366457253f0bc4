"""Counting each event once, and saying which assays must have looked before a gene is wild type.

A cohort keeps its copy number gene by gene, so that no patient's row depends on the others. An
analysis decides which gene stands for each amplicon, and a model takes that to new patients.
"""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.compute import steps
from distnet.compute.lazy import delayed_blocks, spans_of
from distnet.omics.alterations import ANY_KIND, ASSAYS, SMALL_VARIANT, Alteration
from distnet.omics.amplicons import TARGETS, flanking
from distnet.omics.coverage import Coverage
from distnet.omics.mutations import (
    alterations,
    altered,
    has_events,
    is_curated,
    lazy_coverage,
    of_kinds,
    panel_rows,
)
from distnet.store.sparse import csr_meta

MAX_SEGMENT_PATIENTS = 5000  # show which genes go together
MIN_ASSAY_SHARE = 0.1  # of a gene's carriers; an assay that finds fewer is not needed for it
_DEFAULTS = {"counted": ANY_KIND, "needed": SMALL_VARIANT}
_KINDS = np.array([SMALL_VARIANT, *TARGETS, Alteration.FUSION], np.uint8)


def with_events(mutations: xr.Dataset, compute: bool = False) -> xr.Dataset:
    """Choose one gene for each amplicon and long deletion, and the assays that each gene needs.

    Parameters
    ----------
    mutations
        As `read_mutations` returns them. Without copy number or fusions, or if this has been done
        before, they are returned as they are.
    compute
        Choose now instead of lazily, which spares several steps from each choosing again.

    Returns
    -------
    xarray.Dataset
        The cohort with `counted` (gene), the kinds of alteration that count in each gene, and
        `needed` (gene), the kinds that a patient must have been assayed for to be known as not
        altered.
    """
    if "profiled" not in mutations or "alteration" not in mutations:
        return mutations
    if not has_events(mutations):
        flags, coverage = alterations(mutations), lazy_coverage(mutations)
        n_rows = -(-MAX_SEGMENT_PATIENTS // flags.npartitions)
        n_rows = len(flags) if len(flags) <= MAX_SEGMENT_PATIENTS else n_rows
        n_rows *= not is_curated(mutations)  # whose events are as their authors named them
        parts = [
            dask.delayed(_summary)(block, rows, coverage, n_rows)
            for block, rows in zip(delayed_blocks(flags), spans_of(flags, 0), strict=True)
        ]
        rules = dask.delayed(_rules)(mutations.indexes["gene"], coverage, *parts)
        lazy = {n: da.from_delayed(rules[n], flags.shape[1:], np.uint8) for n in _DEFAULTS}
        mutations = mutations.assign({name: ("gene", array) for name, array in lazy.items()})
    if compute:
        (found,) = steps.compute({name: mutations[name].data for name in _DEFAULTS})
        mutations = mutations.assign({name: ("gene", array) for name, array in found.items()})
    return mutations


def observed(mutations: xr.Dataset, genes: pd.Index | None = None) -> da.Array:
    """As `altered`, but only where a gene without an alteration would be known to have none.

    Frequencies that count a mutation in a patient without copy number, but not its absence, would
    differ between centres. Lazy.
    """
    ones = altered(mutations, genes)
    known = dask.delayed(_known)(lazy_coverage(mutations, genes))
    spans, meta = spans_of(ones, 0), csr_meta(ones.dtype)
    return ones.map_blocks(_where_known, known=known, spans=spans, meta=meta, dtype=ones.dtype)


def event_rules(mutations: xr.Dataset) -> xr.Dataset:
    """What a model keeps of its cohort, so that `with_rules` reads new patients in the same way.

    That is `counted` and `needed`, and the genes of panels that were learned from the cohort.
    """
    mutations = with_events(mutations)
    variables = {f"rule_{name}": mutations[name] for name in _DEFAULTS if has_events(mutations)}
    if "inferred" in mutations:
        variables["rule_assayed"] = panel_rows(mutations, "assayed")
    rules = xr.Dataset(variables)
    return rules.rename({d: f"rule_{d.removesuffix('_name')}" for d in map(str, rules.dims)})


def with_rules(mutations: xr.Dataset, model: xr.Dataset) -> xr.Dataset:
    """New patients with the events of a model's cohort, whoever else is in their file.

    Parameters
    ----------
    mutations
        As `read_mutations` returns them.
    model
        Anything that holds the variables of `event_rules`.

    Returns
    -------
    The cohort, with the model's genes added. A panel that the model knows has the genes that it
    had there, and those that the new files list for it.
    """
    if "rule_gene" in model.dims:
        genes = mutations.indexes["gene"].union(model.indexes["rule_gene"])
        mutations = mutations.reindex(gene=genes, fill_value=np.uint8(0))
    genes = mutations.indexes["gene"]
    for name, default in _DEFAULTS.items():
        rule = model.get(f"rule_{name}")
        values = pd.Series() if rule is None else rule.to_series()
        values = values.reindex(genes, fill_value=default).to_numpy(np.uint8)
        mutations = mutations.assign({name: ("gene", values)})
    if "rule_assayed" not in model or "inferred" not in mutations:
        return mutations
    known = model["rule_assayed"].rename(rule_panel="panel_name", rule_gene="gene") == 1
    assayed, inferred = (panel_rows(mutations, name) for name in ("assayed", "inferred"))
    known = known.reindex_like(assayed, fill_value=False)
    return mutations.assign(assayed=known | (assayed & ~(inferred & known.any("gene"))))


def _summary(
    flags: sparse.csr_array, rows: slice, coverage: Coverage, n_rows: int
) -> tuple[Array, sparse.csr_array, Array]:
    """Each gene's carriers under the first kind that they have, and some rows with copy number."""
    first = (flags.data[:, None] & _KINDS > 0).argmax(axis=1)
    counts = np.bincount(first * flags.shape[1] + flags.indices, None, len(_KINDS) * flags.shape[1])
    pattern = coverage.pattern[rows]
    (own,) = np.nonzero(coverage.profiled[pattern] & Alteration.COPY_NUMBER)
    own = own[np.linspace(0, len(own), min(len(own), n_rows), endpoint=False).astype(int)]
    return counts.reshape(len(_KINDS), -1).astype(np.int32), flags[own], pattern[own]


def _rules(
    genes: pd.Index, coverage: Coverage, *parts: tuple[Array, sparse.csr_array, Array]
) -> dict[str, Array]:
    counts, blocks, patterns = zip(*parts, strict=True)
    carriers, flags = np.sum(counts, axis=0), sparse.vstack(blocks, "csr")
    used, pattern = np.unique(np.concatenate(patterns), return_inverse=True)
    counted = np.full(len(genes), ANY_KIND, np.uint8)
    for row, kind in enumerate(TARGETS, 1):
        is_measured = coverage.assayed(kind)[used]
        is_flank = flanking(of_kinds(flags, kind), genes, kind, carriers[0], pattern, is_measured)
        counted[is_flank] &= ~np.uint8(kind)
        carriers[row, is_flank] = 0
    by_assay = np.add.reduceat(carriers, [0, 1, 3])
    needed = ASSAYS @ (by_assay > MIN_ASSAY_SHARE * by_assay.sum(axis=0))
    done = np.bitwise_or.reduce(coverage.profiled)
    usual = ASSAYS[(ASSAYS & done > 0).argmax()]
    return {"counted": counted, "needed": np.where(needed > 0, needed, usual).astype(np.uint8)}


def _known(coverage: Coverage) -> tuple[Array, Array]:
    return coverage.pattern, coverage.assayed()


def _where_known(
    ones: sparse.csr_array, known: tuple[Array, Array], spans: Array, block_id: tuple[int, int]
) -> sparse.csr_array:
    pattern, is_known = known
    block = ones.copy()
    block.data *= is_known[pattern[spans[block_id[0]]].repeat(np.diff(ones.indptr)), ones.indices]
    block.eliminate_zeros()
    return block
