"""Expression from a planted regulatory network, with a noisy prior."""

from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy import sparse, special

from distnet.omics.network import pairs_from
from distnet.options import documents, resolve
from distnet.simulate.expression_options import ExpressionSimulation
from distnet.store.chunks import rows_per_chunk
from distnet.store.sparse import dense_view, sparse_blocks

PROGRAMS = 5
SHARED_VARIANCE = 0.3
ACTIVATING_SHARE = 0.7
_NETWORK, _PRIOR, _SAMPLES = range(3)


@dataclass(frozen=True)
class SimulatedExpression:
    """Inputs for `infer_grn`, and the planted edges with their coefficients as `weight`."""

    expression: xr.Dataset
    regulators: xr.Dataset
    prior: xr.Dataset
    truth: xr.Dataset

    def tables(self) -> dict[str, pd.DataFrame | str]:
        """All but the expression, by the names of their files."""
        return {
            "regulators.txt": "".join(f"{name}\n" for name in self.regulators["gene"].values),
            "prior.tsv": _edge_table(self.prior),
            "gold.tsv": _edge_table(self.truth),
        }


@documents(ExpressionSimulation)
def simulate_expression(**options: Any) -> SimulatedExpression:
    """Simulate expression of any size: the matrix is lazy.

    Each regulator has a hidden activity, which a few shared programs correlate with the others.
    A regulator's expression is its activity plus noise. Any other gene's is a weighted sum of
    its regulators' activities plus noise.
    """
    (design,) = resolve(options, ExpressionSimulation)
    regulators = _names("TF", design.regulators)
    targets = _names("G", design.genes - design.regulators)
    planted = _plant_network(design).tocoo()
    true_pairs = np.ravel_multi_index(planted.coords, planted.shape)
    prior_pairs = _noisy_prior(true_pairs, design)
    expression = xr.Dataset(
        {"expression": (("sample", "gene"), _lazy_expression(design))},
        {"sample": _names("S", design.samples), "gene": np.concatenate([targets, regulators])},
        {"kind": "expression"},
    )
    return SimulatedExpression(
        expression=expression,
        regulators=xr.Dataset(coords={"gene": regulators}, attrs={"kind": "names"}),
        prior=_edges(prior_pairs, regulators, targets),
        truth=_edges(true_pairs, regulators, targets).assign(weight=("pair", planted.data)),
    )


def _random(design: ExpressionSimulation, stream: int, index: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(design.seed, spawn_key=(stream, index)))


def _names(prefix: str, count: int) -> NDArray[np.object_]:
    width = len(str(count))
    return np.array([f"{prefix}{number:0{width}d}" for number in range(1, count + 1)], object)


def _plant_network(design: ExpressionSimulation) -> sparse.csr_array:
    """Coefficients (regulator, target), of unit length for each target."""
    random = _random(design, _NETWORK)
    n_targets, each = design.genes - design.regulators, design.regulators_per_target
    chosen = [random.choice(design.regulators, each, replace=False) for _ in range(n_targets)]
    weights = random.uniform(0.5, 1, (n_targets, each))
    weights *= np.where(random.random(weights.shape) < ACTIVATING_SHARE, 1, -1)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    pairs = np.ravel(chosen), np.repeat(np.arange(n_targets), each)
    return sparse.csr_array((weights.ravel(), pairs), shape=(design.regulators, n_targets))


def _noisy_prior(true_pairs: NDArray[np.intp], design: ExpressionSimulation) -> NDArray[np.intp]:
    """Some of the planted pairs, diluted with others. Pairs are flat indices, in order."""
    random = _random(design, _PRIOR)
    n_true = max(1, round(design.prior_recall * len(true_pairs)))
    n_others = design.regulators * (design.genes - design.regulators) - len(true_pairs)
    n_false = min(n_others, round(n_true / design.prior_precision) - n_true)
    ranks = random.choice(n_others, n_false, replace=False)
    # The r-th pair that is not planted lies past every planted pair with at most r others below.
    others_below = true_pairs - np.arange(len(true_pairs))
    false_pairs = ranks + np.searchsorted(others_below, ranks, side="right")
    return np.union1d(random.choice(true_pairs, n_true, replace=False), false_pairs)


def _lazy_expression(design: ExpressionSimulation) -> da.Array:
    rows = rows_per_chunk(design.genes, np.dtype(np.float32).itemsize)
    chunks = da.core.normalize_chunks((rows, -1), (design.samples, design.genes))
    model = dask.delayed(_model, pure=True)(design)
    meta = np.empty((0, 0), np.float32)
    values = da.map_blocks(_draw_block, model, design, chunks=chunks, meta=meta)
    return dense_view(sparse_blocks(values)) if design.density < 0.5 else values


def _model(design: ExpressionSimulation) -> tuple[NDArray[np.float32], sparse.csr_array]:
    """Loadings (regulator, program), and the weights (gene, regulator) of the activities."""
    loadings = _random(design, _NETWORK, 1).standard_normal((design.regulators, PROGRAMS))
    loadings *= np.sqrt(SHARED_VARIANCE) / np.linalg.norm(loadings, axis=1, keepdims=True)
    weights = sparse.vstack([_plant_network(design).T, sparse.eye_array(design.regulators)])
    return loadings.astype(np.float32), weights.tocsr().astype(np.float32)


def _draw_block(
    model: tuple[NDArray[np.float32], sparse.csr_array],
    design: ExpressionSimulation,
    block_info: dict[Any, Any],
) -> NDArray[np.float32]:
    loadings, weights = model
    block = block_info[None]
    random, rows = _random(design, _SAMPLES, block["chunk-location"][0]), block["chunk-shape"][0]
    activity = loadings @ random.standard_normal((PROGRAMS, rows), np.float32)
    activity += (1 - SHARED_VARIANCE) ** 0.5 * random.standard_normal(activity.shape, np.float32)
    values = random.standard_normal((rows, design.genes), np.float32)
    values *= design.noise
    values += (weights @ activity).T
    if design.density < 1:
        # As in single cells, only the highest levels are detected.
        values -= float(np.hypot(1, design.noise) * special.ndtri(1 - design.density))
        np.maximum(values, 0, out=values)
    return values


def _edges(
    pairs: NDArray[np.intp], regulators: NDArray[np.object_], targets: NDArray[np.object_]
) -> xr.Dataset:
    rows, columns = np.divmod(pairs, len(targets))
    return pairs_from(regulators, targets, rows, columns)


def _edge_table(edges: xr.Dataset) -> pd.DataFrame:
    ends = ("regulator", "target")
    return pd.DataFrame({end: edges[f"pair_{end}"].values for end in ends})
