"""The profiles of a cohort: which samples were assayed for which kinds, and on which panels."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.cohort.calls import Calls
from distnet.formats.cohort.mutation_tables import Reading
from distnet.formats.cohort.panels import Panels, named_by_patient, sample_panels
from distnet.formats.cohort.structural import read_copy_number, read_fusions
from distnet.formats.cohort.study import Study
from distnet.formats.labels import Coded, Names, as_arrow, as_names, match, patient_of
from distnet.formats.overlap import require_overlap
from distnet.omics.alterations import ASSAYS, Alteration
from distnet.omics.coverage import WHOLE_EXOME

_OTHER_ASSAYS = {
    "copy number": (Alteration.COPY_NUMBER, read_copy_number),
    "fusions": (Alteration.FUSION, read_fusions),
}
_PANEL_OF = {"mutations": "panel", "copy number": "copy_number_panel", "fusions": "fusion_panel"}
_TABLE_OF = {"mutations": "mutation_table", "copy number": "copy_number_table"}


@dataclass(frozen=True)
class Profile:
    """Calls, and the kinds for which their samples were assayed."""

    what: str  # mutations, copy number or fusions
    calls: Calls
    kinds: int
    study: Study | None = None
    genes: Collection[str] | None = None  # if its table has no others
    panel_of: dict[str, str] = field(default_factory=dict)

    @property
    def table_name(self) -> str:
        """The same for the same genes, so that cohorts that were read apart can be joined."""
        text = "\n".join(sorted(set(self.genes or ())))
        return f"table {hashlib.sha256(text.encode()).hexdigest()[:12]}" if text else ""


Rows = list[tuple[Profile, Array]]  # with the patient of each of its samples, or -1


def other_profiles(
    mutations: list[Profile], studies: list[Study], reading: Reading, account: Account
) -> Iterator[Profile]:
    """Those of the files that the options name, or else of the studies."""
    for what, (kinds, _) in _OTHER_ASSAYS.items():
        if given := reading.options.obey(what.replace(" ", "_")):
            if not kinds & reading.kinds:
                raise InputError(f"{given} would not be read. Add its kinds to --alterations.")
            yield from _profiles(what, given, None, mutations, reading, account)
        for study in studies if kinds & reading.kinds and not given else ():
            account.notes += study.unread(what)
            if url := study.file(what):
                own = [profile for profile in mutations if profile.study is study]
                try:
                    yield from _profiles(what, url, study, own, reading, account)
                except InputError as error:
                    raise InputError(f"{error} --alterations mutations does without it.") from None


def panel_variables(rows: Rows, n_patients: int, given: Panels, account: Account) -> dict[str, Any]:
    """The variables that name each patient's panels and tables, where they say anything."""
    if given.of_sample:
        samples = as_names(name for p, _ in rows for name in p.calls.samples.to_pylist())
        ours = {*samples, *patient_of(samples)}
        require_overlap(
            given.of_sample, "the samples of --panel", ours, "the cohort", share=0, what="patients"
        )
    found: dict[str, Names] = {}
    has_panels = given.of_sample or any(profile.panel_of for profile, _ in rows)
    for what, key in _PANEL_OF.items():
        if not (own := [(p, row) for p, row in rows if p.what == what]):
            continue
        patient = np.concatenate([row for _, row in own])
        if any(profile.genes for profile, _ in own):
            tables = [np.full(len(row), profile.table_name, object) for profile, row in own]
            found[_TABLE_OF[what]] = named_by_patient(n_patients, patient, np.concatenate(tables))
        if has_panels:
            names = [_panels_of_samples(profile, given) for profile, _ in own]
            named = named_by_patient(n_patients, patient, np.concatenate(names))
            found[key] = np.where(named == "", found.get("panel", WHOLE_EXOME), named)
    is_exome = all((found[key] == WHOLE_EXOME).all() for key in _PANEL_OF.values() if key in found)
    for key in reversed(_PANEL_OF.values()):
        if key in found and (is_exome or (key != "panel" and (found[key] == found["panel"]).all())):
            del found[key]
    if "panel" in found:
        panels, counts = np.unique(found["panel"], return_counts=True)
        account.note(f"Panels: {examples(map('{} ({:,})'.format, panels, counts))}.")
    return {key: ("patient", names) for key, names in found.items()}


