"""Matrices of samples and genes: 0 and 1, or words such as WT, R175H and MUT;AMP;."""

import enum
import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import examples, shown
from distnet.formats.cohort import variants
from distnet.formats.cohort.mutation_tables import (
    Reading,
    TableCalls,
    Variants,
    are_human_genes,
    calls_of,
)
from distnet.formats.cohort.variants import Class
from distnet.formats.datasets import require_few_genes
from distnet.formats.labels import Coded, Labels, Names, as_arrow, as_names, match
from distnet.formats.layouts import Layout, is_word, match_layout, words
from distnet.formats.matrices.cells import Cells
from distnet.formats.matrices.matrix import Matrix, read_matrix
from distnet.formats.orientation import genes_in_rows
from distnet.formats.tables import MISSING, Table, as_text
from distnet.formats.words import NO_GENE

MAX_WORDS = 1_000_000
_RULE = "a matrix of mutations holds 0 and 1, counts, or words such as WT and R175H"
_WITH_ENTREZ = r" \(\d+\)$"
_NO_VALUES = ("gene", "mutated_gene", "sample", "case", "change", "ref", "alt")
_MARK = r"(?i)^([01]([.,]0+)?|true|false)$"


class Cell(enum.IntEnum):
    """What a cell holds. Of the first four, the first that a matrix has is its "not mutated"."""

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


@dataclass(frozen=True)
class _Grid:
    """The cells that do not say no: cell i is `cells[i]`, at `at[0][i]` and `at[1][i]`."""

    names: tuple[Names, Names]  # of its two axes; empty for what is left out
    at: tuple[Array, Array]
    cells: Coded
    holds: Array  # each one's `Cell`

    def length(self, axis: int) -> int:
        return int(np.count_nonzero(self.names[axis] != ""))

    def count(self, axis: int, which: Array) -> Array:
        return np.bincount(self.at[axis][which], minlength=len(self.names[axis]))

    def without(self, axis: int, is_out: Array) -> Self:
        if not is_out.any():
            return self
        names, keep = list(self.names), ~is_out[self.at[axis]]
        names[axis] = np.where(is_out, "", names[axis])
        at = self.at[0][keep], self.at[1][keep]
        return type(self)((names[0], names[1]), at, self.cells.take(keep), self.holds[keep])


def read_grid(table: Table, source: Any, reading: Reading) -> TableCalls:
    """Read a matrix either way round. Each gene or event keeps the name that it has."""
    if table.obey("filter") or table.column_of("class_column") is not None:
        raise table.refusal("It is a matrix, with no column for --filter or --class-column.")
    given = {"sample": table.column_of("patient_column"), "gene": table.column_of("gene_column")}
    layout = match_layout(table, "mutation_matrices", **given) or Layout("matrix", {})
    if given["sample"] is not None:
        layout.columns.pop("patient", None)
    matrix, vocabulary = _read_words(table, source, layout)
    row, column, code = map(np.concatenate, zip(*matrix.cells.parts(), strict=True))
    matrix.cells.discard()
    matrix.row_names[0], matrix.columns = names = (
        _plain(matrix.row_names[0]),
        _plain(matrix.columns),
    )
    grid = _Grid(names, (row, column), Coded(vocabulary, code), _meanings(vocabulary)[code])
    grid = _without_text(table, grid, layout)
    if are_rows := _has_genes_in_rows(table, matrix, reading.known_genes):
        grid = replace(grid, names=grid.names[::-1], at=grid.at[::-1])
    require_few_genes(len(grid.names[1]), table.name)
    grid = _without_annotation(table, grid)
    if grid.length(1 - are_rows) == 1 and (grid.holds == Cell.TEXT).any():
        raise _as_list(table, layout, table.columns.index(max(grid.names[1 - are_rows])))
    _require_marks(table, grid, are_rows)
    patients = matrix.row_names[1] if "patient" in layout.columns and not are_rows else None
    found = _calls(table, grid, patients, reading)
    side = "rows" if are_rows else "columns"
    return replace(found, account=table.finish(f"{layout.name} with genes in {side}"))


