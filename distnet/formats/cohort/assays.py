"""The profiles of a cohort: which samples were assayed for which kinds, and on which panels."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from distnet.data.alterations import Alteration
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.cohort.calls import Calls, shared_codes
from distnet.formats.cohort.mutation_tables import Reading
from distnet.formats.cohort.structural import read_copy_number, read_fusions
from distnet.formats.cohort.study import Study
from distnet.formats.labels import Names, as_arrow, as_names, match, patient_of
from distnet.formats.overlap import require_overlap

_OTHER_ASSAYS = {
    "copy number": (Alteration.COPY_NUMBER, read_copy_number),
    "fusions": (Alteration.FUSION, read_fusions),
}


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
    assay = read(url, reading, patients)
    account.add(replace(assay.account, kept={}))
    calls = assay.calls.where(assay.calls.kind & np.uint8(reading.kinds) > 0)
    _require_like_genes(calls, mutations, url, reading)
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
    return as_names(shared_codes([as_arrow([]), *names])[0].to_pylist())


def _require_like_genes(calls: Calls, mutations: list[Profile], url: str, reading: Reading) -> None:
    ours, theirs = _distinct([calls.genes]), _distinct([p.calls.genes for p in mutations])
    are_codes = {
        match(own, r"^(ENSG)?\d+(::|$)").mean() > 0.5 for own in (ours, theirs) if len(own)
    }
    if len(are_codes) > 1 and reading.options.gene_table is None:
        raise InputError(
            f"{url} names its genes ({examples(ours, 3)}) in another way than the mutations do "
            f"({examples(theirs, 3)}). --gene-table translates them."
        )
