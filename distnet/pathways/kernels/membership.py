"""The update of V, panel by panel and in place.

    V ← V ∘ (BᵀH + λ0 V0 + λL A V) / ((W∘P)ᵀH + λ0 V + λL D V + λV ΣV + ε)

after which each column is divided by its sum, and each row's `peak` is noted.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from distnet.arrays import Array
from distnet.jit import inlined, kernel
from distnet.pathways.kernels.panel_products import ROWS_IN_CACHE, expand
from distnet.pathways.kernels.panels import Panels, Rows
from distnet.simd import (
    aligned_zeros,
    fma,
    largest,
    load_line,
    maximum,
    select,
    splat,
    store,
    total,
)


class Graph(NamedTuple):
    """A by rows, and the diagonal of D. It includes the gene that pads panels."""

    first: Array  # (gene + 1,) each gene's first edge
    first_above: Array  # (gene,) its first edge to a later gene
    neighbour: Array  # (edge,)
    weight: Array  # (edge,)
    degree: Array  # (gene,)


def laplacian(adjacency: sparse.csr_array, kind: str, dtype: DTypeLike) -> Graph:
    """D - A, or I - D^-½ A D^-½, under which a dense network smooths no harder than a sparse."""
    first, neighbour = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.uint32)
    degree = np.append(np.diff(first), 0)
    gene = np.repeat(np.arange(len(degree)), degree)
    first_above = first + np.bincount(gene[neighbour < gene], minlength=len(degree))
    weight = np.ones(len(gene))
    if kind == "normalised":
        weight, degree = 1 / np.sqrt(degree[gene] * degree[neighbour]), degree > 0
    return Graph(
        np.append(first, first[-1]),
        first_above,
        neighbour,
        weight.astype(dtype),
        degree.astype(dtype),
    )


class Constants(NamedTuple):
    """The numbers in the update."""

    lambda_prior: float
    lambda_network: float
    offset: float  # λV ΣV + ε
    kappa: float
    kappa_tolerance: float
    smallest: float  # the floor of V, since a zero would bar the gene from the set


def update_membership(
    panels: Panels,
    rows: Rows,
    v: Array,
    peak: Array,
    h: Array,
    b: Array,
    wp: Array,
    graph: Graph,
    constants: Constants,
) -> tuple[Array, float, float]:
    """Return the column sums that were divided out, ‖V - V0‖² and tr(Vᵀ(D - A)V)."""
    sizes = len(b), ROWS_IN_CACHE, ROWS_IN_CACHE, len(h)
    work = _Work(*(aligned_zeros((size, v.shape[1]), v.dtype) for size in sizes))
    distance, roughness = _update(panels, rows, v, peak, h, b, wp, graph, constants, work)
    return work.sums.ravel(), distance, roughness


class _Work(NamedTuple):
    by_gene: Array  # one panel, for looking up neighbours
    gain: Array  # BᵀH, for the rows in cache
    loss: Array  # (W∘P)ᵀH
    sums: Array  # of each panel's columns


@kernel
def _update(
    panels: Panels,
    rows: Rows,
    v: Array,
    peak: Array,
    h: Array,
    b: Array,
    wp: Array,
    graph: Graph,
    constants: Constants,
    work: _Work,
) -> tuple[float, float]:
    distance = roughness = 0.0
    zero = splat(load_line(v, (0, 0)), 0)
    for panel in range(len(h)):
        start, end, sums = rows.start[panel], rows.start[panel + 1], zero
        for i in range(np.uint64(start), np.uint64(end)):
            store(work.by_gene, (rows.gene[i], 0), load_line(v, (rows.row[i], 0)))
        for first in range(start, end, ROWS_IN_CACHE):
            last = min(first + ROWS_IN_CACHE, end)
            expand(b, h, panel, rows.gene, first, last, work.gain)
            expand(wp, h, panel, rows.gene, first, last, work.loss)
            sums += _multiply(panels, rows, v, first, last, graph, constants, work)
        store(work.sums, (panel, 0), sums)

        scale, smallest = splat(zero, 1) / sums, splat(zero, constants.smallest)
        for i in range(np.uint64(start), np.uint64(end)):
            value = load_line(v, (rows.row[i], 0))
            value = select(value > zero, maximum(value * scale, smallest), zero)
            store(v, (rows.row[i], 0), value)
            peak[rows.row[i]] = largest(value)
            store(work.by_gene, (rows.gene[i], 0), value)
        for first in range(start, end, ROWS_IN_CACHE):
            terms = _penalties(panels, rows, first, min(first + ROWS_IN_CACHE, end), graph, work)
            distance, roughness = distance + terms[0], roughness + terms[1]
    return distance, roughness


@inlined
def _multiply(
    panels: Panels,
    rows: Rows,
    v: Array,
    first: int,
    last: int,
    graph: Graph,
    constants: Constants,
    work: _Work,
) -> Any:
    """Multiply these rows by their factors, and return their column sums."""
    sums = zero = splat(load_line(v, (0, 0)), 0)
    lambda_prior, offset = splat(zero, constants.lambda_prior), splat(zero, constants.offset)
    lambda_network, kappa = splat(zero, constants.lambda_network), splat(zero, constants.kappa)
    stuck, one = splat(zero, constants.kappa_tolerance), splat(zero, 1)
    for i in range(first, last):
        j, row = rows.gene[np.uint64(i)], rows.row[np.uint64(i)]
        old, v0 = load_line(v, (row, 0)), load_line(panels.prior, (panels.prior_row[row], 0))
        av = _over_neighbours(graph, graph.first[j], graph.first[j + np.uint32(1)], work.by_gene)
        diagonal = fma(lambda_network, splat(zero, graph.degree[j]), lambda_prior)
        above = load_line(work.gain, (i - first, 0)) + fma(lambda_prior, v0, lambda_network * av)
        below = load_line(work.loss, (i - first, 0)) + fma(diagonal, old, offset)
        factor = above / below
        new = select((old < stuck) & (factor > one), old + kappa, old) * factor
        new = select(old > zero, maximum(new, splat(zero, constants.smallest**2)), zero)
        store(v, (row, 0), new)
        sums += new
    return sums


@inlined
def _penalties(
    panels: Panels, rows: Rows, first: int, last: int, graph: Graph, work: _Work
) -> tuple[float, float]:
    """These rows' share of both. Each edge counts at its earlier gene, which is then cleared."""
    distance = roughness = zero = splat(load_line(work.by_gene, (0, 0)), 0)
    for i in range(np.uint64(first), np.uint64(last)):
        j, prior_row = rows.gene[i], panels.prior_row[rows.row[i]]
        value, end = load_line(work.by_gene, (j, 0)), graph.first[j + np.uint32(1)]
        av = _over_neighbours(graph, graph.first_above[j], end, work.by_gene)
        moved = value - load_line(panels.prior, (prior_row, 0))
        distance = fma(moved, moved, distance)
        roughness = fma(value, splat(zero, graph.degree[j]) * value - av - av, roughness)
        store(work.by_gene, (j, 0), zero)
    return float(total(distance)), float(total(roughness))


@inlined
def _over_neighbours(graph: Graph, first: int, last: int, by_gene: Array) -> Any:
    """A row of AV, or the part of it that these edges give."""
    even = odd = splat(load_line(by_gene, (0, 0)), 0)
    edge, end = np.int64(first), np.int64(last)
    while edge + 4 <= end:  # two sums, since each addition waits for the one before
        even = _add_edge(_add_edge(even, graph, edge, by_gene), graph, edge + 2, by_gene)
        odd = _add_edge(_add_edge(odd, graph, edge + 1, by_gene), graph, edge + 3, by_gene)
        edge += 4
    while edge < end:
        even = _add_edge(even, graph, edge, by_gene)
        edge += 1
    return even + odd


@inlined
def _add_edge(av: Any, graph: Graph, edge: Any, by_gene: Array) -> Any:
    weight, neighbour = graph.weight[np.uint64(edge)], graph.neighbour[np.uint64(edge)]
    return fma(splat(av, weight), load_line(by_gene, (neighbour, 0)), av)
