"""The options of regulators' activities and of network inference."""

from dataclasses import dataclass

from distnet.options import MethodOptions, Options, option

# With fewer samples, sparse fits find nothing that the ridge does not, at many times its cost.
FEW_SAMPLES = 12
SIGNIFICANT = 0.05  # the q at which an edge is counted, and given a sign


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions(Options):
    """What a network's activities and those of given regulons share."""

    normalise: str = option(
        "auto",
        "Scale each sample to one total and take logarithms. With auto, unlogged values are.",
        published="no",
        choices=("auto", "yes", "no"),
    )
    compare: str | None = option(
        None, "A column whose groups' activities are compared. With none, that of split_by."
    )
    replicate: str | None = option(
        None, "A column with the donor or animal, which is the unit of the comparison."
    )
    regress_out: tuple[str, ...] = option(
        (), "Columns of obs or of the sample table, such as a batch, whose effects are removed."
    )
    split_by: str | None = option(
        None, "A column, such as the cell type, whose groups are each analysed on their own."
    )
    min_targets: int = option(
        5, "A regulator with fewer measured targets gets no activity.", minimum=1
    )

    def __post_init__(self) -> None:
        for name in ("normalise", "regress_depth"):
            if isinstance(value := getattr(self, name, None), bool):
                object.__setattr__(self, name, "yes" if value else "no")
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class ActivityOptions(ComparisonOptions):
    """Method"""

    changes: bool = option(
        False, "The values are changes already, such as log fold changes: take them as they are."
    )


@dataclass(frozen=True, kw_only=True)
class GrnOptions(ComparisonOptions, MethodOptions):
    """Method"""

    regress_depth: str = option(
        "auto",
        "Remove the effect of how many genes a sample detects. With auto, it is in single cells.",
        published="no",
        choices=("auto", "yes", "no"),
    )
    regulon_q: float = option(0.05, "A regulon holds the edges up to this q.", above=0, below=1)
    penalty: str = option("l0", "The thresholding rule.", choices=("l0", "l1/2", "l1"))
    sparsities: tuple[int, ...] = option(
        (1, 2, 3, 5, 7, 10, 20, 40, 100),
        "Each K, the number of regulators that a fit keeps. The preset's list ends below the "
        "number of regulators; under 12 samples, the default's is 1.",
        published=tuple(range(1, 101)),
        minimum=1,
        flag="-k",
    )
    iterations: int = option(200, "Iterations of each fit.", minimum=1, maximum=100_000)
    settling: float | None = option(
        5.0,
        "Standardised fits stop after this many times |A|² iterations, if that is sooner. Giving "
        "iterations lifts this.",
        published=None,
        above=0,
    )
    tolerance: float = option(1e-6, "A fit stops once |Ax - b|² is below this.", minimum=0)
    start: str = option(
        "zero",
        "Where fits begin. The prior's start is the correlation on its pairs, and zero elsewhere.",
        published="prior",
        choices=("prior", "zero", "least-norm"),
    )
    standardise: bool = option(True, "Centre and scale each gene.", published=False)
    scoring: str = option(
        "size",
        "Score a pair by its mean |coefficient| over K, or by 1 / the K at which it enters.",
        published="entry",
        choices=("size", "entry"),
    )
    correlation_weight: float = option(
        0.2, "Weight of the |correlation| that is added to a fit's score.", published=0.0, minimum=0
    )
    ridge_weight: float = option(
        1.0,
        "Weight of the |coefficient| in a ridge regression on all regulators.",
        published=0.0,
        minimum=0,
    )
    half_support: float = option(
        9.0,
        "Samples on which a rarely detected gene's correlation must rest to count half.",
        published=0.0,
        minimum=0,
    )
    prior_weight: float = option(
        0.3, "Weight of the prior's evidence beside that of the data.", published=0.0, minimum=0
    )
    prior_trust: float | None = option(
        None,
        "The share of that weight which the prior gets. With none, the data decide.",
        minimum=0,
        maximum=1,
    )
    bootstraps: int = option(
        0, "Refit on this many resamples, for each edge's selection frequency.", minimum=0
    )
    bootstrap_k: int = option(10, "The sparsity of those refits.", minimum=1)
    at_k: int | None = option(None, "Also give the coefficients at this one sparsity.", minimum=1)
    shuffled_control: bool = option(False, "Also score with each gene's samples shuffled.")
    signs: str = option(
        "known",
        "Give a sign only where the prior or a significant correlation does, or to all edges.",
        published="all",
        choices=("known", "all"),
    )
    top: int = option(10, "Edges of each target in edges.tsv.", published=100, minimum=1)


def usable_sparsities(n_regulators: int, n_samples: int) -> tuple[int, ...]:
    """The default's K."""
    most = 1 if n_samples < FEW_SAMPLES else max(n_regulators - 1, 1)
    return tuple(k for k in GrnOptions.sparsities if k <= most)
