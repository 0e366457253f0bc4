"""Regulatory network inference, as a composition of its steps."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from distnet.arrays import Arrays
from distnet.compute.progress import quietly, stage
from distnet.compute.steps import compute, once
from distnet.grn.activity.analysis import activities, comparison_of
from distnet.grn.alignment import PAIR, Genes, LeftOut, align
from distnet.grn.cross_products import cross_products
from distnet.grn.findings import GrnFindings
from distnet.grn.fitting import fit_targets, prior_facts
from distnet.grn.grn_options import SIGNIFICANT, GrnOptions
from distnet.grn.preparation import prepare, split
from distnet.grn.regulons import find_regulons
from distnet.grn.significance import assess_edges

# Without a prior, one or two significant targets would give a noisy activity.
ACTIVITY_TARGETS = 10

Step = Callable[..., xr.Dataset]


def infer(inputs: Mapping[str, xr.Dataset], options: GrnOptions) -> xr.Dataset:
    """Infer a network from `expression`, `regulators` and, if there, `targets` and `prior`."""
    lists = {name: dataset for name, dataset in inputs.items() if name != "expression"}
    matrix, prepared = prepare(inputs["expression"], options)
    comparison = comparison_of(matrix, options, prepared)
    multiply = options.given_to(
        cross_products,
        eager=True,
        **lists,
        normalise="no",
        regress_depth=prepared.depth_regressed,
        weigh_prior=options.prior_weight > 0,
    )
    groups = split(matrix, options, prepared.depth_regressed) if options.split_by else {"": matrix}
    products, networks, facts = zip(
        *(_network(partial(multiply, own), options) for own in groups.values()), strict=True
    )
    result = _side_by_side(dict(zip(groups, networks, strict=True)), options)

    samples = [own.sizes["sample"] for own in groups.values()]
    regulons, source = inputs.get("prior"), "prior"
    if regulons is None:
        # A correlation within three standard errors of 0 would give its target a chance sign.
        cuts = {"q": options.regulon_q, "min_correlation": float(3 / np.mean(samples) ** 0.5)}
        regulons, source = find_regulons(result, best=ACTIVITY_TARGETS, **cuts), "co-expression"
    regulators = result.indexes["regulator"]
    moments = None if options.split_by else products[0]["gene_moments"].data
    given = matrix, regulons, regulators, comparison, options, prepared
    scored, of_activities = activities(*given, moments)
    of_activities = dataclasses.replace(of_activities, activities_from=source)
    result.update(scored)

    genes, left_out = align(**inputs)
    if omitted := matrix.sizes["sample"] - sum(samples):
        left_out["expression"] = {"samples in no group, or in one too small for a network": omitted}
    by_group = {
        name: {"samples": count, "significant_edges": int(own["significant_edges"])}
        for name, count, own in zip(groups, samples, facts, strict=True)
    }
    passes = (result["q"] <= SIGNIFICANT).any(set(result["q"].dims) - set(PAIR))
    known = (passes & result["in_prior"]).sum() if "in_prior" in result else None
    significant, in_prior = compute(passes.sum(), known)
    found = GrnFindings(
        samples=sum(samples),
        significant_edges=int(significant),
        significant_in_prior=None if in_prior is None else int(in_prior),
        groups=by_group if options.split_by else {},
        **_about_the_genes(genes, left_out) | _over_the_groups(facts),
    )
    return prepared.added_to(of_activities.added_to(found.added_to(result)))


def _network(multiply: Step, options: GrnOptions) -> tuple[xr.Dataset, xr.Dataset, dict[str, Any]]:
    """The products of one set of samples, their network, and facts about it."""
    fit = options.given_to(fit_targets, eager=True)
    products = multiply()
    network = fit(products).merge(assess_edges(products, eager=True), compat="no_conflicts")
    if options.signs == "all":
        direction = network["coefficient"].where(
            network["coefficient"] != 0, network["correlation"]
        )
        network["sign"] = np.sign(direction).astype(np.int8)  # type: ignore[attr-defined]
    if options.shuffled_control:
        # Shuffled data support no prior, and the control is to show what is owed to this one.
        weights = {
            name: products[name] for name in products.keys() & {"prior_trust", "prior_scale"}
        }
        network["shuffled_score"] = fit(multiply(shuffled=True).assign(weights), at_k=None)["score"]
    if options.bootstraps:
        network["frequency"] = PAIR, _frequency(multiply, fit, network.sizes["target"], options)
    facts = prior_facts(products, options) | {
        "error_at_largest_k": network["error"].data[-1, -1],
        "significant_edges": (network["q"].data <= SIGNIFICANT).sum(),
        "constant_regulators": (products["regulator_length"].data == 0).sum(),
        "constant_targets": (products["target_length"].data == 0).sum(),
    }
    return products, network, dict(zip(facts, compute(*facts.values()), strict=True))


def _frequency(multiply: Step, fit: Step, n_targets: int, options: GrnOptions) -> Any:
    """The share of resamples in which a fit keeps each pair."""

    def select(number: int) -> Arrays:
        with quietly(True):
            settings = {"sparsities": options.bootstrap_k, "at_k": None, "ridge_weight": 0}
            refit = fit(multiply(bootstrap=number, weigh_prior=False), **settings)
            is_kept = refit["coefficient"] != 0
            return {"bits": np.packbits(compute(is_kept.data)[0], axis=1)}

    times: Any = np.float32(0)
    with stage("Bootstrapping", options.bootstraps) as advance:
        for number in range(options.bootstraps):
            bits = once(f"bootstrap-{number}", partial(select, number))["bits"]
            times = times + np.unpackbits(bits, axis=1, count=n_targets)
            advance()
    return times / options.bootstraps


def _side_by_side(networks: Mapping[str, xr.Dataset], options: GrnOptions) -> xr.Dataset:
    first = next(iter(networks.values()))
    if not options.split_by:
        return first
    own = [name for name in first.data_vars if name not in ("in_prior", "prior_sign")]
    joined = xr.concat(list(networks.values()), "group", own, compat="override", coords="minimal")
    return joined.assign_coords(group=np.array(list(networks), object))


def _about_the_genes(genes: Genes, left_out: LeftOut) -> dict[str, Any]:
    is_scored = np.isin(genes.prior_gene, genes.targets)
    return {
        "regulators": len(genes.regulators),
        "targets": len(genes.targets),
        "prior_pairs": int(is_scored.sum()),
        "signed_prior_pairs": int(np.count_nonzero(genes.prior_sign[is_scored])),
        "regulators_in_prior": len(np.unique(genes.prior_regulator)),
        "left_out": {why: count for own in left_out.values() for why, count in own.items()},
    }


def _over_the_groups(facts: tuple[dict[str, Any], ...]) -> dict[str, Any]:
    most = {"constant_regulators", "constant_targets"}
    means = facts[0].keys() - most - {"significant_edges"}
    return {name: float(np.mean([own[name] for own in facts])) for name in means} | {
        name: int(max(own[name] for own in facts)) for name in most
    }
