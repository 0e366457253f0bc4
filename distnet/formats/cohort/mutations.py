"""A cohort's alterations: mutations, and the copy number and fusions that go with them."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account
from distnet.formats.cohort.assays import (
    Profile,
    Rows,
    genes_without_value,
    other_profiles,
    panel_variables,
)
from distnet.formats.cohort.assembly import AlteredCells, unmeasured_cells, variant_texts
from distnet.formats.cohort.calls import Calls, shared_codes
from distnet.formats.cohort.joined import as_read
from distnet.formats.cohort.mutation_files import read_tables, tables_in
from distnet.formats.cohort.mutation_tables import Reading, TableCalls
from distnet.formats.cohort.panels import (
    Panels,
    given_panels,
    with_panels,
)
from distnet.formats.cohort.samples import patients_of
from distnet.formats.cohort.selection import selected, with_kinds
from distnet.formats.cohort.study import Study
from distnet.formats.cohort.variants import wanted_kinds
from distnet.formats.datasets import finished, labelled, nothing_kept, require_few_genes, translated
from distnet.formats.labels import Names, as_arrow, as_index, sorted_distinct
from distnet.formats.read_options import MutationReadOptions, ReadOptions
from distnet.formats.references import resolved
from distnet.formats.source import Source, is_folder, read_options, stored
from distnet.omics.alterations import ASSAYS, SMALL_VARIANT, Alteration
from distnet.options import documents
from distnet.store import address

_COUNTED = {
    "amplified genes": Alteration.AMPLIFICATION,
    "deeply deleted genes": Alteration.DEEP_DELETION,
    "fusions": Alteration.FUSION,
}


@documents(MutationReadOptions)
def read_mutations(
    source: Source, *, genes: Iterable[str] | None = None, **options: Any
) -> xr.Dataset:
    """Read which genes are altered in which patients, and what was assayed in whom.

    Parameters
    ----------
    source
        A MAF, a folder of MAFs, a cBioPortal study folder, a table of patient and gene, a matrix,
        or a list of any of those. Or a store or a Dataset, such as `xr.concat` makes of cohorts.
    genes
        Those of another input, such as the network. They show which column, or which side of a
        matrix, has the genes.

    Returns
    -------
    xarray.Dataset
        `mutated` (patient, gene) is 0 or 1. As far as the files tell, `alteration` (patient, gene)
        has its kinds as the bits of `Alteration`, and `variants` (patient) each variant's class,
        codon and allele. `profiled`, `panel`, `assayed` and `unmeasured` say what is unknown.
    """
    settings, source = read_options(options), resolved(source, "mutations")
    given = given_panels(settings)
    if (cohort := stored(source, "mutations", as_read)) is None:
        cohort = _from_files(source, None if genes is None else set(genes), given, settings)
    else:
        if given.of_sample:
            raise InputError(
                "A table of samples' panels applies to files. Give it to distnet import."
            )
        cohort = with_panels(translated(cohort, settings), {}, given, settings, {})
        cohort = with_kinds(cohort, settings)
    if settings.obey("curated"):
        cohort = cohort.assign(curated=("patient", np.ones(cohort.sizes["patient"], bool)))
    return selected(cohort, settings)


def _from_files(
    source: Source, known: set[str] | None, given: Panels, options: ReadOptions
) -> xr.Dataset:
    sources = list(source) if isinstance(source, list | tuple) else [source]
    folders = [Study.at(item) for item in sources]
    studies = list(filter(None, folders))
    options.obey("alterations")
    reading = Reading(options, known, wanted_kinds(options))
    profiles, tables = _mutations(sources, folders, reading)
    account = Account.of_several([table.account for table in tables])
    has_classes = any(table.has_classes for table in tables)
    symbols = {name: symbol for table in tables for name, symbol in table.symbols.items()}
    del tables
    if is_folder(source):
        account.source = address.absolute(source)
    if studies:
        account.format = "cBioPortal study"
    profiles += list(other_profiles(list(profiles), studies, reading, account))
    found = Panels({p.table_name: p.genes for p in profiles if p.genes})
    for url in (url for study in studies for url in study.panel_files()):
        found.read(url)
    cohort = _assembled(profiles, has_classes, studies, given, reading, account)
    cohort = finished(cohort, "mutations", account, options)
    return with_panels(cohort, found.genes, given, options, symbols)


def _mutations(
    sources: list[Source], folders: list[Study | None], reading: Reading
) -> tuple[list[Profile], list[TableCalls]]:
    """Each study is read on its own, and all other files together."""
    others = [tables_in(item) for item, study in zip(sources, folders, strict=True) if not study]
    read = iter(read_tables([url for urls in others for url in urls], reading) if others else ())
    found: list[tuple[list[TableCalls], Study | None]]
    found = [([next(read) for _ in urls], None) for urls in others]
    for study in filter(None, folders):
        if (url := study.file("mutations")) is None:
            name = study.meta("mutations").get("data_filename", "data_mutations.txt")
            raise InputError(f"The study {study.url} has no {name}.")
        found.append((read_tables([url], replace(reading, is_study=True)), study))
    profiles = [profile for own, study in found for profile in _of_source(own, study, reading)]
    return profiles, [table for own, _ in found for table in own]


def _of_source(tables: list[TableCalls], study: Study | None, reading: Reading) -> list[Profile]:
    """The columns of a curated matrix are all that was looked for."""
    parts = [(part, table.is_matrix) for table in tables for part in table.parts]
    panel_of = {}
    if study:
        parts.append((Calls.of_samples(study.assayed_samples("mutations") or ()), False))
        panel_of = study.panel_of("mutations", [s for p, _ in parts for s in p.samples.to_pylist()])
    # Rows of fusions or amplifications among the mutations show that those were looked for too.
    kinds = int(reading.kinds & SMALL_VARIANT)
    seen = functools.reduce(np.bitwise_or, (np.bitwise_or.reduce(p.kind) for p, _ in parts), 0)
    kinds |= sum(int(assay) for assay in ASSAYS[1:] if assay & seen) & int(reading.kinds)
    profiles = []
    for part, is_matrix in parts:
        genes = part.genes.to_pylist() if is_matrix and reading.options.curated else None
        profiles.append(Profile("mutations", part, kinds, study, genes, panel_of))
    return profiles


def _assembled(
    profiles: list[Profile],
    has_classes: bool,
    studies: list[Study],
    given: Panels,
    reading: Reading,
    account: Account,
) -> xr.Dataset:
    """The cohort's Dataset. `profiles` is emptied, so that its memory is free for the matrix."""
    patients, rows = _patients(profiles, studies, reading, account)
    profiles.clear()
    profiled = np.zeros(len(patients), np.uint8)
    for profile, row in rows:
        profiled[row[row >= 0]] |= np.uint8(profile.kinds)
    variables: dict[str, Any] = panel_variables(rows, len(patients), given, account)
    gaps = genes_without_value(rows, len(patients))
    parts = [(_of_kept_samples(profile.calls, row), row) for profile, row in rows]
    del rows, profile
    unknown = {gene for sets in gaps.values() for own in set(sets) for gene in own}
    names, gene_at = shared_codes([_altered_genes(c) for c, _ in parts] + [as_arrow([*unknown])])
    require_few_genes(len(names), account.source)
    genes, column_at = sorted_distinct(names.to_numpy(zero_copy_only=False))
    shape, dims = (len(patients), len(genes)), ("patient", "gene")
    text = variant_texts(parts, shape)
    placed = [(c, row, column_at[at]) for (c, row), at in zip(parts, gene_at, strict=False)]
    parts.clear()
    cells = AlteredCells(placed, shape)
    if not (n_pairs := cells.count()):
        raise nothing_kept(account, " or ".join(reading.options.alterations or ["mutation"]))

    account.kept = {"patients": len(patients), "genes": len(genes), **account.kept}
    account.keep("mutated pairs", n_pairs)
    variables = {"mutated": (dims, cells.matrix(as_marks=True))} | variables
    has_others = (profiled > SMALL_VARIANT).any()
    if has_classes or has_others:
        variables["alteration"] = dims, cells.matrix(as_marks=False)
    if text is not None:
        variables["variants"] = xr.Variable("patient", text, fastpath=True)
    if has_others:
        variables["profiled"] = "patient", profiled
        _account_for_kinds(cells, profiled, account)
    if gaps:
        variables["unmeasured"] = dims, unmeasured_cells(gaps, as_index(genes))
    return labelled(variables, patient=patients, gene=genes)


