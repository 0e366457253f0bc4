"""What `infer_grn` and `find_activities` return."""

from functools import partial

from distnet.store.variables import Variable

_PAIR = ("regulator", "target")
_COMPARED = ("compared_group", "regulator")
_always = partial(Variable, per="group")
_maybe = partial(Variable, per="group", required=False)

_EACH = ("sample", "regulator")

_ACTIVITIES = (
    _maybe("activity", _EACH, "f", "How high its targets are; NaN if it has too few."),
    _maybe("regulator_expression", _EACH, "f", "Its own mRNA, centred and scaled."),
    _maybe("combined", _EACH, "f", "The evidence of both, for ranking a sample's regulators."),
    _maybe("measured_targets", ("regulator",), "i", "Its targets whose expression varies."),
    _maybe("activity_difference", _COMPARED, "f", "Mean activity, less that of the others."),
    _maybe("activity_p", _COMPARED, "f", "The test of that, over the replicates."),
    _maybe("activity_q", _COMPARED, "f", "Its false discovery rate."),
    _maybe("expression_difference", _COMPARED, "f", "The same difference, of its own mRNA."),
    _maybe("expression_p", _COMPARED, "f", "The test of that, over the replicates."),
    _maybe("expression_q", _COMPARED, "f", "Its false discovery rate."),
    _maybe("combined_difference", _COMPARED, "f", "The evidence of both differences."),
    _maybe("leading_targets", _COMPARED, "O", "The targets that add most to the difference."),
    _maybe("replicate_activity", ("unit", "regulator"), "f", "A replicate's mean in one group."),
    _maybe("unit_replicate", ("unit",), "O", "That replicate."),
    _maybe("unit_compared_group", ("unit",), "O", "That group."),
    _maybe("unit_group", ("unit",), "O", "Its group of split_by."),
)

KINDS = {
    "activities": _ACTIVITIES,
    "grn": (
        _always("score", _PAIR, "f", "Evidence for the edge; 0 for a gene with itself."),
        _always(
            "coefficient", _PAIR, "f", "Coefficient of the regulator's expression, mean over K."
        ),
        _always("correlation", _PAIR, "f", "Pearson correlation; 0 for a constant gene."),
        _maybe("q", _PAIR, "f", "False discovery rate of the pair's varying together."),
        _maybe("sign", _PAIR, "i", "1 or -1 where the direction is known, and else 0."),
        _maybe("in_prior", _PAIR, "b", "Whether the prior holds the pair."),
        _maybe("prior_sign", _PAIR, "i", "1 where the prior says activates, -1 represses, else 0."),
        _maybe("variance", ("target",), "f", "Of its expression, less what was regressed out."),
        _maybe("activity_coefficient", _PAIR, "f", "From the second fit of releases before 0.3."),
        _maybe("coefficient_at_k", _PAIR, "f", "Coefficient at the K of at_k."),
        _maybe("frequency", _PAIR, "f", "Share of bootstraps that select it."),
        _maybe("shuffled_score", _PAIR, "f", "Score with shuffled samples."),
        _always("iterations", ("sparsity", "target"), "i", "Iterations that the fit took."),
        _always("error", ("sparsity", "iteration"), "f", "|Ax - b|² / |b|², mean over targets."),
        *_ACTIVITIES,
    ),
}
