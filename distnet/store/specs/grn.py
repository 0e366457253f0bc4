"""What `infer_grn` returns."""

from distnet.store.variables import Variable

_PAIR = ("regulator", "target")

KINDS = {
    "grn": (
        Variable("score", _PAIR, "f", "Evidence for the edge; 0 for a gene with itself."),
        Variable(
            "coefficient", _PAIR, "f", "Coefficient of the regulator's expression, mean over K."
        ),
        Variable("correlation", _PAIR, "f", "Pearson correlation; 0 for a constant gene."),
        Variable("in_prior", _PAIR, "b", "Whether the prior holds the pair.", required=False),
        Variable(
            "activity_coefficient",
            _PAIR,
            "f",
            "Mean coefficient of the activity: positive if the target follows the regulon.",
            required=False,
        ),
        Variable("coefficient_at_k", _PAIR, "f", "Coefficient at the K of at_k.", required=False),
        Variable("frequency", _PAIR, "f", "Share of bootstraps that select it.", required=False),
        Variable("shuffled_score", _PAIR, "f", "Score with shuffled samples.", required=False),
        Variable("iterations", ("sparsity", "target"), "i", "Iterations that the fit took."),
        Variable("error", ("sparsity", "iteration"), "f", "|Ax - b|² / |b|², mean over targets."),
    )
}
