"""Cohorts that a user has joined or built, made as the reader would have returned them."""

from typing import Any

import numpy as np
import xarray as xr

from distnet.errors import InputError
from distnet.formats.cohort.panels import with_rows
from distnet.formats.datasets import computed, with_changed_variants
from distnet.omics.alterations import SMALL_VARIANT
from distnet.omics.coverage import PANELS, TABLES, WHOLE_EXOME, panel_names

_CELL = ("patient", "gene")


def as_read(cohort: xr.Dataset) -> xr.Dataset:
    """Fill the gaps of `xr.concat`, which leaves NaN or 0 for what one cohort lacks.

    That is the genes that it never names, and the variables that it had no need of. Any other NaN
    in `mutated` is a cell that was not measured.
    """
    from distnet.omics.mutations import with_hidden_cells  # Dask is slow to import

    cohort = cohort.drop_vars(["counted", "needed"], errors="ignore")
    if "mutated" not in cohort or set(cohort["mutated"].dims) != set(_CELL):
        return cohort
    if cohort["mutated"].dtype.kind == "f":
        if not (is_listed := computed(cohort["mutated"].notnull().any("gene"), cohort)).all():
            cohort = cohort.isel(patient=is_listed)
        hidden = with_hidden_cells(cohort)
        if hidden is not cohort and computed(hidden["unmeasured"].any(), cohort):
            cohort = hidden
    cohort = _with_matrices(cohort)
    if "curated" in cohort:
        if not (computed(cohort["curated"], cohort) == 1).all():
            raise InputError("Only some patients are curated. Read all with curated=True, or none.")
        cohort = cohort.assign(curated=cohort["curated"] == 1)
    if "profiled" in cohort:
        profiled = np.nan_to_num(computed(cohort["profiled"], cohort)).astype(np.uint8)
        cohort = cohort.assign(profiled=("patient", np.where(profiled, profiled, SMALL_VARIANT)))
    if "variants" in cohort:
        cohort = with_changed_variants(cohort, _as_text)
    return _with_panels(cohort)


def _with_panels(cohort: xr.Dataset) -> xr.Dataset:
    from distnet.omics.mutations import panel_rows  # Dask is slow to import

    about = {key: computed(cohort[key], cohort) for key in (*PANELS, *TABLES) if key in cohort}
    for key, names in panel_names(about).items():
        if key in about:
            names = np.where(names == "", WHOLE_EXOME, names) if key in PANELS else names
            cohort = cohort.assign({key: ("patient", names)})
    if "assayed" in cohort and {"panel_name", "gene"} <= set(cohort["assayed"].dims):
        assayed = computed(panel_rows(cohort, "assayed"), cohort)
        inferred = np.zeros_like(assayed)
        if "inferred" in cohort:
            inferred = computed(panel_rows(cohort, "inferred"), cohort)
        panels = cohort.indexes["panel_name"]
        cohort = with_rows(cohort.drop_dims("panel_name"), panels, assayed, inferred)
    return cohort


def _with_matrices(cohort: xr.Dataset) -> xr.Dataset:
    """`mutated` keeps its type, since its values have yet to be checked."""
    from distnet.omics.mutations import alterations, is_joined  # Dask is slow to import
    from distnet.store.sparse import dense_view, without_gaps

    for name in {"mutated", "alteration", "unmeasured"} & set(cohort):
        if cohort[name].dtype.kind == "f" and set(cohort[name].dims) == set(_CELL):
            matrix = cohort[name].transpose(*_CELL).data
            dtype = matrix.dtype if name == "mutated" else np.uint8
            cohort = cohort.assign({name: (_CELL, without_gaps(matrix, dtype))})
    if "alteration" in cohort and is_joined(cohort):  # which gives a kind to those that had none
        flags = dense_view(alterations(cohort))
        is_lazy = cohort["mutated"].chunks
        cohort = cohort.assign(alteration=(_CELL, flags if is_lazy else flags.compute()))
    return cohort


def _as_text(texts: Any) -> Any:
    return np.fromiter((text if isinstance(text, str) else "" for text in texts), object)
