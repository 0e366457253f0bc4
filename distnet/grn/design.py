"""From correlations to regressions: those that the sparse solver takes, and a ridge."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg
from scipy.sparse.linalg import eigsh

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.grn.grn_options import GrnOptions
from distnet.grn.kernels.block import Regressions
from distnet.grn.moments import LARGEST_VALUE

# Eigenvalues of AᵀA below these shares of the largest are rounding.
_RANK_CUTOFF = {"float32": 1e-6, "float64": 1e-12}
# The ridge is this × regulators / samples. So it vanishes as the samples come to suffice.
RIDGE = 2.0


@dataclass(frozen=True)
class Columns:
    """Each column as mean + length × a standardised one. `offset` is √samples × mean."""

    length: Array
    offset: Array

    def __getitem__(self, indices: Array | slice) -> "Columns":
        return Columns(self.length[indices], self.offset[indices])

    def standardised(self) -> "Columns":
        return Columns((self.length > 0) * 1.0, np.zeros_like(self.offset))

    def products(self, other: "Columns", correlation: Array) -> Array:
        products = np.outer(self.length, other.length)
        products *= correlation
        if self.offset.any():
            products += np.outer(self.offset, other.offset)
        return products


class Ridge:
    """Each target's regression on all regulators but itself: β = Θc, with Θ = (AᵀA + λI)⁻¹."""

    def __init__(self, correlation: Array, n_samples: float, dtype: DTypeLike) -> None:
        self.penalty = RIDGE * len(correlation) / float(n_samples)
        self.exact = linalg.inv(correlation + self.penalty * np.eye(len(correlation)))
        self.inverse = self.exact.astype(dtype, copy=False)

    def coefficients(self, correlation: Array, itself: Array, axes: Array | None = None) -> Array:
        """β (target, regulator), or β along some axes."""
        inverse, (rows, own, handed_on) = self.inverse, self.without_itself(itself)
        handed_on *= np.einsum("ij,ij->i", correlation[rows], inverse[own])[:, None]
        if axes is not None:
            inverse, handed_on = inverse @ axes, handed_on @ axes
        coefficients = correlation @ inverse
        coefficients[rows] -= handed_on
        return coefficients

    def without_itself(self, itself: Array) -> tuple[Array, Array, Array]:
        """The targets that are regulators k, each one's k, and Θ_k / Θ_kk, which takes it out."""
        rows = np.flatnonzero(itself >= 0)
        own = itself[rows]
        return rows, own, self.inverse[own] / self.inverse[own, own, None]


class Design:
    """One matrix A of predictors, as its Gram matrix. A and every b are divided by ‖A‖₂.

    Without `predictors`, A and b are standardised.
    """

    def __init__(
        self, correlation: Array, predictors: Columns | None, n_samples: float, options: GrnOptions
    ) -> None:
        self.is_standardised = predictors is None
        self.predictors = predictors or Columns(
            np.ones(len(correlation)), np.zeros(len(correlation))
        )
        gram = self.predictors.products(self.predictors, correlation)
        self.squared_norm = _largest_eigenvalue(gram)
        self.gram = gram / self.squared_norm
        self.iterations = options.iterations
        if self.is_standardised and options.settling:
            # Each iteration takes a lone coefficient 1 / ‖A‖² of the way that it has left to go.
            settled = math.ceil(options.settling * round(self.squared_norm, 3))
            self.iterations = max(1, min(self.iterations, settled))
        if options.start == "least-norm":
            self.pseudoinverse = linalg.pinvh(self.gram, rtol=_RANK_CUTOFF[options.precision])
        if options.ridge_weight:
            self.ridge = Ridge(correlation, n_samples, options.precision)

    def regressions(self, targets: Columns, correlation: Array, itself: Array) -> Regressions:
        b = targets.standardised() if self.is_standardised else targets
        energy = (b.length**2 + b.offset**2) / self.squared_norm
        if (energy > LARGEST_VALUE**2).any():
            raise InputError("The regulators' values are vanishingly small beside the targets'.")
        cross = b.products(self.predictors, correlation) / self.squared_norm
        return Regressions(self.gram, cross, energy, itself)


def _largest_eigenvalue(gram: Array) -> float:
    if not gram.any():  # a bootstrap can draw samples in which no regulator varies
        return 1.0
    start = np.random.default_rng(0).random(len(gram))
    return float(eigsh(gram, k=1, which="LA", v0=start, return_eigenvectors=False)[0])