def _has_genes_in_rows(table: Table, matrix: Matrix, known: set[str] | None) -> bool:
    """As for any matrix; failing that, the side on which most names are human genes."""
    try:
        return genes_in_rows(table, matrix, known)
    except InputError:
        sides = matrix.row_names[0], matrix.columns
        rows, columns = (2 * are_human_genes(s).sum() > len(s) for s in sides)
        if rows == columns:
            raise
        return bool(rows)


def _read_words(table: Table, source: Any, layout: Layout) -> tuple[Matrix, pa.Array]:
    """The matrix, with each cell that does not say no as its place among the words."""
    roles = {role: column for role, column in layout.columns.items() if role != "track"}
    labels = sorted(roles.values(), key=lambda column: column == roles.get("patient"))
    listed = frozenset[str]().union(*(words(f"{role}_columns") for role in _NO_VALUES))
    repeats = tuple(layout.facts.get("repeats", ()))
    unread = [
        column
        for column in table.others(*layout.columns.values())
        if table.titles[column] in listed or table.columns[column].endswith(repeats)
    ]
    if isinstance(source, pd.DataFrame) and all(own.kind in "biuf" for own in source.dtypes):
        return _read_numbers(read_matrix(table, source, labels or None, unread=unread))
    first = table.data_columns[0]
    may_be_marks = table.columns[first] and all(re.match(_MARK, row[first]) for row in table.head)
    if not (labels or (may_be_marks and match(table.whole([first])[0], _MARK).all())):
        labels = [first]
    values = table.others(*labels, *layout.columns.values(), *unread)
    if not values:
        raise _as_list(table, layout, table.data_columns[-1])
    cells, row_names, vocabulary = _coded_cells(table, layout, labels, values, Cell.BLANK)
    if "study_and_sample" in roles:
        row_names[0] = as_names(name.partition(":")[2] or name for name in row_names[0])
    corner = "gene" if "gene" in roles else "sample" if roles else table.columns[(labels or [0])[0]]
    columns = as_names(table.columns[column] for column in values)
    matrix = Matrix(cells, row_names, columns, corner=corner, unnamed="rows" * (not labels))
    return matrix, vocabulary


def _coded_cells(
    table: Table, layout: Layout, labels: list[int], values: list[int], no: Cell
) -> tuple[Cells, list[Names], pa.Array]:
    """Hold all cells but those that say `no`. Blanks do, until a plainer no shows up."""
    vocabulary, cells, names, n_rows = Labels(), Cells(np.int32), [], 0
    meanings = np.zeros(0, np.uint8)
    for rows in table.rows():
        if "track" in layout.columns:
            rows = rows.where(
                np.isin(rows.strings(layout.columns["track"]), layout.facts["tracks"])
            )
        codes = vocabulary.encode(rows.block(values)).reshape(len(rows), len(values))
        if len(vocabulary) > MAX_WORDS:
            raise table.refusal(f"It has over {MAX_WORDS:,} different values, but {_RULE}.")
        if len(vocabulary) > len(meanings):
            meanings = np.r_[meanings, _meanings(as_arrow(vocabulary.names[len(meanings) :]))]
        if no != Cell.NO and (meanings < no).any():
            cells.discard()
            return _coded_cells(table, layout, labels, values, Cell.NO)
        row, column = np.nonzero((meanings != no)[codes])
        cells.add(row + n_rows, column, codes[row, column])
        numbers = as_names(map(str, range(n_rows + 1, n_rows + len(rows) + 1)))
        names.append([rows.strings(label, optional=True) for label in labels] or [numbers])
        n_rows += len(rows)
    return (
        cells,
        [np.concatenate(part) for part in zip(*names, strict=True)],
        as_arrow(vocabulary.names),
    )


