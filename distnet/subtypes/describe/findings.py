"""What a description found."""

import math
from dataclasses import dataclass, field

from distnet.findings import Findings


def known(value: float) -> float | None:
    """A number as findings hold it."""
    return None if math.isnan(value) else float(value)


@dataclass(frozen=True, kw_only=True)
class SurvivalFindings(Findings):
    """None where there was no survival to compare."""

    log_rank_p: float | None = None
    cox_p: dict[str, float | None] | None = None  # for subtype, by model
    proportional_hazards_p: float | None = None  # for subtype, in the model of subtype alone


@dataclass(frozen=True, kw_only=True)
class AssociationFindings(Findings):
    """None where burden or the panel is unknown, or does not vary."""

    burden_p: float | None = None
    burden_effect_size: float | None = None
    panel_p: float | None = None
    panel_effect_size: float | None = None
    telling_columns: list[str] = field(default_factory=list)  # the few that differ most


@dataclass(frozen=True, kw_only=True)
class KnownFindings(Findings):
    """Adjusted mutual information with the known classes; None where none were given."""

    known_ami: float | None = None
    baseline_ami: float | None = None
