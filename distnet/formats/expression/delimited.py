"""Expression as a table: a matrix either way round, one tool's output, GCT or a GEO series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from distnet.errors import InputError
from distnet.formats.account import examples
from distnet.formats.expression.extras import are_samples, of_one_measure
from distnet.formats.expression.geo import genes_of_probes, platform_for, read_series
from distnet.formats.expression.naming import Annotated, namings
from distnet.formats.labels import Names, as_names, match
from distnet.formats.layouts import Layout, declared, is_word, match_layout, normalised, words
from distnet.formats.matrices.columns import annotation_columns
from distnet.formats.matrices.matrix import Matrix, read_matrix
from distnet.formats.orientation import genes_in_rows
from distnet.formats.read_options import ReadOptions
from distnet.formats.source import Source
from distnet.formats.tables import Lines, Table


def read_delimited(source: Source, file: str, known: set[str], options: ReadOptions) -> Annotated:
    """The matrix, with "" for each sample that is left out. A lone sample may be called `file`."""
    lines = Lines(source, options)
    if lines.remarks[:1] in (["#1.2"], ["#1.3"]):
        layout, (table, matrix) = Layout("GCT", {}), _read_gct(lines)
    elif "!series_matrix_table_begin" in lines.remarks:
        layout, (table, matrix) = Layout("GEO series matrix", {}), read_series(lines)
    else:
        table = Table(lines, names=[*words("gene_columns"), *options.column_names(lines.name)])
        layout = match_layout(table, "expression") or Layout("matrix", {})
        matrix = _read_plain(table, source, known)
    platform = platform_for(table, matrix.row_names[0], known, options)
    if platform or layout.name != "matrix":
        in_rows = table.obey("genes_in") != "columns"
    else:
        in_rows = genes_in_rows(table, _as_best_named(matrix, known), known, default=True)
    account, rows, columns = table.account, matrix.row_names[0], matrix.columns
    samples, genes = (columns, rows) if in_rows else (rows, columns)
    var = dict(zip(matrix.titles, matrix.row_names, strict=True)) if in_rows else {}
    var = genes_of_probes(genes, platform, known, account) if platform else var | {"": genes}
    cells = Annotated(account, matrix.cells, {"": samples}, var, in_rows)
    kept, names = _kept(table, samples, genes), samples
    if in_rows:
        _require_names(table, matrix, known)
        names = of_one_measure(table, _full_header(table, matrix, file), layout.facts, file)
    if lost := kept & {*matrix.titles, *samples[names == ""]}:
        cause = f"--keep-columns names {examples(sorted(lost))}, which is text or another measure."
        raise table.refusal(cause)
    if layout.facts and not table.is_frame:
        read = np.where(names == "", "", samples)  # as options would name them
        names = np.where(are_samples(table, read, matrix.cells, int(in_rows), kept), names, "")
    cells.obs[""] = names
    if not table.is_frame:
        is_other = is_word(genes, "matrix_about_samples") & ~pd.Index(genes).isin(known | kept)
        cells.no_genes["rows or columns about the samples"] = is_other
        if is_other.any():
            account.note(f"Read as annotation, not as genes: {examples(genes[is_other], 12)}.")
    table.finish(f"{layout.name} with genes in {'rows' if in_rows else 'columns'}")
    return cells


def _read_plain(table: Table, source: Source, known: set[str]) -> Matrix:
    # A lone column of numbers is the sample, even a list of fold changes.
    unread = annotation_columns(table) if len(table.data_columns) > 2 else []
    if table.is_frame and unread:
        listed, unread = table.listed(unread), []
        table.account.note(f"All numbers of a DataFrame are read, even those of {listed}.")
    matrix = read_matrix(table, source, unread=unread, truths=False)
    if matrix.unnamed == "rows" and not table.is_frame and _may_be_key(table, known):
        if not (given := table.obey("genes_in")):
            cause = f"Its first column, {table.listed([0])}, may be a gene or may number the genes."
            raise table.refusal(cause, {"genes_in": "rows"}, {"genes_in": "columns"})
        if given == "rows":
            matrix = read_matrix(table, source, [0], unread=unread, truths=False)
    are_fractions = match(matrix.row_names[0], r"^-?\d*\.\d*[1-9]$").mean() > 0.5
    if (are_fractions and not table.has_header) or (matrix.unnamed == "rows" and unread):
        raise InputError(f"{table.name} is a matrix of numbers that names no genes.")
    if _is_long(matrix):
        raise InputError(f"{table.name} has a row for each value. Pivot it to genes by samples.")
    return matrix


def _read_gct(lines: Lines) -> tuple[Table, Matrix]:
    """The second line counts rows and columns, and in 1.3 those of each that are descriptions."""
    table, sizes = Table(lines, header=True, n_titles=1), " ".join(lines.head[0]).split()
    if len(sizes) not in (2, 4) or not all(size.isdecimal() and len(size) < 10 for size in sizes):
        raise InputError(f"{table.name} begins as GCT, but its second line does not give its size.")
    n_rows, n_columns, n_text, n_skipped = map(int, [*sizes, "1", "0"][:4])
    described = lines.head[1][: 1 + n_text]  # of which --drop-columns may have taken some
    text = [c for c, name in enumerate(table.columns[: 1 + n_text]) if name in described]
    matrix = read_matrix(table, None, text, n_skipped, unread=())
    found = len(matrix.row_names[0]), len(matrix.columns)
    if found != (n_rows, n_columns) and not (table.options.drop_columns or table.options.keep_rows):
        raise InputError(
            f"{table.name} declares {n_rows:,} rows and {n_columns:,} samples, but has "
            f"{found[0]:,} and {found[1]:,}. It is cut short, or its second line needs correcting."
        )
    return table, matrix


def _as_best_named(matrix: Matrix, known: set[str]) -> Matrix:
    """With each side under whichever of its names has the most known or common genes."""
    genes = known or set(declared()["words"]["matrix_common_genes"])
    rows, columns = (
        max((n for names in side for n in namings(names, genes)), key=lambda n: len(genes & {*n}))
        for side in (matrix.row_names, [matrix.columns])
    )
    return replace(matrix, row_names=[rows], columns=columns)


def _kept(table: Table, *sides: Names) -> set[str]:
    """What --keep-columns names. In a table that was transposed, those are rows."""
    kept = {table.columns[column] for column in table.named_by("keep_columns")}
    for mark, name in table.options.values_for("keep_columns", table.name):
        if any(name in side for side in sides):
            table.account.obey(mark)
            kept.add(name)
    return kept


def _full_header(table: Table, matrix: Matrix, file: str) -> Names:
    """The columns' names, even if a tool writes none, or their measures below as Firehose does."""
    names = matrix.columns
    if not table.has_header:
        headers = (
            h for row, h in declared()["counter_headers"].items() if row in matrix.row_names[0]
        )
        return as_names(next((h for h in [*headers, [file]] if len(h) == len(names)), names))
    is_asked = table.options.values_for("layer", table.name)
    if table.further_headers and (is_asked or len(set(names)) < len(names)):
        below = dict(enumerate(table.further_headers[0]))
        return as_names(f"{table.columns[c]} {below.get(c, '')}" for c in matrix.places)
    return names


