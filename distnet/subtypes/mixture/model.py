"""The mixture: its likelihood, and EM.

Patient i has one subtype k, with chance π_k, and a level of detection d, with chance w_d: an impure
or shallowly sequenced tumour shows fewer of its drivers. Of the s_if genes of feature f that were
assayed, each is then altered, as a driver or as a passenger, with the chance

    1 − exp(−e_i r_f) / (1 + o_fkd exp(β_f y_i)),    o_fkd = d·θ_fk / (1 − d·θ_fk)

The slope β lets a driver follow burden within every subtype, so no subtype is spent on that. For
it, y is rounded to halves.

The log burden y_i follows Student's t around ρ_i μ_k, with one scale σ. Its certainty ρ_i falls to
0 where few genes were sequenced. The objective is the likelihood with θ integrated over its prior,
which `kernels.frequencies` describes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distnet.arrays import Array, Arrays
from distnet.subtypes.mixture.kernels.expectation import expect
from distnet.subtypes.mixture.kernels.maximisation import improve
from distnet.subtypes.mixture.kernels.parameters import (
    DETECTION,
    Expectation,
    Mixture,
    Prior,
    Sums,
)
from distnet.subtypes.mixture.patients import Patients

MOST_ITERATIONS = 100
# The change in the objective, for each patient, at which EM stops: in the search, and in a model
# that is kept. EM starts from sharp subtypes, so one that stops early is too confident.
ROUGH, TOLERANCE = 1e-4, 1e-5


class Fit(NamedTuple):
    model: Mixture
    objective: float = -np.inf
    iterations: int = 0
    converged: bool = False


def expectation(patients: Patients, model: Mixture) -> Expectation:
    """The E step."""
    expect(patients.observed, copied(model), found := _room(patients, model))
    return found


def improved(
    patients: Patients, fit: Fit, prior: Prior, tolerance: float, most: int = MOST_ITERATIONS
) -> Fit:
    """Run EM until it converges, or has done this many iterations."""
    model, work = copied(fit.model), _room(patients, fit.model)
    objective, done, converged = improve(
        patients.observed, prior, model, work, fit.objective, most - fit.iterations, tolerance
    )
    return Fit(model, objective, fit.iterations + done, converged)


def copied(model: Mixture) -> Mixture:
    """As the kernels take a model, and may change it."""
    return Mixture(*(np.array(parameter, float, order="C") for parameter in model))


def _room(patients: Patients, model: Mixture) -> Expectation:
    sums = Sums(*map(np.empty, shapes_of_sums(model)))
    return Expectation(sums, np.empty((len(patients), len(model.share))), np.empty(len(patients)))


def shapes_of_sums(model: Mixture) -> list[tuple[int, ...]]:
    shape, n_subtypes = model.frequency.shape, len(model.share)
    return [shape, shape, (2, shape[0]), (len(DETECTION), n_subtypes), (3, n_subtypes), (), ()]


def of_subtypes(model: Mixture, chosen: Array) -> Mixture:
    share = model.share[chosen] / model.share[chosen].sum()
    return model._replace(
        frequency=model.frequency[:, chosen], share=share, centre=model.centre[chosen]
    )


def trimmed(model: Mixture) -> Mixture:
    """Without the empty subtypes that `stacked` added."""
    return of_subtypes(model, np.flatnonzero(model.share))


def stacked(models: Sequence[Mixture]) -> Arrays:
    """Each parameter of several models as one array, with zeros for the subtypes that one lacks."""
    most = max(len(model.share) for model in models)
    padded = [
        model._replace(
            frequency=np.pad(model.frequency, ((0, 0), extra := (0, most - len(model.share)))),
            share=np.pad(model.share, extra),
            centre=np.pad(model.centre, extra),
        )
        for model in models
    ]
    return dict(zip(Mixture._fields, map(np.array, zip(*padded, strict=True)), strict=True))


def passenger_rates(patients: Patients, weight: Array) -> Array:
    """r, by EM with one subtype. It is below the patients' where hits do not follow burden.

    Those rates count all hits of a gene that was not called a driver. They are not raised, which
    would explain away the drivers of hypermutated tumours. A feature that is not known to drive
    (`weight` 0) keeps half of its rate, which leaves subtypes room to show that it does.
    """
    counts, feature, most = patients.hits.data, patients.hits.indices, patients.passenger_rate
    exposure = patients.exposure.repeat(np.diff(patients.hits.indptr))
    assayed, exposed = (
        np.bincount(patients.pattern, each, len(patients.assayed)) @ patients.assayed + 1e-9
        for each in (None, patients.exposure)
    )
    half = (np.bincount(feature, counts, len(most)) + 0.5) / 2
    frequency, rate = half / (assayed + 1), np.minimum(half / exposed, most)
    for _ in range(MOST_ITERATIONS):
        odds, passengers = (frequency / (1 - frequency))[feature], exposure * rate[feature]
        scaled = counts / (odds - np.expm1(-passengers))
        frequency = (np.bincount(feature, scaled * odds, len(most)) + 0.1) / (assayed + 0.2)
        rate = np.bincount(feature, scaled * passengers * (1 + odds), len(most)) / exposed
        rate = np.minimum(rate, most)
    return rate * (1 + weight) / 2
