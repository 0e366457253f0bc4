"""What is said about an inferred network."""

import xarray as xr

from distnet.grn.findings import GrnFindings
from distnet.report.sentences import activities

GROUPS_NAMED = 4


def notes(result: xr.Dataset) -> list[str]:
    found, used = GrnFindings.of(result), result.attrs["parameters"]
    lines = [
        f"Scored {found.regulators:,} regulators for each of {found.targets:,} targets from "
        f"{found.samples:,} samples, with {used['penalty'].upper()} thresholding and K up to "
        f"{used['sparsities'][-1]}.",
        *activities.preparation(result),
        *significance(found),
        *activities.coverage(result),
        *activities.rising(result),
        *cautions(result),
    ]
    if found.regulators_in_prior:
        signed = f", {found.signed_prior_pairs:,} of them signed" * bool(found.signed_prior_pairs)
        lines.append(
            f"The prior covers {found.regulators_in_prior:,} of the regulators, with "
            f"{found.prior_pairs:,} pairs among these targets{signed}."
        )
    if found.constant_regulators or found.constant_targets:
        lines.append(
            f"{found.constant_regulators:,} regulators and {found.constant_targets:,} targets are "
            f"constant{' within a group' * bool(found.groups)}, so their expression says nothing "
            "about their edges."
        )
    return lines + [f"Left out {count:,} {why}." for why, count in found.left_out.items()]


def cautions(result: xr.Dataset) -> list[str]:
    found, lines = GrnFindings.of(result), activities.cautions(result)
    is_measured = result.attrs["parameters"].get("prior_trust") is None
    if is_measured and found.prior_trust is not None and found.prior_trust < 1:
        how = "hardly support" if found.prior_trust else "do not support"
        share = f"only {found.prior_trust:.0%} of its weight" if found.prior_trust else "no part"
        lines.append(
            f"The data {how} the prior: a regulator's targets there are not clearly more alike "
            f"than other genes, or no closer to it than to other regulators. So it has {share} in "
            "the scores, and its activities are in doubt. --prior-trust 1 uses it all the same."
        )
    return lines


def significance(found: GrnFindings) -> list[str]:
    if found.significant_edges is None:
        return []
    if not found.significant_edges:
        return ["No edge passes q ≤ 0.05: these samples alone do not tell any pair from chance."]
    pairs = found.regulators * found.targets
    line = f"{found.significant_edges:,} edges pass q ≤ 0.05, of {pairs:,} pairs"
    each = [f"{own['significant_edges']:,} in {name}" for name, own in found.groups.items()]
    return [f"{line}: {', '.join(each)}." if 0 < len(each) <= GROUPS_NAMED else f"{line}."]
