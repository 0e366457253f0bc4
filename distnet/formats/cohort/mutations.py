"""A cohort's alterations: mutations, and the copy number and fusions that go with them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from distnet.data.alterations import Alteration
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.cohort.assays import Profile, other_profiles
from distnet.formats.cohort.assembly import AlteredCells
from distnet.formats.cohort.calls import Calls, shared_codes, with_single_genes
from distnet.formats.cohort.mutation_files import read_tables, tables_in
from distnet.formats.cohort.mutation_tables import Reading
from distnet.formats.cohort.samples import panel_variables, patients_of
from distnet.formats.cohort.selection import selected, with_kinds
from distnet.formats.cohort.study import Study
from distnet.formats.cohort.variants import EVERY_KIND, wanted_kinds
from distnet.formats.datasets import finished, labelled, nothing_kept, require_few_genes, translated
from distnet.formats.labels import as_arrow, sorted_distinct
from distnet.formats.read_options import MutationReadOptions
from distnet.formats.references import resolved
from distnet.formats.source import Source, is_folder, read_options, stored
from distnet.options import documents
from distnet.store import address

_COUNTED = {
    "amplifications": Alteration.AMPLIFICATION,
    "deep deletions": Alteration.DEEP_DELETION,
    "genes in fusions": Alteration.FUSION,
}


@documents(MutationReadOptions)
def read_mutations(
    source: Source, *, genes: Iterable[str] | None = None, **options: Any
) -> xr.Dataset:
    """Read which genes are altered in which patients, as `mutated` (patient, gene), 0 or 1.

    `source` is a MAF, a folder of MAFs, a cBioPortal study folder, a table of patient and gene, a
    matrix, a list of any of those, or a store. `genes` from another input, such as the network,
    show which column or which side of a matrix has the genes.

    Where the files tell kinds apart, `alteration` (patient, gene) holds them as the bits of
    `Alteration`. With copy number or fusions, `profiled` (patient) holds the kinds that were
    assayed. A study also gives `panel`, and `assayed` (panel_name, gene) if it defines its panels.
    """
    settings, source = read_options(options), resolved(source, "mutations")
    if (dataset := stored(source, "mutations")) is not None:
        return selected(translated(with_kinds(dataset, settings), settings), settings)
    sources = list(source) if isinstance(source, list | tuple) else [source]
    folders = [Study.at(item) for item in sources]
    studies = list(filter(None, folders))
    is_whole = bool(studies or settings.copy_number or settings.fusions)
    kinds = wanted_kinds(settings, EVERY_KIND if is_whole else Alteration.SMALL_VARIANT)
    reading = Reading(settings, None if genes is None else set(genes), kinds)

    tables = [t for item, study in zip(sources, folders, strict=True) for t in _tables(item, study)]
    profiles, account, has_classes = _mutations(tables, studies, reading)
    if is_folder(source):
        account.source = address.absolute(source)
    if studies:
        account.format = "cBioPortal study"
    profiles += list(other_profiles(list(profiles), studies, reading, account))
    dataset = _assembled(profiles, has_classes, studies, reading, account)
    return selected(finished(dataset, "mutations", account, settings), settings)


def _tables(source: Source, study: Study | None) -> list[Source]:
    if study is None:
        return tables_in(source)
    if (url := study.file("mutations")) is None:
        name = study.meta("mutations").get("data_filename", "data_mutations.txt")
        raise InputError(f"The study {study.url} has no {name}.")
    return [url]


def _mutations(
    tables: list[Source], studies: list[Study], reading: Reading
) -> tuple[list[Profile], Account, bool]:
    read = read_tables(tables, reading)
    account = Account.of_several([table.account for table in read])
    parts = [part for table in read for part in table.parts]
    parts = [part if part.effect is None else part.where(part.kind > 0) for part in parts]
    parts = with_single_genes(parts, reading.known_genes, account)
    parts += [Calls.of_samples(study.assayed_samples("mutations") or ()) for study in studies]
    if unknown := sum((part.unknown_classes for part in parts), Counter()):
        names = examples(f"{name} ({count:,})" for name, count in unknown.most_common())
        sentence = f"Unknown classes: {names}. --variant-classes lists the classes to keep."
        if unknown.total() > 2 * account.kept.get("rows", 0):
            raise InputError(f"Most rows of {account.source} cannot be classified. {sentence}")
        account.note(sentence)
    # Rows of fusions or amplifications among the mutations show that those were looked for too.
    kinds = reading.kinds & Alteration.SMALL_VARIANT
    for part in parts:
        kinds |= int(np.bitwise_or.reduce(part.kind))
    has_classes = any(table.has_classes for table in read)
    return [Profile(part, kinds) for part in parts], account, has_classes


def _assembled(
    profiles: list[Profile],
    has_classes: bool,
    studies: list[Study],
    reading: Reading,
    account: Account,
) -> xr.Dataset:
    """The cohort's Dataset. `profiles` is emptied, so that its memory is free for the matrix."""
    names, sample_at = shared_codes([profile.calls.samples for profile in profiles])
    samples, assays = names.to_numpy(zero_copy_only=False), np.zeros(len(names), np.uint8)
    for profile, at in zip(profiles, sample_at, strict=True):
        assays[at] |= np.uint8(profile.kinds)
    needed = reading.kinds & Alteration.SMALL_VARIANT or reading.kinds
    is_sequenced = assays & np.uint8(needed) > 0
    owners = patients_of(samples, is_sequenced, studies, reading.options.sample_type, account)
    patients, patient_at = sorted_distinct(owners)

    panel_of: dict[str, str] = {}
    panel_genes: dict[str, list[str]] = {}
    for study in studies:
        own = list(study.by_sample("SAMPLE_ID") if len(studies) > 1 else samples)
        panel_of |= study.panel_of(own)
        panel_genes |= study.panel_genes()
    calls = [
        _of_kept_samples(p.calls, patient_at[at]) for p, at in zip(profiles, sample_at, strict=True)
    ]
    profiles.clear()
    on_panels = [as_arrow(panel_genes[name]) for name in panel_genes.keys() & panel_of.values()]
    names, gene_at = shared_codes([part.genes for part in calls] + on_panels)
    require_few_genes(len(names), account.source)
    genes, column_at = sorted_distinct(names.to_numpy(zero_copy_only=False))
    parts = [
        (c, patient_at[s], column_at[g]) for c, s, g in zip(calls, sample_at, gene_at, strict=False)
    ]
    del calls, sample_at
    cells = AlteredCells(parts, (len(patients), len(genes)))
    if not (n_pairs := cells.count()):
        raise nothing_kept(account, " or ".join(reading.options.alterations or ["mutation"]))

    account.kept = {"patients": len(patients), "genes": len(genes), **account.kept}
    account.keep("mutated pairs", n_pairs)
    is_kept = is_sequenced & (patient_at >= 0)
    if (n_samples := np.count_nonzero(is_kept)) > len(patients):
        account.note(f"{n_samples:,} samples were united into {len(patients):,} patients.")
    variables: dict[str, Any] = {"mutated": (("patient", "gene"), cells.matrix(as_marks=True))}
    has_others = (assays > Alteration.SMALL_VARIANT).any()
    if has_classes or has_others:
        variables["alteration"] = ("patient", "gene"), cells.matrix(as_marks=False)
    if has_others:
        profiled = np.zeros(len(patients), np.uint8)
        np.bitwise_or.at(profiled, patient_at[patient_at >= 0], assays[patient_at >= 0])
        variables["profiled"] = "patient", profiled
        _account_for_kinds(cells, profiled, account)
    if panel_of:
        variables |= panel_variables(
            samples[is_kept], patient_at[is_kept], genes, panel_of, panel_genes
        )
        panels, counts = np.unique(variables["panel"][1], return_counts=True)
        account.note(f"Panels: {examples(map('{} ({:,})'.format, panels, counts))}.")
    return labelled(variables, patient=patients, gene=genes)


def _of_kept_samples(calls: Calls, row_at: Any) -> Calls:
    """Without the samples' names, and without genes that only samples that are left out have."""
    if not (is_kept := row_at >= 0).all() and not (is_own := is_kept[calls.sample]).all():
        calls = calls.where(is_own)
    return replace(calls, samples=as_arrow([]))


def _account_for_kinds(cells: AlteredCells, profiled: Any, account: Account) -> None:
    counts = [
        f"{cells.count(kind):,} {what} in the {n_assayed:,} patients assayed"
        for what, kind in _COUNTED.items()
        if (n_assayed := np.count_nonzero(profiled & np.uint8(kind)))
    ]
    if counts:
        account.note(f"Beside mutations: {'; '.join(counts)}.")
