"""Matrices of samples and genes, melted into rows: 0 and 1, or words such as WT and MUT;AMP;."""

import enum
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.account import examples, shown
from distnet.formats.cohort.calls import Calls
from distnet.formats.cohort.mutation_tables import Reading, TableCalls, Variants, calls_of
from distnet.formats.cohort.variants import Class, classes_of
from distnet.formats.datasets import require_few_genes
from distnet.formats.labels import Coded, Labels, Names, as_arrow, as_names, match
from distnet.formats.layouts import Layout, is_word, words
from distnet.formats.matrices.cells import Cells
from distnet.formats.matrices.matrix import Matrix, read_matrix
from distnet.formats.orientation import genes_in_rows
from distnet.formats.tables import MISSING, Table, as_text
from distnet.formats.words import NO_GENE

MAX_WORDS = 1_000_000
_RULE = "a matrix of mutations holds 0, 1 and a few counts above 1, or words such as WT and R175H"
_NO_VALUES = ("gene", "mutated_gene", "sample", "case", "change", "ref", "alt")
_MARK = r"(?i)^([01]([.,]0+)?|true|false|yes|no|wt|mut)$"
_CODE = r"^9+([.,]0+)?$"  # as statistical programs write a missing value


class Cell(enum.IntEnum):
    """What a cell holds. Of the first four, the first that a matrix has is its "not altered"."""

    NO = 0
    DASH = 1
    BLANK = 2
    MISSING = 3
    UNPROFILED = 4
    YES = 5
    COUNT = 6
    CLASS = 7
    TEXT = 8
    OTHER_NUMBER = 9


def read_grid(table: Table, source: Any, reading: Reading) -> TableCalls:
    """Read a matrix either way round. Each gene or event keeps the name that it has."""
    if table.column_of("class_column") is not None:
        raise table.refusal("It is a matrix, with no column for --class-column.")
    given = {"sample": table.column_of("patient_column"), "gene": table.column_of("gene_column")}
    layout = table.layout("mutation_matrices", **given)
    if given["sample"] is not None:
        layout.columns.pop("patient", None)
    matrix, rows, columns, cells = _melted(table, source, layout)
    n_unnamed = sum(len(side.words) - _length(side) for side in (rows, columns))
    table.account.leave_out("rows or columns without a name", n_unnamed)
    columns = _without(columns, _hold_text(table, layout, matrix, columns, cells), table)
    are_rows = genes_in_rows(table, matrix, reading.known_genes)
    samples, genes = (columns, rows) if are_rows else (rows, columns)
    require_few_genes(len(genes.words), table.name)
    genes = _without(genes, match(genes.words, f"{NO_GENE}|^NA$"), table)
    if not table.is_frame:
        samples = _without(samples, is_word(samples.words, "about_genes"), table)
        genes = _without(genes, is_word(genes.words, "about_patients"), table)
    is_kept = ~(samples.matches("^$") | genes.matches("^$"))
    samples, genes, cells = (own.take(is_kept) for own in (samples, genes, cells))
    _require_marks(table, samples, genes, cells, are_rows)
    found = TableCalls([], table.account, is_matrix=True)
    calls = _calls(table, samples, genes, cells, reading, found)
    if "patient" in layout.columns and not are_rows:
        patients = np.where(match(matrix.row_names[1], MISSING), "", matrix.row_names[1])
        calls = replace(calls, patients=as_arrow(patients))
    account = table.finish(f"{layout.name} with genes in {'rows' if are_rows else 'columns'}")
    return replace(found, parts=[calls], account=account)


def _melted(table: Table, source: Any, layout: Layout) -> tuple[Matrix, Coded, Coded, Coded]:
    """The matrix's names; and the row, column and word of each cell that is not its plainest no."""
    labels = [column for role, column in layout.columns.items() if role != "track"]
    listed = frozenset[str]().union(*(words(f"{role}_columns") for role in _NO_VALUES))
    repeats, others = tuple(layout.facts.get("repeats", ())), table.others(*layout.columns.values())
    unread = {c for c in others if table.titles[c] in listed or table.columns[c].endswith(repeats)}
    vocabulary = None
    if isinstance(source, pd.DataFrame) and all(own.kind in "biuf" for own in source.dtypes):
        matrix = read_matrix(table, source, labels or None, unread=unread)  # with no text to make
    elif values := [c for c in (others if labels else others[1:]) if c not in unread]:
        matrix, vocabulary = _read_words(table, layout, labels or others[:1], values, Cell.MISSING)
    else:
        raise _as_list(table, layout, table.data_columns[-1])
    row, column, value = map(np.concatenate, zip(*matrix.cells.parts(), strict=True))
    matrix.cells.discard()
    if vocabulary is None:
        value, numbers = pd.factorize(value, use_na_sentinel=False)
        vocabulary = as_arrow([as_text(number) or "NA" for number in numbers])
    sides = [_plain(names, layout) for names in (matrix.row_names[0], matrix.columns)]
    if len(sides[0]) > 2 and match(sides[0], _MARK).all():
        raise table.refusal("Its first column holds values, where the names of its rows belong.")
    matrix.row_names[0], matrix.columns = sides
    rows, columns = Coded(as_arrow(sides[0]), row), Coded(as_arrow(sides[1]), column)
    return matrix, rows, columns, Coded(vocabulary, value)


