"""A list with a row for each variant: which rows are somatic calls, and what each of them is."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.account import examples, shown
from distnet.formats.cohort import variants
from distnet.formats.cohort.calls import Calls
from distnet.formats.cohort.mutation_tables import (
    BLANK,
    Reading,
    TableCalls,
    Variants,
    are_human_genes,
    calls_of,
)
from distnet.formats.cohort.variants import Class
from distnet.formats.labels import Coded, as_arrow, match
from distnet.formats.layouts import (
    Layout,
    declared,
    is_word,
    match_layout,
    names_of,
    normalised,
    words,
)
from distnet.formats.tables import MISSING, Piece, Rows, Table
from distnet.formats.words import NO_GENE

# Each block repeats the names of its samples, which outweigh all else in a list of pairs.
BLOCK_BYTES, PAIR_BYTES = 32 * 2**20, 128 * 2**20
MAX_FLAGS = 20  # that the account counts one by one
PLACEHOLDER = r"(?i)^(|-+|\.|#?n/a|<na>|_*(unknown|tumou?r|sample|none)_*)$"  # for a sample's name
_MAY_BE_SAMPLES = (
    r"(?!.*(norm|type|count|site)).*(sample|patient|donor|case|subject|specimen|barcode)"
)
_NO_SAMPLE = as_arrow(["", "__UNKNOWN__", "N/A", "#N/A", "<NA>", ".", "-", "--"])
# A MAF writes 0 for no Entrez gene, and people write what they found instead.
_NO_MUTATED_GENE = rf"{NO_GENE}|^(0|WT|(?i:wild.?type|negative|(no|none|not) .*))$"
_NO_GENE_NUMBER = r"^([01]([.,]0+)?|-\d+|-?\d+[.,]\d*[1-9]\d*)$"  # as Entrez has none
_DENYING_FORMS = {"genotype": r"^[0.][/|][0.](:|$)", "call": variants.ZERO}
_BASES = ("position", "ref", "alt")
_SAID = ("class", "type", "change")
_NO = {"0", "0.0", "0,0", "n", "no", "f", "false", "absent", "negative"}
_YES = {"1", "1.0", "1,0", "y", "yes", "t", "true", "present", "positive", "", "na"}


class NoListError(Exception):
    """What stands where genes would is a matrix's words, so its first row is a header."""


def list_layout(table: Table, reading: Reading) -> Layout | None:
    """A list's layout, by the options, the names of its columns, or their order; else None."""
    sample, gene = table.column_of("patient_column"), table.column_of("gene_column")
    given = {"sample": sample, "gene": gene, "class": table.column_of("class_column")}
    layout, order = match_layout(table, "mutations", **given), list(table.data_columns)
    if layout is None:
        if table.has_header and (len(order) > 2 or table.obey("genes_in")):
            return None
        layout = _by_position(table, given)
    details = match_layout(table, "variant_details", **layout.columns)
    columns = dict(details.columns if details else layout.columns)
    if "sample" not in columns:
        is_one_sample = reading.is_one_of_several or layout.facts.get("of_one_sample")
        if not is_one_sample and "class" not in columns:
            return None
        free = table.others(*columns.values())
        likely = [table.label(c) for c in free if re.match(_MAY_BE_SAMPLES, table.titles[c])]
        if likely or not is_one_sample:
            raise table.refusal(
                f"None of its columns ({table.listed(order)}) has a usual name for patients.",
                *({"patient_column": name} for name in (likely or [*map(table.label, free)])[:2]),
                *[{"drop_columns": tuple(likely)}] * bool(is_one_sample),
            )
    if sample is not None:
        columns = {
            role: c for role, c in columns.items() if role not in ("patient", "other_sample")
        }
    if layout.facts.get("fixed"):
        columns.pop("type", None)
    ensembl = columns.pop("ensembl", None)
    if gene is None and reading.gene_form:  # as the other inputs name their genes
        column = {"entrez": columns.get("entrez"), "ensembl": ensembl}[reading.gene_form]
        columns["gene"] = columns["gene"] if column is None else column
    return replace(layout, columns=columns)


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
    unread = _Unread(table, layout)
    for block in _blocks(table, columns, unread, piece):
        found.parts.append(_calls_in(block, table, layout, reading, found))
    unread.judge(has_classes=found.has_classes and not columns.keys().isdisjoint(_SAID[:2]))
    if samples := _declared_samples(table):
        found.parts.append(Calls.of_samples(samples))
    return replace(found, account=table.finish(layout.name))