def _panels_of_samples(profile: Profile, given: Panels) -> Names:
    """Fusions without a panel of their own were found by the sequencing."""
    panel_of = profile.panel_of | (given.of_sample if profile.what == "mutations" else {})
    names = sample_panels(as_names(profile.calls.samples.to_pylist()), panel_of)
    return names if panel_of or profile.what != "fusions" else np.full(len(names), "", object)


def genes_without_value(rows: Rows, n_patients: int) -> dict[int, Names]:
    """For each assay, each patient's genes that have no value in any of its samples."""
    found = {}
    for assay in ASSAYS.tolist():
        own = [(p.calls.unmeasured, row) for p, row in rows if p.kinds & assay]
        if all(sets is None for sets, _ in own):
            continue
        gaps: dict[int, frozenset[str]] = {}
        for sets, row in own:
            for at, patient in enumerate(row.tolist()):
                genes = frozenset() if sets is None else sets[at]
                gaps[patient] = gaps[patient] & genes if patient in gaps else genes
        sets = np.fromiter((gaps.get(row, frozenset()) for row in range(n_patients)), object)
        if any(sets):
            found[assay] = sets
    return found


def _profiles(
    what: str,
    url: str,
    study: Study | None,
    mutations: list[Profile],
    reading: Reading,
    account: Account,
) -> Iterator[Profile]:
    kinds, read = _OTHER_ASSAYS[what]
    sequenced = _distinct([profile.calls.samples for profile in mutations])
    owners = _distinct([p.calls.patients for p in mutations if p.calls.patients is not None])
    patients = {*patient_of(sequenced), *owners} - {""}
    genes = _distinct([profile.calls.genes for profile in mutations])
    assay = read(url, replace(reading, known_genes=set(genes)), patients)
    account.add(replace(assay.account, kept={}))
    calls = assay.calls.where(assay.calls.kind & np.uint8(reading.kinds) > 0)
    _require_like_genes(_distinct([calls.genes]), genes, url, reading)
    if not study and len(calls.samples):
        ours = patient_of(_distinct([calls.samples]))
        require_overlap(
            ours, f"the samples of {url}", patients, "the mutations", share=0, what="patients"
        )
    listed = study.assayed_samples(what) if study else None
    if listed is not None:
        is_listed = pc.is_in(calls.samples, as_arrow([*listed, ""]))
        calls = replace(calls, samples=pc.if_else(is_listed, calls.samples, ""))
        account.leave_out(f"samples of {what} outside their case list", is_listed.false_count)
    parts = [calls]
    if assay.lists_only_events:
        named = set(calls.samples.to_pylist())
        parts.append(Calls.of_samples(s for s in listed or sequenced if s not in named))
    for part in parts:
        panel_of = study.panel_of(what, part.samples.to_pylist()) if study else {}
        yield Profile(what, part, kinds & reading.kinds, study, assay.genes, panel_of)


def _distinct(names: list[object]) -> Names:
    return as_names(Coded.of(names).words.to_pylist())


def _require_like_genes(ours: Names, theirs: Names, url: str, reading: Reading) -> None:
    are_codes = {
        match(own, r"^(ENSG)?\d+(::|$)").mean() > 0.5 for own in (ours, theirs) if len(own)
    }
    if len(are_codes) > 1 and reading.options.gene_table is None:
        raise InputError(
            f"{url} names its genes ({examples(ours, 3)}) in another way than the mutations do "
            f"({examples(theirs, 3)}). --gene-table translates them."
        )
