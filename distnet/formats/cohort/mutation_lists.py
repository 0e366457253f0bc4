"""A list with a row for each variant: whose each row is, and which rows are somatic calls."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.account import shown
from distnet.formats.cohort.calls import Calls, holds
from distnet.formats.cohort.mutation_roles import (
    require_harmless,
    require_order,
    require_patients,
    watched_columns,
)
from distnet.formats.cohort.mutation_tables import Reading, TableCalls, Variants, calls_of, coded
from distnet.formats.cohort.variants import ZERO
from distnet.formats.labels import Coded, as_arrow, match
from distnet.formats.layouts import Layout, declared, names_of, normalised, words
from distnet.formats.tables import Piece, Table
from distnet.formats.words import NO_MUTATED_GENE

# Each block repeats the names of its samples, which outweigh all else in a list of pairs.
BLOCK_BYTES, PAIR_BYTES = 32 * 2**20, 128 * 2**20
MAX_FLAGS = 20  # that the account counts one by one
FILTERED = "rows with FILTER "
PLACEHOLDER = r"(?i)^(|-+|\.|#?n/a|<na>|_*(unknown|tumou?r|sample|none)_*)$"  # for a sample's name
_NO_SAMPLE = as_arrow(["", "__UNKNOWN__", "N/A", "#N/A", "<NA>", ".", "-", "--"])
_DENYING_FORMS = {"genotype": r"^[0.][/|][0.](:|$)", "call": ZERO}


def read_list(table: Table, layout: Layout, reading: Reading, piece: Piece | None) -> TableCalls:
    """Read a list, or a piece of one. A sample was sequenced even if none of its rows is kept."""
    found, in_order = TableCalls([], table.account), defaultdict[str, list[pa.Array]](list)
    for block in _blocks(table, layout, piece):
        rows = _variants(_unpacked(block))
        is_called = table.account.kept_despite(_reasons_against(rows, table, layout, reading))
        found.parts.append(calls_of(rows, is_called, table, reading, found))
        for role in layout.by_position:
            known = {"sample": rows.samples, "gene": rows.genes}.get(role)
            in_order[role].append((known or coded(block, role)).words)
        if "entrez" in layout.columns:
            symbols, numbers, _ = _pairs(rows.genes, coded(rows.cells, "entrez"))
            found.entrez.update(zip(symbols.to_pylist(), numbers.to_pylist(), strict=True))
    require_order({r: Coded.of(own).words for r, own in in_order.items()}, table, layout, reading)
    require_patients(found.parts, table, layout)
    # cBioPortal lists the sequenced samples in a line above the header.
    comments = "\n".join(table.lines.comments.values())
    if line := re.search(r'(?im)^"?#\s*sequenced_samples\s*:(.*)', comments):
        found.parts.append(Calls.of_samples(re.findall(r'[^\s,;"]+', line[1])))
    return replace(found, account=table.finish(layout.name))


def _blocks(table: Table, layout: Layout, piece: Piece | None) -> Iterator[pa.Table]:
    """The column of each role, millions of rows at a time."""
    columns = {role: column for role, column in layout.columns.items() if role != "ensembl"}
    # A row of a bare list may end before its gene, for a patient without a mutation.
    needed = {"sample", "class", "gene"} if table.has_header and "class" in columns else {"sample"}
    watched, held, size = watched_columns(table, layout), [], 0
    for rows in table.rows(piece):
        require_harmless(rows, watched, table, layout)
        held.append(pa.table({r: rows.text(c, r not in needed) for r, c in columns.items()}))
        if (size := size + held[-1].nbytes) >= (PAIR_BYTES if len(columns) == 2 else BLOCK_BYTES):
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)


def _unpacked(block: pa.Table) -> pa.Table:
    """A row for each gene where, as from SnpSift, a row lists as many classes as genes."""
    if "class" not in block.column_names or not any(holds(c, b",") for c in block["gene"].chunks):
        return block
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


def _variants(block: pa.Table) -> Variants:
    """Each row with its sample, which may be empty; and its patient, if the file has both."""
    roles, patients = block.column_names, None
    samples = Coded(as_arrow([""]), np.zeros(len(block), np.int32))
    for role in filter(roles.__contains__, ("sample", "other_sample", "patient")):
        if role == "sample":
            samples = coded(block, role)
        elif (is_open := samples.matches(PLACEHOLDER)).any():
            samples = Coded.of(pc.if_else(is_open, block[role], samples.cells).chunks)
    if "patient" in roles:  # A sample for each patient, in case that every patient has an R1.
        names, owners, codes = _pairs(samples, coded(block, "patient"))
        samples = Coded(names, codes)
        patients = Coded(pc.if_else(match(owners, f"{PLACEHOLDER}|^NA$"), "", owners), codes)
    is_unnamed = pc.is_in(samples.words, _NO_SAMPLE)
    if len(samples.words) > 1 and is_unnamed.true_count:  # the only one gets its file's name
        samples = replace(samples, words=pc.if_else(is_unnamed, "", samples.words))
    return Variants(samples, coded(block, "gene"), block, patients)


def _pairs(first: Coded, second: Coded) -> tuple[pa.Array, pa.Array, Array]:
    """The distinct pairs of two columns' cells, and each row's place among them."""
    codes, pairs = pd.factorize(first.codes.astype(np.int64) << 32 | second.codes)
    return first.words.take(pairs >> 32), second.words.take(pairs & 2**32 - 1), codes


def _reasons_against(
    rows: Variants, table: Table, layout: Layout, reading: Reading
) -> dict[str, Array]:
    """The rows that are no calls, by the reason why."""
    block, roles = rows.cells, rows.cells.column_names
    reasons = {
        "rows without a patient": rows.samples.matches("^$") & (len(rows.samples.words) > 1),
        "rows without a gene": rows.genes.matches(NO_MUTATED_GENE),
        "rows that are not somatic calls": _denied(block),
    }
    if repeats := layout.facts.get("repeats"):
        reasons["rows for further transcripts"] = rows.genes.matches(repeats)
    if "call" in roles and coded(block, "call").matches(r"^(-\d|[1-9]\d*[.,]0*[1-9])").any():
        name = table.label(layout.columns["call"])
        cause = f"The column {shown(name)} has values like those of copy number."
        raise table.refusal(cause, {"drop_columns": name})
    for role in [role for role in ("alt_reads", "fraction") if role in roles][:1]:
        is_zero = coded(block, role).matches(ZERO)
        # Some files write 0 for every missing count, so the site must have been covered.
        if covers := [block[r].filter(is_zero) for r in ("ref_reads", "depth") if r in roles]:
            is_zero[is_zero] = np.any([match(own.combine_chunks(), "^[1-9]") for own in covers], 0)
        reasons["rows without an alternate read"] = is_zero
    if "filter" in roles:
        is_curated = reading.is_study or layout.facts.get("curated")
        reasons |= flagged(coded(block, "filter"), table, bool(is_curated))
    return reasons


def _denied(block: pa.Table) -> Array:
    """The rows of which a listed column says that they are no somatic calls."""
    is_denied = np.zeros(len(block), bool)
    for role, denials in names_of(declared()["denials"]).items():
        if role in block.column_names:
            cells, listed = coded(block, role), set(map(normalised, denials))
            is_denied |= cells.map(lambda cell: normalised(cell) in listed, bool)  # noqa: B023
            if role in _DENYING_FORMS:
                is_denied |= cells.matches(_DENYING_FORMS[role])
    return is_denied


def flagged(flags: Coded, table: Table, is_curated: bool) -> dict[str, Array]:
    """The rows that FILTER rejects, under the first of the words that do so."""
    given = table.obey("filter") or (["all"] if is_curated else words("passing_filters"))
    if "all" in (allowed := set(map(normalised, given))):
        return {}
    passing = allowed | ({"", "na"} if "pass" in allowed else set())
    cells = (re.split(r"\s*[;,|]\s*", cell) for cell in flags.words.to_pylist())
    failing = ([word or "." for word in own if normalised(word) not in passing] for own in cells)
    first = np.array([min(own, default="") for own in failing], object)
    named = sorted(set(first) - {""})[:MAX_FLAGS]
    reasons = {FILTERED + shown(word): (first == word)[flags.codes] for word in named}
    return reasons | {"rows with another FILTER": (first != "")[flags.codes]}