class _Unread:
    """The columns that no layout lists. They remove no row, but their words may stop a reading."""

    def __init__(self, table: Table, layout: Layout) -> None:
        columns, self._table = layout.columns, table
        unlisted = [] if layout.facts.get("fixed") else table.others(*columns.values())
        if unlisted:
            table.account.note(f"Columns that were not read: {table.listed(unlisted)}.")
        harmless = words("about_variants") | words("about_patients") - {"status", "n"}
        watched = [column for column in unlisted if table.titles[column] not in harmless]
        extras = table.others(columns.get("sample"), columns["gene"])
        is_sole = len(extras) == 1 and extras[0] in (
            *watched,
            *map(columns.get, ("status", "type")),
        )
        classes = declared()["classes"]
        alarms = {word.lower() for word in (*classes["silent"], *classes["noncoding"])}
        alarms = set() if table.obey("variant_classes") else alarms - {"rna", "exon", "transcript"}
        self._alarms = as_arrow([*alarms, *["germline", "reject"] * ("status" not in columns)])
        self._seen: dict[int, set[str]] = {} if table.is_frame else {c: set() for c in watched}
        self._sole = extras[0] if is_sole and not table.is_frame else None
        self._says_no, self._wants_classes = False, bool(alarms) and "class" not in columns

    def see(self, rows: Rows) -> None:
        for column, seen in self._seen.items():
            cells = pc.ascii_lower(rows.text(column, optional=True))
            seen.update(pc.unique(cells.filter(pc.is_in(cells, self._alarms))).to_pylist())
            if self._wants_classes and not seen:
                changes = Coded.of([rows.text(column, True).filter(pc.starts_with(cells, "p."))])
                is_silent = variants.classes_of(changes) == Class.SILENT.value
                seen.update(changes.take(is_silent).cells[:1].to_pylist())
        if self._sole is not None:
            cells = set(pc.ascii_lower(pc.unique(rows.text(self._sole, optional=True))).to_pylist())
            self._says_no |= not cells.isdisjoint(_NO)
            self._sole = self._sole if cells <= _NO | _YES else None

    def judge(self, has_classes: bool) -> None:
        table = self._table
        for column, seen in self._seen.items():
            name, statuses = table.label(column), seen & {"germline", "reject"}
            remedy = {"class_column": name}
            if statuses:
                (cells,) = table.whole([column], needed=-1)
                kept = Counter(cells[~is_word(cells, "not_somatic")]).most_common(5)
                remedy = {"keep_rows": ",".join(f"{name}={cell}" for cell, _ in kept)}
            if statuses or (seen and not has_classes):
                cause = f"The column {shown(name)} holds '{min(statuses or seen)}'"
                remedies = [remedy] * all(remedy.values()) + [{"drop_columns": name}]
                raise table.refusal(f"{cause}, so some rows may be no mutations.", *remedies)
        if self._sole is not None and self._says_no:
            name = table.label(self._sole)
            raise table.refusal(
                f"The column {shown(name)} holds yes and no, and may say which rows are mutations.",
                {"class_column": name},
                {"drop_columns": name},
            )


def _by_position(table: Table, given: dict[str, int | None]) -> Layout:
    """Patient, gene and class, in this order, where neither an option nor a name says otherwise."""
    names = {
        "sample": [*declared()["words"]["sample_columns"], *declared()["words"]["case_columns"]],
        "gene": declared()["words"]["gene_columns"],
        "class": [],
    }
    named = {role: table.find(*names[role]) if c is None else c for role, c in given.items()}
    free = iter(table.others(*named.values()))
    placed = {role: next(free, None) if c is None else c for role, c in named.items()}
    if given["class"] is None:  # a third column may hold classes, or anything else
        placed["type"] = placed.pop("class")
    columns = {role: column for role, column in placed.items() if column is not None}
    if not {"sample", "gene"} <= set(columns):
        raise table.refusal("It has one column, where mutations need a patient and a gene.")
    placed_only = "" if named["gene"] is not None else "both" if named["sample"] is None else "gene"
    return Layout("patient-gene list", columns, {"by_position": placed_only})