def _plain(names: Names, layout: Layout) -> Names:
    """Without DepMap's numbers in `TP53 (7157)`, if all have one; so that `inv (16)` stays."""
    extra = layout.facts.get("prefix", r" \(\d+\)$")
    return as_names(re.sub(extra, "", n) for n in names) if match(names, extra).all() else names


def _read_words(
    table: Table, layout: Layout, labels: list[int], values: list[int], no: Cell
) -> tuple[Matrix, pa.Array]:
    """Each cell but those that say `no`, as its place among the words. A plainer no starts anew."""
    vocabulary, cells, names, n_rows = Labels(), Cells(np.int32), [], 0
    meanings, track = np.zeros(0, np.uint8), layout.columns.get("track")
    for rows in table.rows():
        if track is not None:
            rows = rows.where(np.isin(rows.strings(track), layout.facts["tracks"]))
        codes = vocabulary.encode(rows.block(values)).reshape(len(rows), len(values))
        if len(vocabulary) > MAX_WORDS:
            raise table.refusal(f"It has over {MAX_WORDS:,} different values, but {_RULE}.")
        if len(vocabulary) > len(meanings):
            meanings = np.r_[meanings, _meanings(as_arrow(vocabulary.names[len(meanings) :]))]
        if (meanings < no).any():
            cells.discard()
            return _read_words(table, layout, labels, values, Cell(meanings.min()))
        row, column = np.nonzero((meanings != no)[codes])
        cells.add(row + n_rows, column, codes[row, column])
        names.append([rows.strings(label, optional=True) for label in labels])
        n_rows += len(rows)
    row_names = [np.concatenate(part) for part in zip(*names, strict=True)]
    corner = next(iter(layout.columns), table.columns[labels[0]])
    columns = as_names(table.columns[column] for column in values)
    return Matrix(cells, row_names, columns, corner=corner), as_arrow(vocabulary.names)


def _meanings(vocabulary: pa.Array) -> Array:
    """The `Cell` of each word."""
    is_number = match(vocabulary, r"(?i)^[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf)$")
    classes = classes_of(Coded.of([pc.if_else(is_number, "", vocabulary)]))
    numbers = pc.replace_substring(pc.if_else(is_number, vocabulary, "nan"), ",", ".")
    values = pc.cast(numbers, pa.float64()).to_numpy()
    meanings = {
        Cell.BLANK: match(vocabulary, "^$"),
        Cell.DASH: match(vocabulary, r"^(-+|\.)$"),
        Cell.NO: (values == 0) | (classes == Class.WILD_TYPE.value),
        Cell.UNPROFILED: is_word(vocabulary, "unprofiled"),
        Cell.MISSING: match(vocabulary, MISSING),
        Cell.YES: (values == 1) | (classes == Class.UNSPECIFIED.value),
        Cell.COUNT: (values > 1) & (values == np.floor(values)) & np.isfinite(values),
        Cell.OTHER_NUMBER: is_number,
        Cell.TEXT: classes == Class.UNKNOWN.value,
    }
    return np.select(list(meanings.values()), list(meanings), Cell.CLASS).astype(np.uint8)


def _count(side: Coded, which: Any) -> Array:
    """How many of these cells each row, or each column, has."""
    return np.bincount(side.codes[which], minlength=len(side.words))


def _length(side: Coded) -> int:
    return int(pc.not_equal(side.words, "").true_count)


def _without(side: Coded, is_out: Array, table: Table) -> Coded:
    """Some rows or columns lose their names, and so are left out."""
    if names := examples(filter(None, side.words.filter(is_out).to_pylist()), 10):
        table.account.note(f"Left out as neither genes nor samples: {names}.")
    return replace(side, words=pc.if_else(is_out, "", side.words))


def _hold_text(table: Table, layout: Layout, matrix: Matrix, columns: Coded, cells: Coded) -> Array:
    """The columns that are labels: mostly unknown words, with never a class or a plain no."""
    meanings, n_rows = _meanings(cells.words), len(matrix.row_names[0])
    n_texts = _count(columns, (meanings == Cell.TEXT)[cells.codes])
    is_text = (2 * n_texts > n_rows) & (_count(columns, (meanings == Cell.CLASS)[cells.codes]) == 0)
    if Cell.NO in meanings:
        is_text &= _count(columns, ...) == n_rows
    n_others = np.count_nonzero(~is_text & ~is_word(matrix.columns, "about_patients"))
    has_repeats = is_text.any() and len(set(matrix.row_names[0])) < 0.9 * n_rows
    if n_texts.any() and (has_repeats or n_others < 2):
        first = (is_text if is_text.any() else n_texts).argmax()
        raise _as_list(table, layout, table.columns.index(matrix.columns[first]))
    return is_text