def _read_numbers(matrix: Matrix) -> tuple[Matrix, pa.Array]:
    """The same for a DataFrame of numbers, which need not all be written out."""
    vocabulary, cells = Labels(), Cells(np.int32)
    cells.add([], [], 0)
    for row, column, value in matrix.cells.parts():
        codes, distinct = pd.factorize(value, use_na_sentinel=False)
        texts = as_arrow([as_text(number) or "NA" for number in distinct])
        cells.add(row, column, vocabulary.encode(texts)[codes])
    matrix.cells.discard()
    return replace(matrix, cells=cells), as_arrow(vocabulary.names)


def _plain(names: Names) -> Names:
    """Without the numbers of `TP53 (7157)`, if all have one, as in DepMap; so `inv (16)` stays."""
    if not match(names, _WITH_ENTREZ).all():
        return names
    return as_names(re.sub(_WITH_ENTREZ, "", name) for name in names)


def _meanings(vocabulary: pa.Array) -> Array:
    """The `Cell` of each word."""
    is_number = match(vocabulary, r"(?i)^[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf)$")
    classes = np.zeros(len(vocabulary), np.uint32)
    texts = vocabulary.filter(~is_number)
    classes[~is_number] = variants.classes_of(Coded(texts, np.arange(len(texts))))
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


def _as_list(table: Table, layout: Layout, other: int) -> Exception:
    """The refusal of what is no matrix, and may be a list with patients or genes in `other`."""
    names = [
        table.label(min(layout.columns.values(), default=table.data_columns[0])),
        table.label(other),
    ]
    patient, gene = names[::-1] if "gene" in layout.columns else names
    return table.refusal(
        f"It is no matrix of mutations, and its columns ({table.listed(table.others())}) lack the "
        "usual names of a list's patients and genes.",
        {"patient_column": patient, "gene_column": gene},
    )


def _without_text(table: Table, grid: _Grid, layout: Layout) -> _Grid:
    """Leave out the rows and columns that have no name, or hold labels rather than values."""
    for axis in (1, 0):
        is_text = 2 * grid.count(axis, grid.holds == Cell.TEXT) > grid.length(1 - axis)
        is_text &= grid.count(axis, grid.holds == Cell.CLASS) == 0
        if (_meanings(grid.cells.words) == Cell.NO).any():  # which no label says
            is_text &= grid.count(axis, grid.holds > Cell.NO) == grid.length(1 - axis)
        if len(texts := grid.names[axis][is_text]):
            has_repeats = len(set(grid.names[0])) < 0.9 * len(grid.names[0])
            if axis == 1 and (has_repeats or np.count_nonzero(~is_text) < 2):
                raise _as_list(table, layout, table.columns.index(texts[0]))
            table.account.note(f"Not read, since they hold text: {examples(texts, 8)}.")
        is_unnamed = grid.names[axis] == ""
        table.account.leave_out("rows or columns without a name", np.count_nonzero(is_unnamed))
        grid = grid.without(axis, is_text | is_unnamed)
    return grid


def _without_annotation(table: Table, grid: _Grid) -> _Grid:
    """Leave out the listed names that stand among samples or genes, such as `Altered` and `TMB`."""
    for axis, key in enumerate(() if table.is_frame else ("about_genes", "about_patients")):
        if (is_out := is_word(grid.names[axis], key)).any():
            names = examples(grid.names[axis][is_out], 10)
            table.account.note(f"Left out as neither genes nor samples: {names}.")
        grid = grid.without(axis, is_out)
    is_out = match(grid.names[1], f"{NO_GENE}|^NA$") & (grid.names[1] != "")
    table.account.leave_out("placeholders for genes", np.count_nonzero(is_out))
    return grid.without(1, is_out)


