"""The inverse of a sparse positive definite matrix M, as a Dask graph over tiles.

This is Gauss-Jordan elimination on B = -M. The step for the diagonal tile p, with P = (-Bₚₚ)⁻¹, is

    Bᵢⱼ += Bᵢₚ P Bⱼₚᵀ,    Bᵢₚ = Bᵢₚ P,    Bₚₚ = P,

and after a step for each p, B = M⁻¹. B stays symmetric, so only tiles with i ≥ j exist. That makes
the arithmetic the same in amount as by Cholesky's method.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef
from dask.tokenize import tokenize
from scipy import sparse

from distnet.arrays import Array
from distnet.subtypes.netnmf.kernels.network import invert

ONE_TILE_UP_TO = 3000  # rows: about a second
TILE_ROWS = 1000  # a product of two tiles then takes several times what a task costs


def map_inverse(
    function: Callable[[Array, slice, sparse.csr_array], Any], matrix: Delayed, size: int
) -> list[Delayed]:
    """`function(band, rows, matrix)` for each band of whole rows of the matrix's inverse."""
    count = 1 if size <= ONE_TILE_UP_TO else -(-size // TILE_ROWS)
    bounds = (size * index // count for index in range(count + 1))
    spans = list(itertools.starmap(slice, itertools.pairwise(bounds)))
    source = TaskRef(matrix.key)
    tiles = _Tiles(f"inverse-{tokenize(function, matrix.key, spans)}", source, spans)
    for pivot in range(count):
        tiles.eliminate(pivot)
    bands = [tiles.add(function, tiles.band(i), rows, source) for i, rows in enumerate(spans)]
    graph = HighLevelGraph.from_collections(tiles.layer, tiles.tasks, [matrix])
    return [Delayed(band.key, graph, layer=tiles.layer) for band in bands]


class _Tiles:
    """The tasks that make B's tiles. Thousands of Delayed objects would be slow to join."""

    def __init__(self, layer: str, matrix: TaskRef, spans: list[slice]) -> None:
        self.layer, self._count = layer, len(spans)
        self.tasks: dict[Any, Task] = {}
        self._tiles = {
            (i, j): self.add(_negated_tile, matrix, spans[i], spans[j])
            for i in range(len(spans))
            for j in range(i + 1)
        }

    def eliminate(self, p: int) -> None:
        # Unless a step waits for the last, Dask runs ahead and holds every step's column at once.
        finished = [self.add(len, tile) for tile in self._tiles.values()]
        pivot = self.add(_pivot, self._tiles[p, p], List(*finished))
        column = {i: self._tile(i, p) for i in range(self._count) if i != p}
        scaled = {i: self.add(np.matmul, tile, pivot) for i, tile in column.items()}
        for (i, j), tile in self._tiles.items():
            if i == j == p:
                self._tiles[i, j] = pivot
            elif p in (i, j):
                self._tiles[i, j] = scaled[i] if j == p else self.add(np.transpose, scaled[j])
            else:
                self._tiles[i, j] = self.add(_updated, tile, scaled[i], column[j])

    def band(self, i: int) -> TaskRef:
        return self.add(np.hstack, List(*(self._tile(i, j) for j in range(self._count))))

    def _tile(self, i: int, j: int) -> TaskRef:
        return self._tiles[i, j] if i >= j else self.add(np.transpose, self._tiles[j, i])

    def add(self, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = self.layer, len(self.tasks)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)


def _negated_tile(matrix: sparse.csr_array, rows: slice, columns: slice) -> Array:
    return (-matrix[rows, columns]).toarray()


def _pivot(tile: Array, _after: object) -> Array:
    return invert(-tile)


def _updated(tile: Array, scaled: Array, column: Array) -> Array:
    product = scaled @ column.T
    product += tile
    return product
