"""What stratification and assignment return."""

from dataclasses import replace

from distnet.store.specs import drivers
from distnet.store.specs.inputs import EVENT_RULES
from distnet.store.specs.mixture import MIXTURE_AT_K, MIXTURE_RECIPE, MIXTURE_SCORES
from distnet.store.variables import Variable


def _optional(*variables: Variable) -> tuple[Variable, ...]:
    return tuple(replace(variable, required=False) for variable in variables)


_PATIENTS = (
    Variable("subtype", ("patient",), "i", "Subtype from 1, the largest first; 0 for none."),
    Variable("confidence", ("patient",), "f", "Its probability; for netNMF, the runs' agreement."),
    Variable("reason", ("patient",), "O", "Why the patient has no subtype."),
    Variable("burden", ("patient",), "i", "Mutated genes."),
    *_optional(
        Variable("network_burden", ("patient",), "i", "Mutated genes that are in the network."),
        Variable("hypermutated", ("patient",), "b", "Far more passengers than is usual."),
        Variable("run_label", ("k", "run", "patient"), "i", "Each run's label from 0, or -1."),
    ),
)
_FITTED = (
    Variable("fitted", ("patient",), "b", "Whether runs could draw and fit the patient."),
    Variable("k", ("k",), "i", "The numbers of subtypes that were tried."),
    Variable("subtype_at_k", ("k", "patient"), "i", "The subtype at each k."),
    Variable("confidence_at_k", ("k", "patient"), "f", "The confidence at each k."),
    Variable("supported", ("k",), "b", "Whether this k does better than no subtypes.", False),
)
_NETNMF = _optional(
    Variable("stability", ("k",), "f", "Mean adjusted Rand index between two runs."),
    Variable("reproducibility", ("k",), "f", "The index between two halves of the runs."),
    Variable("shuffled_stability", ("k", "shuffle"), "f", "Stability of shuffles."),
    Variable("p", ("k",), "f", "The cohort against its shuffles, adjusted over k."),
    Variable("iterations", ("k", "run"), "i", "Iterations; 0 if the run had too few patients."),
    Variable("converged", ("k", "run"), "b", "Whether a tolerance stopped the run."),
    Variable("residual", ("k", "run"), "f", "‖X - WH‖ at the end of the run."),
)
_DRIVERS = _optional(
    *(
        replace(variable, name=f"driver_{variable.name.removeprefix('driver_')}", dims=("driver",))
        for variable in drivers.KINDS["drivers"]
        if variable.dims == ("gene",) and variable.name != "driver_frequency"
    )
)

_RULE = ("run", "factor", "group")
_MODEL_AT_K = _optional(
    *MIXTURE_AT_K,
    Variable("subtype_frequency", ("group", "feature"), "f", "Share altered in a subtype."),
    Variable("basis", ("run", "factor", "gene"), "f", "Each run's Wᵀ; factors beyond k are 0."),
    Variable("centre", ("run", "factor", "profile"), "f", "Each run's mean profiles."),
    Variable("vote", _RULE, "f", "What a run's label adds to the score of each subtype."),
    Variable("composition", _RULE, "f", "Share of the patients with that label in each subtype."),
)
CENTRE_TABLES = _optional(
    Variable("feature_value", ("feature",), "f", "What a driver in this gene adds to a profile."),
    Variable("feature_prior", ("feature",), "f", "Chance of such a driver."),
    Variable("feature_noise", ("feature",), "f", "Its passengers in a typical tumour."),
    Variable("feature_unknown", ("feature",), "f", "What it adds where it was not assayed."),
    Variable("feature_mixed", ("feature",), "b", "Whether it passes through mixing."),
    Variable("mixing", ("feature", "other_feature"), "f", "What it then adds to each other gene."),
    Variable("mixed_length", (), "f", "The greatest length of the mixed genes together."),
    Variable("burden_step", (), "f", "The last column of a profile where hypermutation begins."),
)
_MODEL = (
    *_optional(
        Variable("reference", ("rank",), "f", "Mean sorted profile, for quantile normalisation."),
        Variable("source", ("edge",), "O", "First gene of an edge of the network as it was used."),
        Variable("target", ("edge",), "O", "Its second gene."),
        Variable("passenger_rate", ("driver",), "f", "The gene's share of all passengers."),
        Variable("passenger_share", ("driver",), "f", "Share of its variants that are passengers."),
        Variable("typical_passengers", (), "f", "Passengers in a typical tumour."),
        Variable("hypermutated_from", (), "f", "The multiple at which hypermutation begins."),
    ),
    *MIXTURE_RECIPE,
    *CENTRE_TABLES,
    *EVENT_RULES,
)
# Nothing makes these, but `describe` writes a result of format 2 out again whole.
_OF_FORMAT_2 = _optional(
    Variable("profile_weight", ("driver",), "f", "What a driver in this gene adds to a profile."),
    Variable("profile_frequency", ("driver",), "f", "Share of the fitted with the gene altered."),
    Variable("profile_driver_frequency", ("driver",), "f", "Share with it altered as a driver."),
    Variable("driver_pooled", ("driver",), "b", "Whether it is pooled with its neighbours."),
    Variable("driver_kind", ("driver",), "i", "Flags of its commonest kind of alteration."),
    Variable("misfit", ("k", "run"), "f", "Mean squared distance to the centres."),
    Variable("explained", ("k",), "f", "Share of the profiles' variance between k groups."),
    Variable("shuffled_explained", ("k", "shuffle"), "f", "The same for shuffled profiles."),
    Variable("gap", ("k",), "f", "That share, less its mean in the shuffles."),
    Variable("network_agreement", ("k",), "f", "Adjusted Rand index with no network's subtypes."),
    Variable("network_moved", ("k",), "f", "Share of patients whose subtype the network changed."),
)
_FIT = _optional(
    Variable("fit", ("patient",), "f", "Cosine of its drivers with its subtype's; NaN for none."),
    Variable("model_frequency", ("group", "feature"), "f", "Share altered in the model's cohort."),
    Variable("new_frequency", ("group", "feature"), "f", "Share altered among the new patients."),
    Variable("driver_overlap", ("group",), "f", "Share of a subtype's drivers found again."),
    Variable("contradicted", ("group",), "b", "Whether that is clearly less than half."),
)

KINDS = {
    "subtypes": (
        *_PATIENTS,
        *_FITTED,
        *MIXTURE_SCORES,
        *_NETNMF,
        *_DRIVERS,
        *(replace(variable, dims=("k", *variable.dims)) for variable in _MODEL_AT_K),
        *_MODEL,
        *_OF_FORMAT_2,
    ),
    "assignment": _PATIENTS + _FIT,
    "subtype_model": _MODEL_AT_K + _MODEL,
}
