"""Driver pathways, as a composition of the steps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.compute.steps import persist
from distnet.omics.drivers import find_drivers
from distnet.omics.events import with_events
from distnet.omics.mutations import coverage
from distnet.pathways import additions, ranking
from distnet.pathways.comparison import PAIR, compare_gene_sets
from distnet.pathways.factorisation import tri_factorise
from distnet.pathways.findings import findings_of
from distnet.pathways.frequencies import group_frequencies
from distnet.pathways.gene_sets import member_matrix, restricted
from distnet.pathways.pathway_options import PathwayOptions
from distnet.pathways.scaling import pooled, scale_frequencies
from distnet.scheduler import loaded
from distnet.store.sparse import dense_view, is_sparse, sparse_blocks

MATRICES = ("mutated", "alteration")
_COHORT = ""  # the row of all patients: no group can have this name


def analyse(inputs: Mapping[str, xr.Dataset], options: PathwayOptions, origin: str) -> xr.Dataset:
    """Find each group's pathways. `origin` says where the groups came from."""
    mutations = with_events(_read_once(inputs["mutations"]), compute=True)
    network = inputs["network"]
    groups = inputs["groups"]["group"].assign_attrs(origin=origin)
    genes, is_excess = _genes(inputs), options.scaling == "excess"
    gene_sets = restricted(inputs["gene_sets"], genes)
    member = member_matrix(gene_sets)

    frequencies = loaded(options.given_to(group_frequencies)(mutations, groups, genes=genes))
    drivers = find_drivers(mutations) if is_excess else None
    scale = options.given_to(scale_frequencies, drivers=drivers)
    target, everyone = scale(frequencies), pooled(frequencies, _COHORT)
    rows = xr.concat([target, scale(everyone)], "group") if is_excess else target
    fit = options.given_to(tri_factorise)(rows, gene_sets, network)

    result = xr.merge(
        [fit.drop_sel(group=_COHORT, errors="ignore"), frequencies[["frequency", "patients"]]],
        join="exact",
    ).assign({"factorised": target["factorised"], **gene_sets})
    result["leading_gene"] = PAIR, ranking.leading_genes(member, target["factorised"])
    # A set without a likely driver may still stand on one gene.
    otherwise = ranking.leading_genes(member, frequencies["excess"])
    tested = options.given_to(compare_gene_sets)(
        mutations,
        groups,
        gene_sets,
        leading_gene=result["leading_gene"].where(result["leading_gene"] != "", otherwise),
        single_genes=np.unique(fit["added_gene"]) if origin == "independent" else (),
    )
    result = result.assign(tested.drop_dims("single_gene")).assign_attrs(tested.attrs)

    p = tested["gene_p"].reindex(single_gene=fit["added_gene"].to_numpy()).to_numpy()
    alpha = options.alpha if options.support else None
    result = additions.with_evidence(result, member, network, p, alpha)
    named = member if is_excess else additions.grown(member, result)
    result = result.assign(
        ranking.ranked(
            result["association"], result["z"].values, member, result["factorised"], is_excess
        )
    )
    frequency = result["frequency"].to_numpy()
    result["driving_genes"] = PAIR, ranking.driving_genes(named, result["factorised"], frequency)
    if is_excess:
        result = result.assign(_whole_cohort(fit, rows, everyone, member))
    result["score"] = result["association"]
    missed = {}
    if drivers is not None:
        eligible = drivers[["frequency", "q"]].reindex(gene=genes) if "genes" in inputs else drivers
        missed = _missed(eligible, genes[additions.grown(member, result).sum(0) > 0], options.alpha)
    found = findings_of(result, options.alpha, missed, _left_out(inputs, result))
    return found.added_to(result.drop_attrs())


def _read_once(mutations: xr.Dataset) -> xr.Dataset:
    """The same mutations in sparse blocks, since several steps go through them."""
    names = [name for name in MATRICES if name in mutations and not is_sparse(mutations[name].data)]
    if not names:
        return mutations
    held = persist("sparse", *(sparse_blocks(mutations[name].data) for name in names))
    pairs = zip(names, held, strict=True)
    return mutations.assign({n: (mutations[n].dims, dense_view(blocks)) for n, blocks in pairs})


def _genes(inputs: Mapping[str, xr.Dataset]) -> pd.Index:
    """Those listed, or else those in a set or the network, that were sequenced."""
    genes = inputs["gene_sets"].indexes["gene"].union(inputs["network"].indexes["gene"])
    genes = (inputs["genes"].indexes["gene"] if "genes" in inputs else genes).sort_values()
    return genes[coverage(inputs["mutations"], genes).on_panel.any(0)]


def _whole_cohort(
    fit: xr.Dataset, rows: xr.Dataset, everyone: xr.Dataset, member: sparse.csr_array
) -> dict[str, Any]:
    """What drives all groups together."""
    score, data = (a.sel(group=[_COHORT]) for a in (fit["association"], rows["factorised"]))
    order = ranking.ranked(score, np.zeros(score.shape), member, data, sets_apart_first=False)
    text = ranking.driving_genes(member, data, everyone["frequency"].to_numpy())
    found = {"score": score, **order, "driving_genes": text}
    return {f"cohort_{name}": ("gene_set", np.asarray(row)[0]) for name, row in found.items()}


def _missed(drivers: xr.Dataset, in_a_set: pd.Index, alpha: float) -> dict[str, float]:
    """The drivers that are in no set, and more frequent than any that is."""
    frequency = drivers["frequency"].to_series()[drivers["q"].to_numpy() < alpha]
    most_in_a_set = frequency[frequency.index.isin(in_a_set)].to_numpy().max(initial=0)
    return (
        frequency[frequency > most_in_a_set].sort_values(ascending=False, kind="stable").to_dict()
    )


def _left_out(inputs: Mapping[str, xr.Dataset], result: xr.Dataset) -> dict[str, int]:
    n_used = int(result["patients"].sum())
    n_sequenced, n_grouped = (inputs[name].sizes["patient"] for name in ("mutations", "groups"))
    n_empty = inputs["gene_sets"].sizes["gene_set"] - result.sizes["gene_set"]
    return {
        "patients without a group": n_sequenced - n_used,
        "patients who have a group but are not in the mutations": n_grouped - n_used,
        "gene sets without a member among the genes": n_empty,
    }