def _patients(
    profiles: list[Profile], studies: list[Study], reading: Reading, account: Account
) -> tuple[Names, Rows]:
    names, sample_at = shared_codes([p.calls.samples for p in profiles])
    samples, is_sequenced = names.to_numpy(zero_copy_only=False), np.zeros(len(names), bool)
    needed = reading.kinds & SMALL_VARIANT or reading.kinds
    for profile, at in zip(profiles, sample_at, strict=True):
        is_sequenced[at] |= bool(profile.kinds & needed)
    owners = dict(pair for profile in profiles for pair in profile.calls.owners())
    wanted = reading.options.obey("sample_type")
    patients, row = sorted_distinct(
        patients_of(samples, is_sequenced, owners, studies, wanted, account)
    )
    if (n_samples := np.count_nonzero(is_sequenced & (row >= 0))) > len(patients):
        account.note(f"{n_samples:,} samples were united into {len(patients):,} patients.")
    return patients, [(p, row[at]) for p, at in zip(profiles, sample_at, strict=True)]


def _of_kept_samples(calls: Calls, row_at: Array) -> Calls:
    """Without the samples' names, and without genes that only samples that are left out have."""
    if not (is_kept := row_at >= 0).all() and not (is_own := is_kept[calls.sample]).all():
        calls = calls.where(is_own)
    return replace(calls, samples=as_arrow([]))


def _altered_genes(calls: Calls) -> Any:
    """The names of the genes, but empty for those that have only silent variants."""
    if calls.kind.all():
        return calls.genes
    is_silent = np.zeros(len(calls.genes), bool)
    is_silent[calls.gene] = True
    is_silent[calls.gene[calls.kind > 0]] = False
    return as_arrow(np.where(is_silent, "", calls.genes))


def _account_for_kinds(cells: AlteredCells, profiled: Any, account: Account) -> None:
    counts = [
        f"{cells.count(kind):,} {what} in the {n_assayed:,} patients assayed"
        for what, kind in _COUNTED.items()
        if (n_assayed := np.count_nonzero(profiled & np.uint8(kind)))
    ]
    if counts:
        account.note(f"Beside mutations: {'; '.join(counts)}.")
