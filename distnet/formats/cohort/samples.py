"""Which samples count, and whose they are."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.cohort.study import Study
from distnet.formats.labels import Names, as_names, barcode_type, is_barcode, match, patient_of

_TYPE_STEMS = {
    "normal": "normal",
    "cell.?line|organoid": "cell line",
    "xenograft|pdx": "xenograft",
    "recur|relaps": "recurrence",
    "metasta": "metastasis",
    "new.primary": "new primary",
    "primary": "primary",
}
_MODELS = ("control", "cell line", "xenograft")
_LATER = ("recurrence", "metastasis", "new primary")


def sample_type(word: str) -> str:
    """One name for all the ways in which studies write a type of sample."""
    word = word.lower()
    return next((name for stem, name in _TYPE_STEMS.items() if re.search(stem, word)), word)


def patients_of(
    samples: Names,
    is_sequenced: Array,
    owners: Mapping[str, str],
    studies: list[Study],
    wanted: tuple[str, ...] | None,
    account: Account,
) -> Names:
    """Each sample's patient, or an empty name for a sample that is left out.

    A study's table of samples says whose it is, else its barcode, else `owners` from the files.
    """
    listed = _column(studies, "PATIENT_ID")
    if listed and (unlisted := [sample for sample in samples if sample and sample not in listed]):
        account.note(
            f"{len(unlisted):,} samples are not in the sample table: {examples(unlisted)}."
        )
    patients = samples
    if owners:
        patients = np.where(is_barcode(samples), samples, _looked_up(samples, owners, samples))
    patients, types = patient_of(_looked_up(samples, listed, patients)), barcode_type(samples)
    reasons = {"normal samples": types == "normal"}
    if (is_na := samples == "NA").any() and "NA" not in listed:
        if len(samples) > 1 and match(samples, r"\d|^(NA)?$").all():
            reasons["samples called NA, which is read as missing"] = is_na
        else:
            account.note("NA was read as a patient. If it is a missing name, empty those cells.")
    if wanted is None:
        reasons |= _not_the_tumour(samples, patients, types, is_sequenced, studies)
    elif "all" not in wanted:
        reasons["samples of other types"] = ~_are_of_types(samples, types, studies, wanted)
    for why, applies in reasons.items():
        account.leave_out(why, np.count_nonzero(applies & is_sequenced & (patients != "")))
        patients = np.where(applies, "", patients)
    if not is_sequenced.all():
        is_absent = ~_are_among(patients, patients[is_sequenced]) & (patients != "")
        account.leave_out("patients who were not sequenced", len(set(patients[is_absent])))
        patients = np.where(is_absent, "", patients)
    return patients


def _not_the_tumour(
    samples: Names, patients: Names, coded: Names, is_sequenced: Array, studies: list[Study]
) -> dict[str, Array]:
    """A study may be of cell lines, so its own are left out only where the patient has a tumour."""
    is_later, is_model = _are_among(coded, _LATER), np.zeros(len(samples), bool)
    is_later[is_later] = _are_among(
        patients[is_later], patients[is_sequenced & (coded == "primary")]
    )
    for column in ("SAMPLE_CLASS", "SAMPLE_TYPE") if studies else ():
        is_model |= _are_among(_listed_types(samples, coded, studies, column), _MODELS)
    if is_model.any():
        is_model &= _are_among(patients, patients[is_sequenced & ~is_model])
    return {
        "cell lines, xenografts or controls": is_model | _are_among(coded, _MODELS),
        "recurrences or metastases of patients with a primary": is_later & (coded != "new primary"),
        "second primaries": is_later,
    }


def _column(studies: list[Study], name: str) -> dict[str, str]:
    return {sample: cell for study in studies for sample, cell in study.by_sample(name).items()}


def _looked_up(samples: Names, found: Mapping[str, str], otherwise: Names) -> Names:
    return as_names(map(found.get, samples, otherwise)) if found else otherwise


def _listed_types(samples: Names, coded: Names, studies: list[Study], column: str) -> Names:
    words = _column(studies, column)
    types = {word: sample_type(word) for word in set(words.values())}
    return _looked_up(samples, {sample: types[word] for sample, word in words.items()}, coded)


def _are_among(names: Names, others: Names | tuple[str, ...]) -> Array:
    return pd.Index(names, dtype=object).isin(others)


def _are_of_types(
    samples: Names, coded: Names, studies: list[Study], wanted: tuple[str, ...]
) -> Array:
    types = _listed_types(samples, coded, studies, "SAMPLE_TYPE")
    is_wanted = _are_among(types, as_names(map(sample_type, wanted)))
    if not is_wanted.any():
        present = examples(sorted(set(types) - {""}), 10)
        raise InputError(
            f"No sample is of the type {' or '.join(wanted)}. "
            + (f"The types are {present}." if present else "Only barcodes and studies give types.")
        )
    return is_wanted
