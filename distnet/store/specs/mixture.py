"""What `fit_subtypes` returns, which results of `stratify` hold too."""

from distnet.store.variables import Variable


def _optional(name: str, dims: tuple[str, ...], dtype: str, description: str) -> Variable:
    return Variable(name, dims, dtype, description, required=False)


MIXTURE_AT_K = (
    _optional("mixture_frequency", ("term", "component"), "f", "θ: each feature's drivers."),
    _optional("mixture_slope", ("term",), "f", "β: how their log odds follow log burden."),
    _optional("mixture_share", ("component",), "f", "π: each subtype's share; 0 beyond k."),
    _optional("mixture_detection", ("level",), "f", "Tumours at each level of detection."),
    _optional("mixture_centre", ("component",), "f", "μ: each subtype's log relative burden."),
    _optional("mixture_spread", (), "f", "σ: the scale of log burden within a subtype."),
)
MIXTURE_RECIPE = (
    _optional("mixture_passenger_rate", ("term",), "f", "r: a feature's rate of passengers."),
    _optional("mixture_feature_of", ("member",), "O", "A gene's feature; empty for none."),
    _optional("mixture_background_rate", ("member",), "f", "What it adds to expected burden."),
    _optional("mixture_unseen_passengers", (), "f", "Passengers expected in other genes."),
    _optional("mixture_typical_exposure", (), "f", "The median patient's exposure."),
)
MIXTURE_SCORES = (
    _optional("held_out", ("k",), "f", "Gain in held-out log likelihood over no subtypes."),
    _optional("held_out_error", ("k",), "f", "Standard error of its difference from the best."),
    _optional("repeatability", ("k",), "f", "Adjusted Rand index between models of two halves."),
    _optional("mixture_iterations", ("k",), "i", "Iterations of the last EM."),
    _optional("mixture_converged", ("k",), "b", "Whether it converged."),
)

KINDS: dict[str, tuple[Variable, ...]] = {}
