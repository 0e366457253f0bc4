"""What a model has to beat: rankings that need no fitting."""

from collections.abc import Mapping

import dask.array as da
import numpy as np
import xarray as xr

from distnet.grn.evaluation.candidates import Candidates
from distnet.grn.evaluation.evidence import Evidence

CHANCE = "chance"
PRIOR = "prior alone"
CORRELATION = "correlation alone"
PRIOR_THEN_CORRELATION = "prior then correlation"
SHUFFLED = "{}, samples shuffled"


def baseline_scores(
    models: Mapping[str, xr.Dataset], evidence: Evidence, candidates: Candidates
) -> dict[str, da.Array]:
    """The scores of each baseline that the inputs allow."""
    scores = {
        SHUFFLED.format(name): candidates.matrix(model["shuffled_score"])
        for name, model in models.items()
        if "shuffled_score" in model
    }
    if evidence.in_prior is not None and evidence.correlation is not None:
        # In single precision the sum would make ties of correlations that differ.
        strength = abs(evidence.correlation).astype(np.float64)
        scores[PRIOR_THEN_CORRELATION] = 2 * evidence.in_prior + strength
    if evidence.in_prior is not None:
        scores[PRIOR] = evidence.in_prior
    if evidence.correlation is not None:
        scores[CORRELATION] = abs(evidence.correlation)
    scores[CHANCE] = da.zeros(candidates.shape, dtype=bool)
    return scores