def _as_list(table: Table, layout: Layout, other: int) -> Exception:
    """The refusal of what is no matrix, and may be a list with patients or genes in `other`."""
    named = min(layout.columns.values(), default=table.data_columns[0])
    patient, gene = (other, named) if "gene" in layout.columns else (named, other)
    return table.refusal(
        f"It is no matrix of mutations, and its columns ({table.listed(table.others())}) lack the "
        "usual names of a list's patients and genes.",
        {"patient_column": table.label(patient), "gene_column": table.label(gene)},
    )


def _require_marks(
    table: Table, samples: Coded, genes: Coded, cells: Coded, are_rows: bool
) -> None:
    """Stop at fractions, negative numbers, measurements that are mostly above 1, and 1 for no."""
    holds = _meanings(cells.words)[cells.codes]
    rows, columns = (genes, samples) if are_rows else (samples, genes)
    is_count = holds == Cell.COUNT
    is_doubted = np.count_nonzero(holds >= Cell.YES) == _length(rows) * _length(columns)
    for side, other in ((columns, rows), (genes, samples)):  # but a patient may be hypermutated
        is_doubted |= (4 * _count(side, is_count) > max(3 * _length(other), 8))[side.codes]
    if (is_odd := (holds == Cell.OTHER_NUMBER) | (is_count & is_doubted)).any():
        value, row, column = (shown(own.take(is_odd).cells[0]) for own in (cells, rows, columns))
        hint = " Give copy number to --copy-number." * value.startswith("-")
        names = columns.words.filter(_count(columns, is_odd) > 0).to_pylist()
        are_few = 2 * len(names) < _length(columns) and len(names) <= 10
        cause = f"It has {value} in row {row}, column {column}, but {_RULE}.{hint}"
        raise table.refusal(cause, *[{"drop_columns": tuple(names)}] * are_few)
    if (is_code := cells.matches(_CODE)).any() and (is_code == is_count).all():
        value = shown(cells.take(is_code).cells[0])
        raise table.refusal(f"Besides 0 and 1 it has only {value}. Write NA if that means unknown.")
    if is_count.any():
        table.account.note(f"{np.count_nonzero(is_count):,} cells above 1 count as mutated.")


def _calls(
    table: Table, samples: Coded, genes: Coded, cells: Coded, reading: Reading, found: TableCalls
) -> Calls:
    """The calls with all the matrix's genes, altered or not, and with its unknown cells."""
    holds = _meanings(cells.words)[cells.codes]
    has_words, is_gap = (holds >= Cell.CLASS).any(), holds <= Cell.UNPROFILED
    if len(holds) == _length(samples) * _length(genes):  # only annotation had the plainest no
        is_gap &= holds > holds.min(initial=Cell.MISSING)
    if has_words and not match(cells.words, "(?i)^(wt|wild.?type|no)").any():
        is_gap &= holds > Cell.BLANK  # maftools writes both 0 and nothing among its classes
    table.account.leave_out("cells without a value, which stay unknown", np.count_nonzero(is_gap))
    is_absent = _count(samples, is_gap) == _length(genes)
    table.account.leave_out("samples without any value", np.count_nonzero(is_absent))
    samples = replace(samples, words=pc.if_else(is_absent, "", samples.words))
    at, said = np.flatnonzero(holds >= Cell.YES), {}
    if has_words:
        parts, within = cells.take(at).split(_alterations_in)
        at, said = at[within], dict.fromkeys(("class", "change"), parts.cells)
    # With patients of their own, names such as `P1, P2` stay one sample.
    rows = Variants(samples.take(at), genes.take(at), pa.table(said), patients=samples.take(at))
    calls = calls_of(rows, np.ones(len(at), bool), table, reading, found)
    names = pc.unique(genes.words.filter(pc.not_equal(genes.words, "")))
    place = pc.index_in(calls.genes, names).to_numpy()
    calls = replace(calls, genes=names, gene=place[calls.gene], patients=None)
    unknown = pc.index_in(genes.words, names).take(genes.codes[is_gap]).to_numpy()
    return calls.with_unknown(samples.codes[is_gap], unknown)


def _alterations_in(cell: str) -> list[str]:
    """Of `MUT;AMP;`, `R9* A1T` or `R175H (driver), HOMDEL`."""
    plain = re.sub(r" \([^()]*\)", "", cell)
    parts = re.split(r"[,;]|: | (?=(?:p\.)?[A-Z*](?:[a-z]{2})?\d)", plain)
    return [part.strip() for part in parts if part.strip()] or [cell]
