"""Whether new patients resemble a model's subtypes: one by one, and as a cohort."""

import dask
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import delayed_blocks, spans_of
from distnet.compute.steps import compute, share
from distnet.omics.events import observed
from distnet.omics.mutations import Coverage, altered, indicator, lazy_coverage, sums
from distnet.subtypes.streams import Stream

LEAST_OVERLAP = 0.5  # cohorts of one disease differ by stage and by pipeline, but less than this
LEVEL = 0.01
_DRAWS = 1000
# Tumours differ in how many of their drivers they show: by a gamma factor with this shape. Without
# it, up to 13% of small samples from a model's own disease were refused.
_EVENNESS = 2


def frequencies(
    mutations: xr.Dataset, genes: pd.Index, subtypes: Array, n_groups: int
) -> tuple[Array, Array]:
    """How often each gene is altered, and in how many it was assayed: (k, group, gene).

    `subtypes` is (k, patient), from 1.
    """
    members = sparse.vstack([indicator(of_k.astype(int) - 1, n_groups) for of_k in subtypes], "csr")
    carriers, coverage = compute(
        sums(observed(mutations, genes), members), lazy_coverage(mutations, genes)
    )
    assayed, shape = coverage.sums(members), (len(subtypes), n_groups, len(genes))
    return (carriers / np.maximum(assayed, 1)).reshape(shape), assayed.reshape(shape)


def resemblance(mutations: xr.Dataset, subtype: Array, model: xr.Dataset) -> xr.Dataset:
    """Compare patients with the frequencies of the drivers in the model's subtypes.

    All these genes count alike: one that drives a small subtype has little weight in the cohort.
    """
    genes, expected = model.indexes["feature"], model["subtype_frequency"].to_numpy()
    (found,), (assayed,) = frequencies(mutations, genes, subtype[None], len(expected))
    overlap, p = np.transpose(
        [_overlap(*group) for group in zip(expected, found, assayed, strict=True)]
    )
    blocks, known = altered(mutations, genes), share(subtype=subtype, expected=expected)
    pieces = zip(delayed_blocks(blocks), spans_of(blocks, 0), strict=True)
    coverage = lazy_coverage(mutations, genes)
    fits = compute(*(dask.delayed(_fit)(*piece, known, coverage) for piece in pieces))
    variables = {
        "fit": ("patient", np.concatenate(fits)),
        "model_frequency": (("group", "feature"), expected),
        "new_frequency": (("group", "feature"), found),
        "driver_overlap": ("group", overlap),
        "contradicted": ("group", (overlap < LEAST_OVERLAP) & (p < LEVEL)),
    }
    return xr.Dataset(variables, {"feature": genes.to_numpy()})


def _overlap(expected: Array, found: Array, assayed: Array) -> tuple[float, float]:
    """The share of a subtype's drivers that the new patients have too, and how often so few would.

    Common drivers count most. Where nothing can be compared, nothing is missing.
    """
    importance = expected * (assayed > 0)
    if not importance.any():
        return 1.0, 1.0
    n = np.maximum(assayed, 1).astype(int)
    rng, shape = Stream.SHUFFLE.generator(0), _EVENNESS * n.max()
    draws = rng.binomial(n, np.minimum(expected * rng.gamma(shape, 1 / shape, (_DRAWS, 1)), 1)) / n
    overlaps = (
        np.minimum(np.vstack([found, draws]), expected) @ importance / (expected @ importance)
    )
    return overlaps[0], np.mean(overlaps <= overlaps[0] + 1e-12)


def _fit(block: sparse.csr_array, rows: slice, known: Arrays, coverage: Coverage) -> Array:
    """The cosine between a patient's drivers and its subtype's, over the genes assayed in it."""
    subtype, own = known["subtype"][rows], block.toarray()
    is_known = coverage.assayed()[coverage.pattern[rows]] | (own > 0)
    usual = known["expected"][subtype - 1] * is_known
    lengths = np.linalg.norm(own, axis=1) * np.linalg.norm(usual, axis=1)
    cosine = (own * usual).sum(axis=1) / np.maximum(lengths, 1e-300)
    return np.where(subtype > 0, np.minimum(cosine, 1), np.nan).astype(np.float32)
