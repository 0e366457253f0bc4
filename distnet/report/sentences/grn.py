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
        *activities.cautions(result),
    ]
    if found.regulators_in_prior:
        signed = f", {found.signed_prior_pairs:,} of them signed" * bool(found.signed_prior_pairs)
        lines.append(
            f"The prior covers {found.regulators_in_prior:,} of the regulators, with "
            f"{found.prior_pairs:,} pairs among these targets{signed}."
        )
    if used["activity_weight"] != 0:
        lines.append(
            f"The regulators' activities have {found.activity_weight:.0%} of the weight, "
            "and their own expression has the rest."
        )
    if found.constant_regulators or found.constant_targets:
        lines.append(
            f"{found.constant_regulators:,} regulators and {found.constant_targets:,} targets are "
            f"constant{' within a group' * bool(found.groups)}, so their expression says nothing "
            "about their edges."
        )
    return lines + [f"Left out {count:,} {why}." for why, count in found.left_out.items()]


def significance(found: GrnFindings) -> list[str]:
    if found.significant_edges is None:
        return []
    if not found.significant_edges:
        return ["No edge passes q ≤ 0.05: these samples alone do not tell any pair from chance."]
    pairs = found.regulators * found.targets
    line = f"{found.significant_edges:,} edges pass q ≤ 0.05, of {pairs:,} pairs"
    each = [f"{own['significant_edges']:,} in {name}" for name, own in found.groups.items()]
    return [f"{line}: {', '.join(each)}." if 0 < len(each) <= GROUPS_NAMED else f"{line}."]
