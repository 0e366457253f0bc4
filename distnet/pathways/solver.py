"""The tri-factorisation's steps, each a function of one block of gene sets.

    minimise  fit + ρ‖S‖² + λS (ΣS)² + λV (ΣV)² + λ0 ‖V - V0‖² + λL tr(Vᵀ(D - A)V),   S, V ≥ 0

S is the `association` of groups with sets, V the `membership` of genes in sets. Blocks are coupled
only through sums over all sets, which each step returns its share of: `fitted` (P) and `sums`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from distnet.arrays import Array, Arrays
from distnet.pathways.kernels.membership import Constants, Graph, laplacian, update_membership
from distnet.pathways.kernels.panel_products import project, reconstruct
from distnet.pathways.kernels.panels import (
    Panels,
    Rows,
    by_gene,
    by_panel,
    lay_out,
    peaks,
    rows_above,
    unpack,
)
from distnet.pathways.kernels.subnormals import flushed_to_zero
from distnet.pathways.links import allowed_genes, given_weights
from distnet.pathways.pathway_options import FactorisationOptions

TERMS = ("fit", "ridge", "score_sum", "membership_sum", "prior", "network")
SUMS = _S, _S_SQUARED, _V, _DISTANCE, _ROUGHNESS = range(5)
# Each column of V sums to 1. Entries below the first are lost in the rounding of P and of the
# denominators. Those below the second are no longer followed.
NEGLIGIBLE, FADED = 1e-30, 1e-100


@dataclass(frozen=True)
class Target:
    """The fit term, Σ W∘P² - 2 B∘P + constant, where P = R S Vᵀ; and what V0's columns sum to."""

    data: Array  # B (group, gene)
    weight: Array  # W (group, gene)
    mixing: Array  # R (group, group)
    constant: float
    prior_sums: Array  # (set,)


def pose(
    target: Target,
    member: sparse.csr_array,
    adjacency: sparse.csr_array,
    options: FactorisationOptions,
) -> Arrays:
    """The problem: all that the steps read and never change."""
    # With genes in order of degree, loops over edges are predictable and hubs stay in cache.
    order = np.argsort(np.diff(adjacency.indptr), kind="stable")
    member = member[:, order].sorted_indices()
    adjacency = adjacency[order][:, order].sorted_indices()
    return laplacian(adjacency, options.laplacian, options.precision)._asdict() | {
        "data": by_gene(target.data[:, order], options.precision),
        "fit_weight": by_gene(target.weight[:, order], options.precision),
        "order": np.append(order, len(order)).astype(np.int32),
        "mixing": target.mixing,
        "constant": np.array(target.constant),
        "first_member": member.indptr,
        "member": member.indices,
        "prior_sums": target.prior_sums,
    }


def start(sets: range, problem: Arrays, options: FactorisationOptions) -> tuple[Arrays, Arrays]:
    """A block with S = 1 and V = max(V0, κ), and its share of the sums."""
    n_genes, span = len(problem["data"]) - 1, slice(sets.start, sets.stop)
    member = _pattern(problem["member"], problem["first_member"], n_genes)[span]
    adjacency = _pattern(problem["neighbour"], problem["first"][:-1], n_genes)
    weights = given_weights(member, adjacency, options.centrality)
    prior = sparse.diags_array(problem["prior_sums"][span]) @ weights
    allowed = allowed_genes(member, adjacency, options)
    panels, membership = lay_out(prior, allowed, options.kappa, options.precision)
    association = np.ones((len(problem["mixing"]), len(sets)))
    block = panels._asdict() | {"membership": membership, "association": association}
    block |= listed_rows(block, peaks(membership))
    return block, _share(block, problem, membership.sum(dtype=float))


@flushed_to_zero()
def update_association(
    block: Arrays, totals: Arrays, problem: Arrays, options: FactorisationOptions
) -> tuple[Arrays, Arrays]:
    """S ← S ∘ RᵀBV / (Rᵀ(W∘P)V + ρS + λS ΣS + ε). Returns what changed, and the block's share."""
    association = block["association"]
    gain, loss = _projections(block, totals, problem)
    penalty = options.ridge * association + options.lambda_s * totals["sums"][_S]
    factor = gain / (loss + penalty + options.epsilon)
    is_stuck = (association < options.kappa_tolerance) & (factor > 1)
    changed = {"association": (association + options.kappa * is_stuck) * factor}
    # Only the total of ΣV matters, and it has not changed.
    unchanged = totals["sums"][_V] * association.shape[1] / len(problem["prior_sums"])
    return changed, _share(block | changed, problem, unchanged)


@flushed_to_zero()
def update_genes(
    block: Arrays, totals: Arrays, problem: Arrays, options: FactorisationOptions
) -> tuple[Arrays, Arrays]:
    """Update V and its rows' peaks in place, and move its column sums into S."""
    membership, n_sets = block["membership"], block["association"].shape[1]
    constants = Constants(
        options.lambda_prior,
        options.lambda_network,
        float(options.lambda_v * totals["sums"][_V] + options.epsilon),
        options.kappa,
        options.kappa_tolerance,
        _smallest(membership),
    )
    # Only κ brings a faded entry back, and that takes a factor above 1. AV is at most 1.
    mixed = _mixed(block, problem)
    most_gain = problem["data"].max() * mixed.sum(1).max() + options.lambda_network
    may_return = most_gain >= constants.offset
    rows = rows_above(0, _panels(block), block["peak"]) if may_return else _rows(block, "followed")
    column_sums, distance, roughness = update_membership(
        _panels(block),
        rows,
        membership,
        block["peak"],
        mixed,
        problem["data"],
        _weighted(totals, problem),
        Graph(*(problem[name] for name in Graph._fields)),
        constants,
    )
    changed = {"membership": membership, "association": block["association"] * column_sums[:n_sets]}
    changed |= listed_rows(block, block["peak"])
    return changed, _share(block | changed, problem, n_sets, distance, roughness)


