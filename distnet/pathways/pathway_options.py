"""Options of the pathway analysis."""

from dataclasses import dataclass

from distnet.errors import InputError
from distnet.omics.stratum_limits import STRATUM_SIZE, STRATUM_WIDTH
from distnet.options import MethodOptions, Options, option


@dataclass(frozen=True, kw_only=True)
class FactorisationOptions(MethodOptions):
    """Method"""

    # As published, S spans 140 orders of magnitude.
    precision: str = option(
        "float32", "Precision of the solver.", published="float64", choices=("float32", "float64")
    )
    ridge: float = option(0.3, "Weight of the scores' sum of squares.", published=0.0, minimum=0)
    lambda_s: float = option(0.0, "Weight of the scores' squared sum.", published=1.0, minimum=0)
    lambda_v: float = option(
        0.0, "Weight of the membership's squared sum.", published=1.0, minimum=0
    )
    lambda_prior: float = option(
        20.0, "Weight of the distance from the given gene sets.", published=0.1, minimum=0
    )
    lambda_network: float = option(
        2.0, "Weight of smoothness over the network.", published=1.0, minimum=0
    )
    laplacian: str = option(
        "normalised",
        "Whether edges count less between genes that have many.",
        published="plain",
        choices=("normalised", "plain"),
    )
    centrality: float = option(
        0.5,
        "A member's given weight in a set is (1 + its edges to the others) to this power.",
        published=0.0,
        minimum=0,
        maximum=2,
    )
    min_links: int = option(
        2, "Edges to a set that a gene needs to enter it; 0 admits all.", published=0, minimum=0
    )
    link_p: float = option(
        1e-3, "The largest p-value of so many edges that lets it enter.", above=0, maximum=1
    )
    iterations: int = option(500, "The most iterations.", published=20, minimum=1)
    tolerance: float = option(
        1e-7,
        "Stop when the later half of the iterations changed the objective by less than this share.",
        published=0.0,
        minimum=0,
    )
    kappa: float = option(1e-6, "Floor of the start, and the lift of stuck entries.", above=0)
    kappa_tolerance: float = option(1e-10, "Entries below this count as stuck.", minimum=0)
    epsilon: float = option(1e-10, "Added to every denominator.", above=0)
    negligible: float = option(
        1e-2,
        "Scores below this share of the group's best, or on their way to zero, become zero; "
        "0 keeps all.",
        published=0.0,
        minimum=0,
        below=1,
    )
    added_weight: float = option(
        5e-4, "Membership above which a gene may be added to a set.", published=1e-2, above=0
    )


@dataclass(frozen=True, kw_only=True)
class PathwayOptions(FactorisationOptions):
    """Method"""

    scaling: str = option(
        "excess",
        "What is factorised: how much more often each driver is altered than in other groups at "
        "equal burden, plain frequencies, or the matrix divided by its total.",
        published="total",
        choices=("excess", "frequency", "total"),
    )
    zero_weight: float = option(
        1.0, "Weight in the fit of genes that are not mutated.", published=0.0, minimum=0
    )
    support: bool = option(
        True, "Add only genes that pass the test in a group where their set does.", published=False
    )
    alpha: float = option(0.05, "Level of those tests.", above=0, below=1)
    stratum_size: int = option(
        STRATUM_SIZE,
        "The test pools neighbouring burdens until they hold this many patients.",
        minimum=1,
    )
    stratum_width: float = option(
        STRATUM_WIDTH, "The largest ratio between burdens that it pools.", minimum=1
    )
    top: int = option(20, "Sets of each group whose genes are listed in full.", minimum=1)


@dataclass(frozen=True, kw_only=True)
class GroupOptions(Options):
    """Groups"""

    k: int | None = option(
        None, "Which k of a result of stratify, instead of the recommended.", flag="-k", minimum=1
    )
    learned_groups: bool = option(
        False,
        "The groups were found in these mutations, so give no p-values. This is known without "
        "saying for distnet's own subtypes.",
    )
    independent_groups: bool = option(
        False,
        "The groups owe nothing to these mutations, though they are named or numbered like "
        "clusters, so give p-values.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learned_groups and self.independent_groups:
            raise InputError("Give learned_groups or independent_groups, not both.")
