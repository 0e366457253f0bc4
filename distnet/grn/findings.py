"""What network inference, and the regulators' activities, found."""

from dataclasses import dataclass, field

from distnet.findings import Findings


@dataclass(frozen=True, kw_only=True)
class Preparation(Findings):
    """What the expression is, and what was done to it."""

    looks_like_counts: bool = False
    looks_unlogged: bool = False
    looks_like_cells: bool = False
    normalised_to: float | None = None  # each sample's total, if the values were normalised
    depth_regressed: bool = False
    regressed_out: dict[str, str] = field(default_factory=dict)  # each as "groups" or "numbers"


@dataclass(frozen=True, kw_only=True)
class ActivityFindings(Findings):
    """Results of releases before 0.3 have none of these."""

    activities_from: str | None = None  # "prior" or "co-expression"
    regulators_with_activity: int = 0
    replicates: int = 0  # that were compared; 0 where the samples are not taken to be replicates
    comparisons: dict[str, int] = field(default_factory=dict)  # how many had each kind of test
    uncompared_samples: int = 0


@dataclass(frozen=True, kw_only=True)
class GrnFindings(Findings):
    """With a network for each group, weights and errors are means over the groups."""

    samples: int
    regulators: int
    targets: int
    prior_pairs: int
    regulators_in_prior: int
    constant_regulators: int
    constant_targets: int
    prior_weight: float
    error_at_largest_k: float
    left_out: dict[str, int]
    prior_trust: float | None = None  # the share of its weight that the prior got
    prior_agreement: float | None = None
    signed_prior_pairs: int = 0
    significant_edges: int | None = None  # at q ≤ 0.05, in any group
    significant_in_prior: int | None = None
    groups: dict[str, dict[str, int]] = field(default_factory=dict)  # samples, significant_edges
