"""A list with a row for each variant: which rows are somatic calls, and what each of them is."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.account import shown
from distnet.formats.cohort import variants
from distnet.formats.cohort.calls import Calls
from distnet.formats.cohort.mutation_roles import PLACEHOLDER, Unread, are_reversed, require_fitting
from distnet.formats.cohort.mutation_tables import (
    BLANK,
    Reading,
    TableCalls,
    Variants,
    calls_of,
    paired,
)
from distnet.formats.labels import Coded, as_arrow, match
from distnet.formats.layouts import (
    Layout,
    declared,
    names_of,
    normalised,
    words,
)
from distnet.formats.tables import Piece, Rows, Table
from distnet.formats.words import NO_GENE

# Each block repeats the names of its samples, which outweigh all else in a list of pairs.
BLOCK_BYTES, PAIR_BYTES = 32 * 2**20, 128 * 2**20
MAX_FLAGS = 20  # that the account counts one by one
_NO_SAMPLE = as_arrow(["", "__UNKNOWN__", "N/A", "#N/A", "<NA>", ".", "-", "--"])
# A MAF writes 0 for no Entrez gene, and people write what they found instead.
_NO_MUTATED_GENE = rf"{NO_GENE}|^(0|WT|(?i:wild.?type|negative|(no|none|not) .*))$"
_DENYING_FORMS = {"genotype": r"^[0.][/|][0.](:|$)", "call": variants.ZERO}
_BASES = ("position", "ref", "alt")
_SAID = ("class", "type", "change")


def read_list(table: Table, layout: Layout, reading: Reading, piece: Piece | None) -> TableCalls:
    """Read a list, or a piece of one. A sample was sequenced even if none of its rows is kept."""
    columns, found = layout.columns, TableCalls([], table.account)
    if table.obey("filter") and "filter" not in columns:
        raise table.refusal("It has no column FILTER, which --filter needs.")
    if table.obey("variant_classes") not in (None, ("all",)) and columns.keys().isdisjoint(_SAID):
        raise table.refusal(
            "It has no column of classes, which --variant-classes needs.",
            *({"class_column": table.label(c)} for c in table.others(*columns.values())[:2]),
        )
    unread = Unread(table, layout)
    for block in _blocks(table, columns, unread, piece):
        found.parts.append(_calls_in(block, table, layout, reading, found))
    unread.judge(has_classes=found.has_classes and not columns.keys().isdisjoint(_SAID[:2]))
    if samples := _declared_samples(table):
        found.parts.append(Calls.of_samples(samples))
    return replace(found, account=table.finish(layout.name))


def _blocks(
    table: Table, columns: dict[str, int], unread: Unread, piece: Piece | None
) -> Iterator[pa.Table]:
    """The column of each role, millions of rows at a time."""
    # A row of a bare list may end before its gene, for a patient without a mutation.
    needed = {"sample", "class", "gene"} if table.has_header and "class" in columns else {"sample"}
    texts = {role: column for role, column in columns.items() if role not in _BASES}
    held, size = [], 0
    for rows in table.rows(piece):
        unread.see(rows)
        cells = {role: rows.text(c, optional=role not in needed) for role, c in texts.items()}
        if "position" in columns and "alt" in columns:
            cells["bases"] = _bases(rows, columns, cells.get("change"))
        held.append(pa.table(cells))
        if (size := size + held[-1].nbytes) >= (PAIR_BYTES if len(cells) == 2 else BLOCK_BYTES):
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)


def _bases(rows: Rows, columns: dict[str, int], changes: pa.Array | None) -> pa.Array:
    """Such as 7578406C>T, in the rows whose change in the protein is too short to name them."""
    blank = pa.repeat("", len(rows))
    is_open = pc.binary_length(blank if changes is None else changes).to_numpy() <= len("NULL")
    own = rows.where(is_open)
    position, ref, alt = (own.text(columns[r], True) if r in columns else "" for r in _BASES)
    names = pc.binary_join_element_wise(position, ref, ">", alt, "")
    return pc.replace_with_mask(blank, is_open, pc.if_else(match(position, r"^\d"), names, ""))


def _calls_in(
    block: pa.Table, table: Table, layout: Layout, reading: Reading, found: TableCalls
) -> Calls:
    def coded(role: str) -> Coded:
        return Coded.of(block[role].chunks)

    genes = coded("gene")
    if "class" in layout.columns and match(genes.words, ",").any():
        block = _unpacked(block)
        genes = coded("gene")
    samples, patients = _samples(block)
    if layout.facts.get("by_position") and are_reversed(samples, genes, table, layout, reading):
        samples, genes = genes, samples
    cells = {role: coded(role) for role in _SAID if role in layout.columns}
    require_fitting(block, samples, genes, table, layout)
    reasons = {"rows without a patient": samples.matches("^$") & (len(samples.words) > 1)}
    reasons["rows without a gene"] = genes.matches(_NO_MUTATED_GENE)
    if repeats := layout.facts.get("repeats"):
        reasons["rows for further transcripts"] = genes.matches(repeats)
    reasons |= _not_called(block, cells) | _without_reads(block)
    if "filter" in layout.columns:
        is_curated = reading.is_study or layout.facts.get("curated", False)
        reasons |= _flagged(coded("filter"), table.obey("filter"), is_curated, found)
    if blank := layout.facts.get("blank"):
        is_blank = match(classes := cells["class"].words, BLANK)
        cells["class"] = replace(cells["class"], words=pc.if_else(is_blank, blank, classes))
    if "region" in layout.columns:  # which has ANNOVAR's splice sites
        both = pc.binary_join_element_wise(cells["class"].cells, block["region"], ",")
        cells["class"] = Coded.of(both.chunks)
    if layout.columns.get("entrez", layout.columns["gene"]) != layout.columns["gene"]:
        numbers = coded("entrez")
        pairs = pd.unique(paired(genes, numbers))
        sides = genes.words.take(pairs >> 32), numbers.words.take(pairs & 2**32 - 1)
        found.entrez.update(zip(*(side.to_pylist() for side in sides), strict=True))
    places = block.select([r for r in ("codon", "bases") if r in block.column_names])
    rows = Variants(samples, genes, cells, patients, places)
    return calls_of(rows, table.account.kept_despite(reasons), table, reading, found)


def _unpacked(block: pa.Table) -> pa.Table:
    """A row for each gene where, as from SnpSift, a row lists as many classes as genes."""
    roles = [role for role in ("gene", "class", "change") if role in block.column_names]
    lists = {role: pc.split_pattern(block[role], ",").combine_chunks() for role in roles}
    counts = {role: pc.list_value_length(own).to_numpy() for role, own in lists.items()}
    is_packed = (counts["gene"] == counts["class"]) & (counts["gene"] > 1)
    rows = np.repeat(np.flatnonzero(is_packed), counts["gene"][is_packed])
    single = block.take(rows)
    for role, own in lists.items():
        fits = is_packed & (counts[role] == counts["gene"])
        parts = pc.utf8_trim_whitespace(own.filter(fits).flatten())
        cells = pc.replace_with_mask(pa.repeat("", len(rows)), pa.array(fits[rows]), parts)
        single = single.set_column(single.column_names.index(role), role, cells)
    return pa.concat_tables([block.filter(~is_packed), single])


def _samples(block: pa.Table) -> tuple[Coded, Coded | None]:
    """Each row's sample, or nothing if it has none; and its patient, where the file has both."""
    if "sample" not in block.column_names:
        return Coded(as_arrow([""]), np.zeros(len(block), np.int32)), None
    samples, patients = Coded.of(block["sample"].chunks), None
    for role in ("other_sample", "patient"):
        if role in block.column_names and (is_open := samples.matches(PLACEHOLDER)).any():
            samples = Coded.of(pc.if_else(is_open, block[role], samples.cells).chunks)
    if "patient" in block.column_names:
        patients = Coded.of(block["patient"].chunks)
        is_missing = match(patients.words, f"{PLACEHOLDER}|^NA$")
        patients = replace(patients, words=pc.if_else(is_missing, "", patients.words))
        # A sample for each patient, in case that every patient has an R1.
        codes, pairs = pd.factorize(paired(samples, patients))
        samples = Coded(samples.words.take(pairs >> 32), codes)
    is_unnamed = pc.is_in(samples.words, _NO_SAMPLE)
    if len(samples.words) > 1 and pc.any(is_unnamed).as_py():  # the only one has its file's name
        samples = replace(samples, words=pc.if_else(is_unnamed, "", samples.words))
    return samples, patients