def _are_reversed(
    samples: Coded, genes: Coded, table: Table, layout: Layout, reading: Reading
) -> bool:
    """Where only their order tells patients from genes, known genes may reverse it."""
    if 2 * match(genes.words, _NO_GENE_NUMBER).sum() > len(genes.words):
        raise table.refusal(
            f"It has numbers ({examples(genes.words.to_pylist(), 3)}) where a list has genes. "
            "A matrix needs a header with the names of its columns.",
            *[{"genes_in": "columns"}] * table.has_header,
        )
    if not table.has_header and len(table.columns) > 2:
        is_mark = (variants.classes_of(genes) != Class.UNKNOWN.value) | genes.matches(MISSING)
        if 2 * np.count_nonzero(is_mark) > len(is_mark):
            raise NoListError
    known = as_arrow([gene for gene in reading.known_genes or () if not gene.isdecimal()])
    common = as_arrow(declared()["words"]["matrix_common_genes"])
    (n_known, n_common), second = (
        [pc.is_in(side.words, listed).true_count for listed in (known, common)]
        for side in (samples, genes)
    )
    if layout.facts["by_position"] == "gene" or (
        2 * n_known <= len(samples.words) and n_common < 2
    ):
        return False
    if any(second):
        raise table.refusal(
            f"It has genes ({examples(samples.words[:4].to_pylist(), 3)}) where patients belong.",
            {"patient_column": table.label(layout.columns["sample"])},
        )
    table.account.note("Its first column holds the genes and its second the patients.")
    return True


def _blocks(
    table: Table, columns: dict[str, int], unread: _Unread, piece: Piece | None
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
    if layout.facts.get("by_position") and _are_reversed(samples, genes, table, layout, reading):
        samples, genes = genes, samples
    cells = {role: coded(role) for role in _SAID if role in layout.columns}
    _require_fitting(block, samples, genes, table, layout)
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
        pairs = pd.unique(genes.codes.astype(np.int64) << 32 | numbers.codes)
        sides = genes.words.take(pairs >> 32), numbers.words.take(pairs & 2**32 - 1)
        found.entrez.update(zip(*(side.to_pylist() for side in sides), strict=True))
    places = block.select([r for r in ("codon", "bases") if r in block.column_names])
    rows = Variants(samples, genes, cells, patients, places)
    return calls_of(rows, table.account.kept_despite(reasons), table, reading, found)


def _require_fitting(
    block: pa.Table, samples: Coded, genes: Coded, table: Table, layout: Layout
) -> None:
    """Stop where the cells belie a name as vague as `ID` or `value`, or the lack of one."""
    if "call" in layout.columns:
        values = pc.unique(block["call"])
        if len(odd := values.filter(match(values, r"^(-\d|[1-9]\d*[.,]0*[1-9])"))):
            name = table.label(layout.columns["call"])
            cause = f"The column {shown(name)} holds {shown(odd[0])}, as copy number might."
            raise table.refusal(cause, {"drop_columns": name})
    if "type" in layout.columns and not table.has_header:
        third = pc.unique(block["type"])
        names = third.filter(~match(third, rf"{MISSING}|^[\d.,]+$"))
        if pc.is_in(names, genes.words).true_count or 2 * are_human_genes(names).sum() > len(names):
            raise table.refusal(
                "It has several genes in a row. Give each mutation a row of its own."
            )
    column = layout.columns.get("sample")
    if (
        column is not None
        and table.titles[column] == "id"
        and table.column_of("patient_column") is None
    ):
        pairs = pd.unique(samples.codes.astype(np.int64) << 32 | genes.codes)
        if len(pairs) == len(samples.words) and len(table.data_columns) > 2:
            cause = "Each ID has one gene, so it may stand for a variant rather than a patient."
            raise table.refusal(cause, {"patient_column": table.label(column)})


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
        codes, pairs = pd.factorize(samples.codes.astype(np.int64) << 32 | patients.codes)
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
