"""Regulators' activities, read from the expression of their targets in the prior.

A regulator's own mRNA often says little about its activity; its targets say more. With P the
prior (gene, regulator) and z one sample's standardised expression, the activities are the ridge
solution of z ≈ P t:

    t = (PᵀP + ridge · diag(PᵀP))⁻¹ Pᵀz

Genes are dealt into folds, and each fold is fitted on activities from the other folds' genes.
Otherwise a gene would predict itself through every regulator that the prior gives it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from distnet.grn.alignment import Genes, Indices
from distnet.grn.kernels.working_set import Floats
from distnet.grn.options import GrnOptions


def fold_of(genes: Indices, options: GrnOptions) -> Indices:
    return genes % options.folds


def informing_targets(genes: Genes, options: GrnOptions) -> NDArray[np.int64]:
    """How many prior targets each activity rests on (fold, regulator)."""
    within = np.zeros((options.folds, len(genes.regulators)), np.int64)
    np.add.at(within, (fold_of(genes.prior_gene, options), genes.prior_regulator), 1)
    return within.sum(axis=0) - within


class ActivityModel:
    """The map from standardised expression to each fold's activities."""

    def __init__(self, genes: Genes, options: GrnOptions) -> None:
        prior = genes.prior()
        folds = fold_of(np.arange(prior.shape[0]), options)
        self.regulators = genes.regulators
        self.is_informed = informing_targets(genes, options) > 0
        self.priors, self.inverses = [], []
        for fold, is_informed in enumerate(self.is_informed):
            others = sparse.diags_array((folds != fold).astype(np.float32)) @ prior[:, is_informed]
            overlap = (others.T @ others).toarray().astype(np.float64)
            inverse = linalg.inv(overlap + options.activity_ridge * np.diag(overlap.diagonal()))
            self.priors.append(others.T.tocsr())
            self.inverses.append(inverse.astype(options.precision))

    def activities(self, standardised: Floats) -> Iterator[Floats]:
        """Each fold's (regulator, sample). One with no prior target keeps its expression."""
        for is_informed, prior, inverse in zip(
            self.is_informed, self.priors, self.inverses, strict=True
        ):
            values = standardised[self.regulators]
            values[is_informed] = inverse @ (prior @ standardised)
            yield values