def _not_called(block: pa.Table, said: dict[str, Coded]) -> dict[str, Array]:
    """The rows that a listed column denies."""
    germline = others = np.zeros(len(block), bool)
    for role, denials in names_of(declared()["denials"]).items():
        if role in block.column_names:
            cells = said.get(role) or Coded.of(block[role].chunks)
            listed = set(map(normalised, denials))
            says_no = cells.map(lambda cell: normalised(cell) in listed, bool)  # noqa: B023
            if role in _DENYING_FORMS:
                says_no |= cells.matches(_DENYING_FORMS[role])
            others = others | says_no
            germline = germline | (says_no & (cells.matches("(?i)germline") | (role == "germline")))
    return {"germline rows": germline, "rows that are not somatic calls": others}


def _without_reads(block: pa.Table) -> dict[str, Array]:
    """Sites that were covered and show no variant. Some files write 0 for every missing count."""
    evidence = [role for role in ("alt_reads", "fraction") if role in block.column_names]
    if not evidence:
        return {}
    is_zero = Coded.of(block[evidence[0]].chunks).matches(variants.ZERO)
    if covers := [role for role in ("ref_reads", "depth") if role in block.column_names]:
        counts = (block[role].filter(is_zero).combine_chunks() for role in covers)
        is_zero[is_zero] = np.logical_or.reduce([match(own, "^[1-9]") for own in counts])
    return {"rows without an alternate read": is_zero}


def _flagged(
    flags: Coded, allowed: tuple[str, ...] | None, is_curated: bool, found: TableCalls
) -> dict[str, Array]:
    """The rows that FILTER rejects, under the first of the words that do so."""
    passing = set(map(normalised, allowed)) if allowed else words("passing_filters")
    if "all" in passing or (is_curated and not allowed):
        return {}
    failing = [
        sorted(word.strip() for word in re.split("[;,|]", cell) if _plain_flag(word) not in passing)
        for cell in flags.words.to_pylist()
    ]
    found.flags.update(*failing)
    first = np.array([own[0] if own else "" for own in failing], object)
    named = sorted(set(first) - {""})[:MAX_FLAGS]
    reasons = {f"rows with FILTER {shown(word)}": (first == word)[flags.codes] for word in named}
    return reasons | {"rows with another FILTER": (first != "")[flags.codes]}


def _plain_flag(word: str) -> str:
    return "pass" if normalised(word) in ("", "na") else normalised(word)


def _declared_samples(table: Table) -> list[str]:
    """cBioPortal lists the sequenced samples in a line above the header."""
    lines = "\n".join(table.lines.comments.values())
    found = re.search(r'(?im)^"?#\s*sequenced_samples\s*:(.*)', lines)
    return re.findall(r'[^\s,;"]+', found[1]) if found else []
