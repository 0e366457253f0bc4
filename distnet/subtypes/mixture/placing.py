"""Placing patients in a fitted mixture's subtypes, by one E step."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from distnet.arrays import Array, Arrays
from distnet.compute.steps import collect, fan_out
from distnet.omics.events import with_rules
from distnet.subtypes.mixture.features import counted
from distnet.subtypes.mixture.kernels.parameters import Mixture
from distnet.subtypes.mixture.model import expectation
from distnet.subtypes.mixture.patients import Block, Patients, patient_blocks
from distnet.subtypes.mixture.stored import mixture_in, recipe_in


def place_patients(mutations: xr.Dataset, fit: xr.Dataset) -> xr.Dataset:
    """Give patients the subtypes of a fit. No patient's depends on who else is there.

    Parameters
    ----------
    mutations
        As `read_mutations` returns them.
    fit
        What `fit_subtypes` returned, at one k.

    Returns
    -------
    xarray.Dataset
        `subtype` (patient), from 1, and `confidence`, its probability. They are 0 and NaN where
        none of the features was assayed.
    """
    recipe = recipe_in(fit)
    blocks = patient_blocks(counted(with_rules(mutations, fit), recipe))
    subtype, confidence = placed(blocks, recipe["passenger_rate"].to_numpy(), [mixture_in(fit)])
    variables = {"subtype": ("patient", subtype[0]), "confidence": ("patient", confidence[0])}
    return xr.Dataset(variables, {"patient": mutations["patient"].variable})


def placed(
    blocks: Sequence[Delayed], passenger_rate: Array, models: Sequence[Mixture]
) -> tuple[Array, Array]:
    """The likeliest subtype under each model, and its probability: (model, patient)."""
    plain = [model._asdict() for model in models]
    label = "Placing patients" if len(blocks) > 1 else None
    parts = fan_out("placed", _place, blocks, passenger_rate, plain, label=label)
    return np.hstack(collect(parts, "subtype")), np.hstack(collect(parts, "confidence"))


def _place(block: Block, passenger_rate: Array, models: list[Arrays]) -> Arrays:
    patients = Patients.to_place(block, passenger_rate)
    is_assayed = (patients.assayed.sum(axis=1) > 0)[patients.pattern] | (not len(passenger_rate))
    subtype = np.empty((len(models), len(patients)), np.int8)
    confidence = np.empty(subtype.shape, np.float32)
    for index, model in enumerate(models):
        membership = expectation(patients, Mixture(**model)).membership
        subtype[index] = (membership.argmax(axis=1) + 1) * is_assayed
        confidence[index] = np.where(is_assayed, membership.max(axis=1), np.nan)
    return {"subtype": subtype, "confidence": confidence}
