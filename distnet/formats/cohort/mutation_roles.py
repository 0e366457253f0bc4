"""The role of each column in a list of variants, and the cells that cast doubt on it."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.formats.account import examples, shown
from distnet.formats.cohort import variants
from distnet.formats.cohort.mutation_tables import (
    Reading,
    are_human_genes,
    paired,
)
from distnet.formats.cohort.variants import Class
from distnet.formats.labels import Coded, as_arrow, match
from distnet.formats.layouts import (
    Layout,
    declared,
    is_word,
    match_layout,
    words,
)
from distnet.formats.tables import MISSING, Rows, Table

PLACEHOLDER = r"(?i)^(|-+|\.|#?n/a|<na>|_*(unknown|tumou?r|sample|none)_*)$"  # for a sample's name
_MAY_BE_SAMPLES = (
    r"(?!.*(norm|type|count|site)).*(sample|patient|donor|case|subject|specimen|barcode)"
)
_NO_GENE_NUMBER = r"^([01]([.,]0+)?|-\d+|-?\d+[.,]\d*[1-9]\d*)$"  # as Entrez has none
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


def are_reversed(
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


def require_fitting(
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
        pairs = pd.unique(paired(samples, genes)[~samples.matches(PLACEHOLDER)])
        if 0 < len(pairs) == len(pd.unique(pairs >> 32)) and len(table.data_columns) > 2:
            cause = "Each ID has one gene, so it may stand for a variant rather than a patient."
            raise table.refusal(cause, {"patient_column": table.label(column)})


class Unread:
    """The columns that no layout lists. They remove no row, but their words may stop a reading."""

    def __init__(self, table: Table, layout: Layout) -> None:
        columns, self._table = layout.columns, table
        unlisted = table.others(*columns.values())
        if layout.facts.get("fixed"):
            unlisted = [c for c in unlisted if table.titles[c] in words("doubtful_statuses")]
        elif unlisted:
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
        alarms = set() if table.obey("variant_classes") else alarms - {"rna"}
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
