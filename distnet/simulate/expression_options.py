"""The options of simulated expression."""

from dataclasses import dataclass

from distnet.errors import InputError
from distnet.options import Options, option


@dataclass(frozen=True, kw_only=True)
class ExpressionSimulation(Options):
    """Expression"""

    samples: int = option(200, "Samples or cells.", minimum=3)
    genes: int = option(1000, "Genes, the regulators among them.", minimum=3)
    regulators: int = option(120, "Regulators.", minimum=2)
    regulators_per_target: int = option(3, "Planted regulators of each other gene.", minimum=1)
    noise: float = option(1.0, "Noise in each gene, relative to its signal.", minimum=0)
    prior_recall: float = option(
        0.5, "Share of the planted edges in the prior.", above=0, maximum=1
    )
    prior_precision: float = option(0.2, "Share of the prior that is planted.", above=0, maximum=1)
    density: float = option(
        1.0, "Share of values above zero: about 0.1 for single cells.", above=0, maximum=1
    )
    seed: int = option(0, "Seed of every random draw.", minimum=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.regulators >= self.genes:
            raise InputError(f"genes must be above regulators ({self.regulators}).")
        if self.regulators_per_target > self.regulators:
            raise InputError(f"regulators_per_target must be at most {self.regulators}.")
