"""The second pass over the samples: sums of products, as a blocked graph.

Each task adds one block of samples to the running sums of its strand. Strands are short, so that
many workers can share them. The sums are as large as the network, so the strands of n blocks are
added into only about √n lanes, which are saved.
"""

import math
import uuid
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.typing import Key
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.lazy import spans_of
from distnet.grn.alignment import Genes
from distnet.grn.moments import Moments, complete
from distnet.grn.residuals import DenseResiduals, SparseResiduals, column_products

TARGETS_PER_TILE = 2048
PAIRS_PER_PANEL = 6_000_000  # of one task, when execution is blocked
BLOCKS_PER_STRAND = 4
CROSS, SQUARES = KINDS = range(2)

Parts = dict[int | str, Array]  # each tile by its number, and the other `Sums` by name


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
    def tiles(self) -> list[range]:
        rows = range(self.n_rows)
        return [rows[first : first + TARGETS_PER_TILE] for first in rows[::TARGETS_PER_TILE]]

    def panels(self, execution: str) -> list[range]:
        """The tiles that one task holds. A tile's sums are the same in any panel."""
        tiles = range(len(self.tiles))
        width = max(1, PAIRS_PER_PANEL // (TARGETS_PER_TILE * self.n_regulators))
        return [tiles] if execution == "whole" else [tiles[i : i + width] for i in tiles[::width]]

    def task_bytes(self, execution: str, blocks: da.Array) -> int:
        """The sums before and after, the predictors, the block, and the inverses that follow."""
        size, (height, n_genes) = np.dtype(self.precision).itemsize, blocks.chunksize
        n_rows = sum(len(self.tiles[tile]) for tile in self.panels(execution)[0])
        sums = len(KINDS) * n_rows + self.n_regulators
        # A sparse block is taken to be an eighth full.
        block = height * n_genes * (3 if sparse.issparse(blocks._meta) else 12 + size)
        dense = (2 * sums + 4 * height) * self.n_regulators * size
        return int(dense + block + 2 * 8 * self.n_regulators**2)


class Problem(NamedTuple):
    """What all blocks share."""

    genes: Genes
    rows: Array  # the gene of each row of the products
    covariates: sparse.csr_array
    pairs: Array
    moments: Moments


class Sums(NamedTuple):
    """Each has the lanes as its first axis. The last two are zero for dense blocks."""

    tiles: da.Array  # (kind, row, regulator)
    grams: da.Array  # (regulator, regulator) AᵀA, for the regulators' residuals A
    with_covariates: da.Array  # (covariate, regulator) CᵀA
    with_pairs: da.Array  # (pair, regulator)


def sum_products(blocks: da.Array, problem: Delayed, plan: Plan, execution: str) -> Sums:
    """The tasks are one layer, since a Delayed for each would cost the client seconds."""
    spans, name = spans_of(blocks, 0), f"multiply-{uuid.uuid4().hex}"
    n_lanes = min(len(spans), math.isqrt(len(spans)) // 2 * 2 + 2)
    lanes = np.array_split(np.arange(len(spans)), n_lanes)
    tasks: dict[Key, Any] = {}

    def task(*call: Any) -> Key:
        tasks[key := (name, len(tasks))] = call
        return key

    def run(lane: Array, panel: range) -> Key:
        ends: list[Key] = []
        for strand in np.array_split(lane, math.ceil(len(lane) / BLOCKS_PER_STRAND)):
            earlier: list[Key] = []
            for number in strand.tolist():
                add = partial(add_block, plan, panel, spans[number])
                earlier = [task(add, problem.key, (blocks.name, number, 0), *earlier)]
            ends += earlier
        return reduce(partial(task, _add_strands), ends)

    ends = {panel: [run(lane, panel) for lane in lanes] for panel in plan.panels(execution)}
    graph = HighLevelGraph.from_collections(name, tasks, [blocks, problem])
    summed, first = Delayed((name, 0), graph, layer=name), next(iter(ends.values()))

    def array(part: str, picks: dict[Any, Any], dtype: Any, *chunks: Any) -> da.Array:
        own, chunks = f"{part}-{name}", ((1,) * n_lanes, *chunks, (plan.n_regulators,))
        layer = {(own, *index): pick for index, pick in picks.items()}
        return da.Array(HighLevelGraph.from_collections(own, layer, [summed]), own, chunks, dtype)

    def small(part: str, dtype: Any, *shape: int) -> da.Array:
        origin = (0,) * (len(shape) + 1)
        picks = {(lane, *origin): (partial(_pick, part), end) for lane, end in enumerate(first)}
        return array(part, picks, dtype, *((length,) for length in shape))

    tiles = {
        (lane, 0, tile, 0): (partial(_pick, tile), end)
        for panel, own in ends.items()
        for lane, end in enumerate(own)
        for tile in panel
    }
    return Sums(
        array("tiles", tiles, plan.precision, (len(KINDS),), tuple(map(len, plan.tiles))),
        small("grams", plan.precision, plan.n_regulators),
        small("with_covariates", np.float64, plan.n_columns),
        small("with_pairs", np.float64, plan.n_pairs),
    )


def _add_strands(first: Parts, second: Parts) -> Parts:
    return {part: first[part] + second[part] for part in first}


def _pick(part: int | str, sums: Parts) -> Array:
    return sums[part][None]


def add_block(
    plan: Plan,
    panel: range,
    rows: slice,
    problem: Problem,
    block: Any,
    sums: Parts | None = None,
) -> Parts:
    """The sums with one more block. Those that came in are not changed."""
    block, covariates = complete(block, problem.covariates[rows], plan.depth)
    kind = SparseResiduals if sparse.issparse(block) else DenseResiduals
    residuals = kind(block, covariates, problem.moments, plan.precision)
    a = residuals.in_full(problem.genes.regulators)
    tiles = [problem.rows[plan.tiles[tile]] for tile in panel]
    added: Parts = dict(zip(panel, residuals.products(tiles, a), strict=True))
    if panel[0] == 0:
        added["grams"] = a @ a.T
        added["with_covariates"] = np.zeros((plan.n_columns, plan.n_regulators))
        added["with_pairs"] = np.zeros((plan.n_pairs, plan.n_regulators))
        if kind is SparseResiduals:
            added["with_covariates"] = column_products(covariates, a)
            columns = covariates.tocsc()
            in_pairs = columns[:, problem.pairs[0]] * columns[:, problem.pairs[1]]
            added["with_pairs"] = column_products(in_pairs.tocsr(), a * a)
    for key, earlier in (sums or {}).items():
        added[key] += earlier
    return added