def objective(totals: Arrays, problem: Arrays, options: FactorisationOptions) -> Array:
    """The value of each of the `TERMS`."""
    fitted, sums = totals["fitted"], totals["sums"]
    squares = np.einsum("jc,jc,jc->", problem["fit_weight"], fitted, fitted)
    fit = squares - 2 * np.einsum("jc,jc->", problem["data"], fitted) + problem["constant"]
    return np.array(
        [
            fit,
            options.ridge * sums[_S_SQUARED],
            options.lambda_s * sums[_S] ** 2,
            options.lambda_v * sums[_V] ** 2,
            options.lambda_prior * sums[_DISTANCE],
            options.lambda_network * sums[_ROUGHNESS],
        ]
    )


def has_converged(history: Array, options: FactorisationOptions) -> bool:
    """Whether the later half of the iterations changed the objective by less than the tolerance.

    A single one says too little: small scores still move when the objective hardly does.
    """
    if len(history) < 2:
        return False
    before, now = history[len(history) // 2 - 1].sum(), history[-1].sum()
    return abs(before - now) < options.tolerance * before or before == now == 0


def is_finished(history: Array, options: FactorisationOptions) -> bool:
    return len(history) >= options.iterations or has_converged(history, options)


def conclude(
    block: Arrays, totals: Arrays, problem: Arrays, options: FactorisationOptions
) -> Arrays:
    """S, what has not faded of V, the scores that head for zero and the genes that gained."""
    gain, loss = _projections(block, totals, problem)
    panels, rows = _panels(block), _rows(block, "followed")
    membership = block["membership"][rows.row]
    row, column = np.nonzero(membership > options.added_weight)
    is_new = panels.prior[panels.prior_row[rows.row[row]], column] == 0
    row, column = row[is_new], column[is_new]
    panel = np.searchsorted(rows.start, row, side="right") - 1
    gene = problem["order"][rows.gene]
    return {
        "association": block["association"],
        "membership": membership,
        "start": rows.start,
        "gene": gene,
        # At the optimum ρS = max(0, gain - loss). The updates reach that zero only in the limit.
        "is_vanishing": (gain <= loss) & (options.ridge > 0),
        "gained_set": panel * membership.shape[1] + column,
        "gained_gene": gene[row],
        "gained_weight": membership[row, column],
    }


def listed_rows(block: Arrays, peak: Array) -> Arrays:
    """The rows of V that are `followed`, and those that are `counted` in P, by their peaks."""
    found = {"peak": peak}
    for which, floor in (("followed", FADED), ("counted", NEGLIGIBLE)):
        rows = rows_above(max(floor, _smallest(peak)), _panels(block), peak)
        found |= {f"{which}_{name}": array for name, array in rows._asdict().items()}
    return found


def dense_membership(block: Arrays, n_genes: int) -> Array:
    """A concluded block's V, as (gene, set)."""
    n_sets = block["association"].shape[1]
    return unpack(block["start"], block["gene"], block["membership"], n_genes, n_sets)


def _pattern(indices: Array, first: Array, n_genes: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(indices)), indices, first), (len(first) - 1, n_genes))


def _panels(block: Arrays) -> Panels:
    return Panels(*(block[name] for name in Panels._fields))


def _rows(block: Arrays, which: str) -> Rows:
    return Rows(*(block[f"{which}_{name}"] for name in Rows._fields))


def _smallest(like: Array) -> float:
    """The least number whose square is not subnormal."""
    return float(np.sqrt(np.finfo(like.dtype).tiny))


def _mixed(block: Arrays, problem: Arrays) -> Array:
    """H = RS."""
    mixed = problem["mixing"] @ block["association"]
    return by_panel(mixed * (mixed > _smallest(problem["data"])), problem["data"].dtype)


def _weighted(totals: Arrays, problem: Arrays) -> Array:
    """W∘P."""
    return np.multiply(problem["fit_weight"], totals["fitted"], dtype=problem["data"].dtype)


def _projections(block: Arrays, totals: Arrays, problem: Arrays) -> tuple[Array, Array]:
    """RᵀBV and Rᵀ(W∘P)V."""
    (n_groups, n_sets), membership = block["association"].shape, block["membership"]
    gain = project(problem["data"], _rows(block, "followed"), membership)
    loss = project(_weighted(totals, problem), _rows(block, "counted"), membership)
    unmixing = problem["mixing"].T
    return unmixing @ gain[:n_groups, :n_sets], unmixing @ loss[:n_groups, :n_sets]


def _share(
    block: Arrays,
    problem: Arrays,
    membership_sum: float,
    distance: float = 0,
    roughness: float = 0,
) -> Arrays:
    association, n_genes = block["association"], len(problem["data"]) - 1
    rows, mixed = _rows(block, "counted"), _mixed(block, problem)
    fitted = reconstruct(rows, block["membership"], mixed, n_genes)
    sums = [association.sum(), (association**2).sum(), membership_sum, distance, roughness]
    return {"fitted": fitted.astype(float, copy=False), "sums": np.array(sums)}
