"""Options of the statistics that describe subtypes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from distnet.options import Options, option

if TYPE_CHECKING:  # the command line imports this, and must start quickly
    import xarray as xr


@dataclass(frozen=True, kw_only=True)
class DescribeOptions(Options):
    """Describing the subtypes"""

    covariates: tuple[str, ...] = option(
        (), "Clinical columns that the Cox model adjusts for, such as age,stage."
    )
    strata: tuple[str, ...] = option(
        (), "Clinical columns, such as trial or centre, within which survival is compared."
    )
    interaction: str | None = option(
        None, "A clinical column, such as treatment, whose effect may differ between subtypes."
    )
    known: str | None = option(None, "A clinical column of known classes to compare with.")
    tracks: tuple[str, ...] = option(
        (), "Clinical columns in the oncoprint, instead of those that differ most."
    )
    markers: int = option(20, "Most marker genes for each subtype.", minimum=1, maximum=500)

    @property
    def adjusting(self) -> list[str]:
        """The columns that are terms of the Cox models."""
        return [*self.covariates, *filter(None, [self.interaction])]

    @property
    def named_columns(self) -> list[str]:
        return [*filter(None, [self.known]), *self.adjusting, *self.strata, *self.tracks]

    @classmethod
    def of(cls, result: "xr.Dataset") -> Self:
        """Those by which a result was described."""
        return cls.among(result.attrs.get("parameters", {}))
