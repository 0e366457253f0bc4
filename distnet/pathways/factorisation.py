"""The tri-factorisation, on labelled data."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.omics.network import adjacency
from distnet.pathways import schedules, solver
from distnet.pathways.gene_sets import member_matrix
from distnet.pathways.pathway_options import FactorisationOptions as Default
from distnet.scheduler import loaded


def tri_factorise(
    target: xr.Dataset | xr.DataArray,
    gene_sets: xr.Dataset,
    network: xr.Dataset,
    *,
    ridge: float = Default.ridge,
    lambda_s: float = Default.lambda_s,
    lambda_v: float = Default.lambda_v,
    lambda_prior: float = Default.lambda_prior,
    lambda_network: float = Default.lambda_network,
    laplacian: str = Default.laplacian,
    centrality: float = Default.centrality,
    min_links: int = Default.min_links,
    link_p: float = Default.link_p,
    iterations: int = Default.iterations,
    tolerance: float = Default.tolerance,
    kappa: float = Default.kappa,
    kappa_tolerance: float = Default.kappa_tolerance,
    epsilon: float = Default.epsilon,
    negligible: float = Default.negligible,
    added_weight: float = Default.added_weight,
    precision: str = Default.precision,
    execution: str = Default.execution,
) -> xr.Dataset:
    """Explain a matrix of groups and genes by gene sets that may grow along the network.

    With P = R S Vᵀ, the `association` S and the `membership` V minimise

        Σ (W∘P² - 2 B∘P) + ρ‖S‖² + λS (ΣS)² + λV (ΣV)² + λ0 ‖V - V0‖² + λL tr(Vᵀ(D - A)V),  S, V ≥ 0

    Parameters
    ----------
    target
        From `scale_frequencies`, or any B (group, gene) without negative values; then W is 1.
        NaN marks an entry that is left out of the fit. Its genes are those of the analysis.
    gene_sets, network
        As the readers return them. A set without a member among the genes is left out.
    ridge, lambda_s, lambda_v, lambda_prior, lambda_network, laplacian, centrality, min_links
        As for `find_pathways`.
    link_p, iterations, tolerance, kappa, kappa_tolerance, epsilon, negligible, added_weight
        As for `find_pathways`.
    precision, execution
        As for `find_pathways`.

    Returns
    -------
    xarray.Dataset
        `association` (group, gene_set); a lazy `membership` (gene, gene_set); the `objective`
        (iteration, term); and `added_set`, `added_gene` and `added_weight` for each gene that
        gained weight in a set that does not list it. The attributes are `converged` and
        `execution`.

    Examples
    --------
    >>> import distnet
    >>> from distnet.pathways.frequencies import group_frequencies
    >>> cohort = distnet.simulate_mutations(patients=200, subtypes=2, genes=300, pathways=1)
    >>> excess = group_frequencies(cohort.mutations, cohort.groups)["excess"].clip(min=0)
    >>> fit = tri_factorise(excess, cohort.gene_sets, cohort.network)
    >>> list(fit["association"].idxmax("gene_set").values) == list(cohort.pathways["pathway"])
    True
    """
    options = Default.among(locals())
    if isinstance(target, xr.DataArray):
        target = target.to_dataset(name="factorised")
    if not {"group", "gene"} == set(target["factorised"].dims) <= target.indexes.keys():
        raise InputError("The matrix to factorise needs the labelled dimensions group and gene.")
    target = loaded(target.transpose("group", "gene"))
    genes = target.indexes["gene"]
    member = member_matrix(gene_sets, genes)
    sizes = np.diff(member.indptr)
    if not sizes.any():
        raise InputError("No gene set has a member among the genes of the matrix to factorise.")
    member, sets = member[sizes > 0], gene_sets.indexes["gene_set"][sizes > 0]

    terms = fit_terms(target, sizes[sizes > 0], options.kappa)
    problem = solver.pose(terms, member, adjacency(network, genes), options)
    solution = schedules.solve(problem, options)
    association, is_vanishing, gained = solution.scores_and_gains()
    if negligible:  # more iterations would take these to zero, so their order means nothing
        is_small = association < negligible * association.max(1, keepdims=True)
        association = np.where(is_small | is_vanishing, 0, association)
    return xr.Dataset(
        {
            "association": (("group", "gene_set"), association),
            "membership": (("gene", "gene_set"), _membership(solution, len(genes), precision)),
            "objective": (("iteration", "term"), solution.history),
            "added_set": ("addition", sets.to_numpy(object)[gained["set"]]),
            "added_gene": ("addition", genes.to_numpy(object)[gained["gene"]]),
            "added_weight": ("addition", gained["weight"]),
        },
        {
            "group": target.indexes["group"],
            "gene_set": sets,
            "gene": genes,
            "iteration": np.arange(1, len(solution.history) + 1),
            "term": pd.Index(solver.TERMS, dtype=object),
        },
        {
            "converged": solver.has_converged(solution.history, options),
            "execution": solution.execution,
        },
    )


def fit_terms(target: xr.Dataset, set_sizes: Array, kappa: float) -> solver.Target:
    """The arrays of a target (group, gene), as the solver takes them."""
    data = target["factorised"].to_numpy().astype(float)
    weight = target["fit_weight"].to_numpy() if "fit_weight" in target else 1.0
    is_known = ~np.isnan(data + weight)
    data, weight = np.where(is_known, data, 0), np.where(is_known, weight, 0)
    if (data < 0).any() or (weight < 0).any() or not np.isfinite(data).all():
        raise InputError("The matrix to factorise must be finite and not negative: .clip(min=0).")
    if "constant" in target:  # as published
        mixing = np.maximum(np.diag(1 / target["patients"].to_numpy()), kappa)
        constant = float(target["constant"])
        return solver.Target(data, weight, mixing, constant, set_sizes / set_sizes.sum())
    constant = (data[weight > 0] ** 2 / weight[weight > 0]).sum()
    return solver.Target(data, weight, np.eye(len(data)), constant, np.ones(len(set_sizes)))


def _membership(solution: schedules.Solution, n_genes: int, precision: str) -> da.Array:
    expand = dask.delayed(solver.dense_membership)
    return da.hstack(
        [
            da.from_delayed(expand(block, n_genes), (n_genes, len(sets)), precision)
            for sets, block in zip(solution.sets, solution.blocks, strict=True)
        ]
    )
