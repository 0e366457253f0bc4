"""Narrowing a cohort that is already read to some kinds of alteration, patients or genes."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.cohort.variants import wanted_kinds
from distnet.formats.datasets import column_counts, computed
from distnet.formats.labels import Names, as_names, patient_of
from distnet.formats.layouts import Layout
from distnet.formats.networks.lists import listed_rows
from distnet.formats.networks.names import read_names
from distnet.formats.overlap import require_overlap
from distnet.formats.read_options import ReadOptions, TableOptions
from distnet.formats.tables import Table, open_table
from distnet.omics.alterations import ASSAYS, Alteration
from distnet.omics.coverage import PANELS, TABLES, WHOLE_EXOME
from distnet.store import address


def with_kinds(cohort: xr.Dataset, options: ReadOptions) -> xr.Dataset:
    """A store's cohort as if its files had been read with `--alterations`."""
    for name in ("copy_number", "fusions", "filter", "sample_type"):
        if options.obey(name) not in (None, ("all",)):
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"{flag} applies to files, not to a store. Give it to distnet import.")
    options.obey("alterations")
    kinds, present = wanted_kinds(options), Alteration.SMALL_VARIANT
    if "profiled" in cohort:
        present |= int(np.bitwise_or.reduce(computed(cohort["profiled"], cohort)))
    if kinds & present == present:
        return cohort
    if "alteration" not in cohort or not kinds & present:
        raise InputError(f"The cohort has no record of {examples(options.alterations or ())}.")
    narrowed = cohort.assign(_of_kinds(cohort, int(kinds)))
    if "profiled" in cohort:
        profiled = computed(cohort["profiled"], cohort) & np.uint8(kinds)
        narrowed = narrowed.assign(profiled=("patient", profiled)).isel(patient=profiled > 0)
        if not kinds & ~Alteration.SMALL_VARIANT:
            narrowed = narrowed.drop_vars("profiled")
    if "unmeasured" in narrowed and not _carriers(narrowed, "unmeasured").any():
        narrowed = narrowed.drop_vars("unmeasured")
    unused = [key for key, own in (PANELS | TABLES).items() if key != "panel" and not own & kinds]
    narrowed = narrowed.drop_vars(unused, errors="ignore")
    sentence = f"Kept only {examples(options.alterations or (), 8)}."
    return _recounted(_without_emptied_genes(narrowed, cohort), sentence)


def selected(cohort: xr.Dataset, options: ReadOptions) -> xr.Dataset:
    """Some patients or genes. What was assayed in those patients stays as it is."""
    if listed := options.obey("patient_list"):
        cohort = _with_patients(cohort, listed, options)
    listed = options.obey("gene_list")
    return _with_genes(cohort, listed, options) if listed else cohort


def _of_kinds(cohort: xr.Dataset, kinds: int) -> dict[str, Any]:
    from distnet.omics.mutations import alterations  # Dask is slow to import
    from distnet.store.sparse import dense_view, sparse_blocks
    from distnet.store.sparse_rows import with_entries

    def masked(flags: Any, mask: int) -> Any:
        return with_entries(flags, lambda block: block.data & np.uint8(mask), np.uint8)

    blocks = {"alteration": masked(alterations(cohort), kinds)}
    blocks["mutated"] = with_entries(blocks["alteration"], lambda b: np.sign(b.data), np.uint8)
    if "unmeasured" in cohort:
        assays = sum(assay for assay in ASSAYS.tolist() if assay & kinds)
        blocks["unmeasured"] = masked(sparse_blocks(cohort["unmeasured"].data), assays)
    return {name: (("patient", "gene"), dense_view(own)) for name, own in blocks.items()}


def _with_patients(cohort: xr.Dataset, listed: tuple[str, ...], options: ReadOptions) -> xr.Dataset:
    patients, names = cohort.indexes["patient"], as_names(listed)
    if _is_file(listed):
        names = _listed_patients(open_table(listed[0], options), patients)
    wanted = set(patient_of(names)) - {""}
    is_listed = patients.isin(
        require_overlap(
            wanted, "the patient list", patients, "the cohort", share=0, what="patients"
        )
    )
    narrowed = cohort.isel(patient=is_listed)
    sentence = f"Kept the {is_listed.sum():,} of {len(patients):,} patients in the patient list."
    if absent := sorted(wanted.difference(patients)):
        sentence += f" The cohort lacks {len(absent):,} of its names: {examples(absent, 3)}."
    return _recounted(_without_emptied_genes(narrowed, cohort), sentence)


def _listed_patients(table: Table, patients: pd.Index) -> Names:
    """Those on a file's only line, or in the column that has most of the cohort's."""
    if len(table.head) == 1 and not table.has_header:
        return np.concatenate(table.whole())
    column = int(np.argmax([patients.isin(patient_of(cells)).sum() for cells in table.whole()]))
    kept = listed_rows(table, Layout("list of patients", {"patient": column}))
    in_header = patients[patients.isin(table.columns)]  # as Patient_A may seem to be
    return np.concatenate([in_header, *(rows.strings(column, True) for rows in kept)])


def _with_genes(cohort: xr.Dataset, listed: tuple[str, ...], options: ReadOptions) -> xr.Dataset:
    settings = {field.name: getattr(options, field.name) for field in fields(TableOptions)}
    names = read_names(listed[0] if _is_file(listed) else listed, **settings)["gene"].values
    genes = cohort.indexes["gene"]
    is_listed = genes.isin(require_overlap(names, "the gene list", genes, "the cohort", share=0))
    sentence = (
        f"Kept the {is_listed.sum():,} of {len(is_listed):,} genes that are in the gene list."
    )
    return _recounted(cohort.isel(gene=is_listed), sentence)


def _is_file(listed: tuple[str, ...]) -> bool:
    return len(listed) == 1 and ("/" in listed[0] or address.exists(listed[0]))


def _without_emptied_genes(narrowed: xr.Dataset, cohort: xr.Dataset) -> xr.Dataset:
    """A file without the other rows would not name those genes, unless a panel or a table does."""
    is_named = _is_named(cohort)
    if "assayed" in narrowed:
        keys = [key for key in (*PANELS, *TABLES) if key in narrowed]
        used = {name for key in keys for name in set(computed(narrowed[key], cohort))}
        narrowed = narrowed.isel(panel_name=narrowed.indexes["panel_name"].isin(used))
        if not narrowed.sizes["panel_name"]:
            narrowed = narrowed.drop_dims("panel_name")
    return narrowed.isel(gene=_is_named(narrowed) | ~is_named)


def _is_named(cohort: xr.Dataset) -> Array:
    """The genes that something is said of."""
    is_named = _carriers(cohort, "mutated") > 0
    if "unmeasured" in cohort:
        is_named |= _carriers(cohort, "unmeasured") > 0
    if "assayed" in cohort:
        is_panel = [WHOLE_EXOME not in name for name in cohort["panel_name"].values]
        is_named |= computed(cohort["assayed"], cohort)[is_panel].any(axis=0)
    return is_named


def _carriers(cohort: xr.Dataset, name: str) -> Array:
    return column_counts(cohort[name].transpose("patient", "gene"), cohort)


def _recounted(cohort: xr.Dataset, sentence: str) -> xr.Dataset:
    account = Account(**cohort.attrs["account"])
    account.kept = {f"{dim}s": cohort.sizes[dim] for dim in ("patient", "gene")}
    account.keep("mutated pairs", _carriers(cohort, "mutated").sum())
    account.notes = [*account.notes, sentence]
    return cohort.assign_attrs(account=account.as_dict())