def _may_be_key(table: Table, known: set[str]) -> bool:
    """Whether a first column, in a table with no text, could name its rows, as Entrez genes do."""
    if table.columns[0] in known or is_word(table.columns[:1], "matrix_common_genes")[0]:
        return False
    (cells,) = table.whole([0])
    return len(set(cells)) == len(cells) and bool(match(cells, r"^\d+$").all())


def _require_names(table: Table, matrix: Matrix, known: set[str]) -> None:
    """An unlisted first column may hold kinds of gene, whose averages would pass for genes."""
    first, *others = (set(names) for names in matrix.row_names)
    is_listed = normalised(matrix.corner) in words("matrix_labels")
    is_settled = is_listed or any(known & names for names in (first, *others))
    if not is_settled and 4 * len(first) <= max(map(len, others), default=0):
        cause = f"The names in its first column mostly repeat ({examples(sorted(first), 3)})."
        raise table.refusal(cause, {"drop_columns": table.label(table.data_columns[0])})


def _is_long(matrix: Matrix) -> bool:
    """Whether rows are told apart only by pairs of names, as those of a gene and a sample."""
    n_rows, titles = len(matrix.row_names[0]), set(map(normalised, matrix.titles))
    if titles & words("matrix_of_samples") and titles & words("gene_columns"):
        return True
    all_repeat = all(2 * len(set(names)) <= n_rows for names in matrix.row_names)
    return all_repeat and len(set(zip(*matrix.row_names, strict=True))) == n_rows