def _require_marks(table: Table, grid: _Grid, are_rows: bool) -> None:
    """Numbers that cannot be marks of mutations stop the reading."""

    def refusal(cause: str, is_odd: Array) -> Exception:
        columns = grid.names[1 - are_rows][grid.count(1 - are_rows, is_odd) > 0]
        are_few = 2 * len(columns) < grid.length(1 - are_rows) and len(columns) <= 10
        return table.refusal(cause, *[{"drop_columns": tuple(columns)}] * are_few)

    if (is_odd := grid.holds == Cell.OTHER_NUMBER).any():
        at = int(is_odd.argmax())
        value = grid.cells.take(is_odd).cells[0].as_py()
        row, column = [
            shown(grid.names[a][grid.at[a][at]]) for a in ((1, 0) if are_rows else (0, 1))
        ]
        hint = " Give copy number to --copy-number." * value.startswith("-")
        raise refusal(f"It has {value} in row {row}, column {column}, but {_RULE}.{hint}", is_odd)
    is_count, n_cells = grid.holds == Cell.COUNT, grid.length(0) * grid.length(1)
    if not is_count.any():
        return
    for axis in (1, 0):
        is_high = 4 * grid.count(axis, is_count) > max(3 * grid.length(1 - axis), 8)
        if is_high.any() and (axis == 1 or are_rows):  # a hypermutated patient's row may be so
            names = examples(grid.names[axis][is_high])
            cause = f"{names} mostly holds numbers above 1, as a measurement would, but {_RULE}."
            raise refusal(cause, is_count & is_high[grid.at[axis]])
    if 2 * np.count_nonzero(is_count) > n_cells:
        raise table.refusal(f"It has numbers above 1 in most of its cells, but {_RULE}.")
    if np.count_nonzero(grid.holds >= Cell.YES) == n_cells:
        raise table.refusal(f"It has no 0, as if it were coded 1 and 2, but {_RULE}.")
    table.account.note(f"{np.count_nonzero(is_count):,} cells above 1 count as mutated.")


def _calls(table: Table, grid: _Grid, patients: Names | None, reading: Reading) -> TableCalls:
    has_words = bool((grid.holds >= Cell.CLASS).any())
    if not has_words and table.obey("variant_classes"):
        raise table.refusal("It gives no classes, which --variant-classes needs.")
    has_no = len(grid.holds) < grid.length(0) * grid.length(1)
    no = Cell.NO if has_no else grid.holds.min(initial=Cell.MISSING)
    is_gap = (grid.holds > no) & (grid.holds <= Cell.UNPROFILED)
    if has_words and not match(grid.cells.words, "(?i)^(wt|wild.?type|no)").any():
        is_gap &= grid.holds > Cell.BLANK  # maftools writes both 0 and nothing among its classes
    table.account.leave_out("cells without a value, which stay unknown", np.count_nonzero(is_gap))
    is_absent = (grid.count(0, is_gap) == grid.length(1)) & (grid.names[0] != "")
    table.account.leave_out("samples without any value", np.count_nonzero(is_absent))
    names = grid.names[1]
    samples = Coded(as_arrow(np.where(is_absent, "", grid.names[0])), grid.at[0])
    distinct = Coded.of([as_arrow(names[names != ""])])
    genes = Coded(distinct.words, np.r_[0, distinct.codes][np.cumsum(names != "")][grid.at[1]])
    at, said = np.flatnonzero(grid.holds >= Cell.YES), {}
    if has_words:
        cells, within = grid.cells.take(at).split(_alterations_in)
        at, said = at[within], {"class": cells, "change": cells}
    found = TableCalls([], table.account, is_matrix=True)
    rows = Variants(samples.take(at), genes.take(at), said, patients=samples.take(at))
    calls = calls_of(rows, np.ones(len(at), bool), table, reading, found)
    place = pc.index_in(calls.genes, genes.words).to_numpy()  # among all genes, mutated or not
    owners = (
        None if patients is None else as_arrow(np.where(match(patients, MISSING), "", patients))
    )
    calls = replace(calls, genes=genes.words, gene=place[calls.gene], patients=owners)
    return replace(found, parts=[calls.with_unknown(samples.codes[is_gap], genes.codes[is_gap])])


def _alterations_in(cell: str) -> list[str]:
    """Of `MUT;AMP;`, `R9* A1T` or `R175H (driver), HOMDEL`."""
    plain = re.sub(r" \([^()]*\)", "", cell)
    parts = re.split(r"[,;]|: | (?=(?:p\.)?[A-Z*](?:[a-z]{2})?\d)", plain)
    return [part.strip() for part in parts if part.strip()] or [cell]
