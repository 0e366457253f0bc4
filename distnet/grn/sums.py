"""The second pass over the samples: sums of products, as a blocked graph.

One task adds a strand of a few blocks into one set of sums. Strands are short, so that many workers
can share them. The sums are as large as the network, so n strands are added into only about √n
lanes, which are saved.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.lazy import delayed_blocks, spans_of
from distnet.grn.alignment import Genes
from distnet.grn.kernels.sparse_products import in_whole_strips
from distnet.grn.moments import Moments, complete
from distnet.grn.residuals import DenseResiduals, SparseResiduals
from distnet.simd import aligned_zeros

TARGETS_PER_TILE = 2048
PAIRS_PER_PANEL = 6_000_000  # of one task, when execution is blocked
# Longer strands would hold too many blocks at once, and fewer would leave a laptop's cores idle.
LONGEST_STRAND, FEWEST_STRANDS = 12, 4
CROSS, SQUARES = KINDS = range(2)


@dataclass(frozen=True)
class Plan:
    """The sizes and settings of the products."""

    n_rows: int  # the targets, and then the prior's other genes
    n_regulators: int
    n_columns: int  # of the covariates
    n_pairs: int  # of those columns
    depth: bool
    precision: str

    @property
    def small_shape(self) -> tuple[int, int]:
        """For the regulators' residuals A: AᵀA, CᵀA, and Σ c d a² of each pair of columns."""
        return self.n_regulators + self.n_columns + self.n_pairs, self.n_regulators

    def panels(self, execution: str) -> list[list[range]]:
        """The tiles of rows that one task holds. A tile's sums are the same in any panel."""
        rows = range(self.n_rows)
        tiles = [rows[first : first + TARGETS_PER_TILE] for first in rows[::TARGETS_PER_TILE]]
        width = max(1, PAIRS_PER_PANEL // (TARGETS_PER_TILE * self.n_regulators))
        width = len(tiles) if execution == "whole" else width
        return [tiles[first : first + width] for first in range(0, len(tiles), width)]

    def task_bytes(self, execution: str, blocks: da.Array) -> int:
        """Two strands' sums, the predictors, the blocks, and the inverses that follow."""
        size, (height, n_genes) = np.dtype(self.precision).itemsize, blocks.chunksize
        sums = len(KINDS) * sum(map(len, self.panels(execution)[0])) + self.n_regulators
        # A sparse block is taken to be an eighth full.
        held, working = (1, 2) if sparse.issparse(blocks._meta) else (blocks.itemsize, 8 + size)
        values = height * n_genes * (held * len(_strands(blocks)[0]) + working)
        dense = (2 * sums + 4 * height) * self.n_regulators * size
        return int(dense + values + 2 * 8 * self.n_regulators**2)


class Problem(NamedTuple):
    """What all blocks share."""

    genes: Genes
    rows: Array  # the gene of each row of the products
    covariates: sparse.csr_array
    pairs: Array
    moments: Moments


def sum_products(
    blocks: da.Array, problem: Delayed, plan: Plan, execution: str
) -> tuple[list[da.Array], list[da.Array]]:
    """Each lane's tiles (kind, row, regulator), and each lane's sums of `Plan.small_shape`."""
    each, spans, strands = delayed_blocks(blocks), spans_of(blocks, 0), _strands(blocks)
    multiply, add = dask.delayed(multiply_strand), dask.delayed(_add_strands)
    tiles, small = [], []
    for lane in np.array_split(np.arange(len(strands)), math.isqrt(len(strands))):
        own = []
        for panel in plan.panels(execution):
            parts = (
                multiply(plan, panel, problem, spans[strands[at]], *(each[i] for i in strands[at]))
                for at in lane
            )
            sums = reduce(add, parts)
            for number, tile in enumerate(panel):
                shape = len(KINDS), len(tile), plan.n_regulators
                own.append(da.from_delayed(sums[number], shape, plan.precision))
            if panel[0].start == 0:
                small.append(da.from_delayed(sums[-1], plan.small_shape, np.float64))
        tiles.append(da.concatenate(own, axis=1))
    return tiles, small


def _strands(blocks: da.Array) -> list[Array]:
    n_blocks = blocks.numblocks[0]
    n_strands = max(math.ceil(n_blocks / LONGEST_STRAND), min(FEWEST_STRANDS, n_blocks))
    return np.array_split(np.arange(n_blocks), n_strands)


def _add_strands(first: list[Array], second: list[Array]) -> list[Array]:
    return [a + b for a, b in zip(first, second, strict=True)]


def multiply_strand(
    plan: Plan, panel: list[range], problem: Problem, spans: Array, *blocks: Any
) -> list[Array]:
    """The sums of each tile of the panel, and then the small sums if it is the first panel."""
    width = in_whole_strips(plan.n_regulators, plan.precision)
    tiles = [aligned_zeros((len(KINDS), len(tile), width), plan.precision) for tile in panel]
    small = [np.zeros(plan.small_shape)] if panel[0].start == 0 else []
    for rows, given in zip(spans, blocks, strict=True):
        block, covariates = complete(given, problem.covariates[rows], plan.depth)
        kind = SparseResiduals if sparse.issparse(block) else DenseResiduals
        residuals = kind(block, covariates, problem.moments, plan.precision)
        a = residuals.in_full(problem.genes.regulators)
        residuals.add_products([problem.rows[tile.start : tile.stop] for tile in panel], a, tiles)
        for sums in small:
            sums[: len(a)] += a @ a.T
            if isinstance(residuals, SparseResiduals):
                sums[len(a) :] += residuals.with_covariates(a, problem.pairs)
    return [tile[..., : plan.n_regulators] for tile in tiles] + small
