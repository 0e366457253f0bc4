"""Options of stratification."""

from dataclasses import dataclass

from distnet.errors import InputError
from distnet.options import MethodOptions, Options, option

MAX_K = 30
MAX_MATRIX_PATIENTS = 10_000


@dataclass(frozen=True, kw_only=True)
class StratifyOptions(MethodOptions):
    """Stratification"""

    k: tuple[int, ...] | None = option(
        None, "Number of subtypes, or several to choose among.", minimum=1, maximum=MAX_K
    )
    weights: str = option(
        "drivers",
        "Fit a mixture model of the drivers, or netNMF, in which all genes count alike.",
        published="equal",
        choices=("drivers", "equal"),
    )
    runs: int = option(
        10,
        "Starts of the mixture model, or netNMF's factorisations (300).",
        published=100,
        minimum=1,
    )
    max_patients: int | None = option(
        5000,
        "Most patients in the search for a model, or in a run of netNMF (2000). Or none.",
        published=None,
        minimum=2,
    )
    smoothing: bool = option(True, "Let neighbours in the network count together.")
    shuffle_labels: bool = option(False, "Control: shuffle the gene names of the network.")
    rewire: bool = option(False, "Control: rewire the network, keeping each gene's degree.")


@dataclass(frozen=True, kw_only=True)
class NetnmfOptions(StratifyOptions):
    """netNMF only: with --preset published or --weights equal"""

    runs: int = option(300, "Factorisations of subsamples.", published=100, minimum=1)
    patient_share: float = option(0.8, "Share of patients drawn for a run.", above=0, maximum=1)
    gene_share: float = option(0.8, "Share of mutated genes drawn for a run.", above=0, maximum=1)
    max_patients: int | None = option(
        2000, "Most patients drawn for a run; none lifts the cap.", published=None, minimum=2
    )
    burden_threshold: int = option(
        10, "A run fits patients with more than this many mutated genes among its own.", minimum=0
    )
    min_fitted_share: float = option(
        0.5,
        "Lower the burden threshold until this share of patients passes it.",
        published=0.0,
        minimum=0,
        maximum=1,
    )
    alpha: float = option(0.7, "How far mutations spread (α).", minimum=0, below=1)
    symmetric: bool = option(False, "Normalise the network by degree on both sides.")
    normalisation: bool = option(True, "Quantile-normalise the profiles.")
    regularisation: float = option(
        200.0, "Weight of the network in the factorisation (λ).", minimum=0, flag="--lambda"
    )
    neighbours: int = option(
        11, "Influential genes joined to each gene in the regulariser, itself included.", minimum=1
    )
    influence_offset: float = option(
        0.01, "Added to the Laplacian's diagonal to give the influence (γ).", minimum=1e-6
    )
    max_iterations: int = option(250, "Iterations of a run, the start included.", minimum=1)
    residual_tolerance: float = option(1e-4, "Stop when ‖X - WH‖ is below this.", minimum=0)
    movement_tolerance: float = option(1e-8, "Stop when WH moves by less than this.", minimum=0)
    epsilon: float = option(1e-15, "Floor of both factors (ε).", minimum=1e-30, below=1)
    label_everyone: bool = option(
        True, "Each run labels all patients, not only those it fitted.", published=False
    )
    linkage: str | None = option(
        None,
        "Cut a tree of the patients × patients consensus matrix, instead of k-means.",
        published="average",
        choices=("average", "complete", "single", "weighted", "ward"),
    )
    consensus_matrix: bool = option(False, "Write consensus.tsv, patients × patients.")
    shuffles: int | None = option(
        None,
        "Shuffled cohorts to compare with: 10 if k is a list.",
        minimum=0,
    )
    shuffle_runs: int = option(20, "Runs on each shuffled cohort.", minimum=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "k", self.ks)
        if self.shuffles is None:
            object.__setattr__(self, "shuffles", 10 if len(self.ks) > 1 else 0)
        if min(self.ks) < 2:
            raise InputError("With netNMF, k must be at least 2.")
        if self.shuffles in (1, 2):
            raise InputError("shuffles must be 0, or at least 3 to show how much they vary.")

    @property
    def ks(self) -> tuple[int, ...]:
        return self.k or tuple(range(2, 9))

    def drawn(self, n_patients: int) -> int:
        """How many of these patients a run draws."""
        wanted = round(self.patient_share * n_patients)
        return min(wanted, self.max_patients or wanted)


@dataclass(frozen=True, kw_only=True)
class AssignOptions(Options):
    """Assignment"""

    k: int | None = option(
        None, "Which of the model's k to use, instead of the recommended one.", flag="-k"
    )
    allow_mismatch: bool = option(
        False, "Place the patients even if their drivers contradict the model."
    )


@dataclass(frozen=True, kw_only=True)
class FactorisationOptions(Options):
    """One factorisation, under the names of pyNBS"""

    k: int = option(3, "Factors.", minimum=1, maximum=MAX_K)
    l: float = option(200.0, "λ.", minimum=0)  # noqa: E741
    maxiter: int = option(250, "Iterations.", minimum=1)
    eps: float = option(1e-15, "ε.", minimum=1e-30, below=1)
    err_tol: float = option(1e-4, "Tolerance of the residual.", minimum=0)
    err_delta_tol: float = option(1e-8, "Tolerance of the movement.", minimum=0)
    seed: int = option(0, "Seed of the start.", minimum=0)
    execution: str = option("auto", "Schedule.", choices=("auto", "whole", "blocked"))
