"""How far to rely on regulators' activities rather than their expression.

That differs between organisms and priors, so it is measured. A prior holds more true edges than
chance would give it, and neither predictor of a gene has seen that gene's prior. So the more that
a predictor's |correlation| is raised on the prior's pairs, the more it knows about true edges.
"""

from collections.abc import Sequence

import numpy as np

from distnet.compute.workspace import Part
from distnet.grn.activity import fold_of, probe_genes
from distnet.grn.alignment import Genes
from distnet.grn.design import Design
from distnet.grn.kernels.working_set import Floats
from distnet.grn.options import GrnOptions
from distnet.grn.products import probe_products

# About the standard error of a rise. It keeps the weights even where neither rises.
NOISE = 0.005


def weigh_activity(
    parts: Sequence[Part], genes: Genes, designs: Sequence[Design], options: GrnOptions
) -> float:
    """The activities' share of the evidence."""
    if options.activity_weight is not None:
        return options.activity_weight
    probes = probe_genes(genes)
    in_prior = genes.prior()[probes].toarray()
    is_other_gene = genes.regulators != probes[:, None]
    by_expression = designs[0].correlation(probe_products("expression", parts))
    by_activity, folds = probe_products("activity", parts), fold_of(probes, options)
    for fold, design in enumerate(designs[1:]):
        by_activity[folds == fold] = design.correlation(by_activity[folds == fold])
    expression, activity = (
        max(0.0, _rise(np.abs(correlation) * is_other_gene, in_prior)) + NOISE
        for correlation in (by_expression, by_activity)
    )
    return activity / (expression + activity)


def _rise(sizes: Floats, in_prior: Floats) -> float:
    """The slope of size on membership of the prior, within regulators."""
    contrast = in_prior - in_prior.mean(axis=0, dtype=np.float64)
    spread = np.sum(contrast**2)
    return float(np.sum(contrast * sizes) / spread) if spread else 0.0
