"""Expression as a table: a matrix either way round, one tool's output, GCT or a GEO series."""

from dataclasses import replace

import pandas as pd

from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.expression import extras
from distnet.formats.expression.annotated import Annotated
from distnet.formats.expression.geo import genes_of_probes, platform_for, series_table
from distnet.formats.expression.naming import namings
from distnet.formats.labels import Names, as_names, match
from distnet.formats.layouts import Layout, declared, is_word, match_layout, normalised, words
from distnet.formats.matrices.columns import annotation_columns
from distnet.formats.matrices.matrix import Matrix, read_matrix
from distnet.formats.orientation import genes_in_rows
from distnet.formats.read_options import ReadOptions
from distnet.formats.source import Source
from distnet.formats.tables import Lines, Table


def read_delimited(
    source: Source, file: str, known: set[str], options: ReadOptions
) -> tuple[Annotated, Account]:
    """The matrix, with "" for each sample that is left out. A lone sample may be called `file`."""
    table, layout, matrix = _read(source, known, options)
    account, platform = table.account, platform_for(table, matrix.row_names[0], known, options)
    in_rows = _has_genes_in_rows(table, matrix, known, bool(platform) or layout.name != "matrix")
    rows, columns = matrix.row_names[0], matrix.columns
    samples, genes = (columns, rows) if in_rows else (rows, columns)
    account.leave_out("samples without a name", (samples == "").sum())
    kept = set() if "samples" in layout.facts else _kept(table, samples, genes)
    if in_rows:
        _require_names(table, matrix, known)
        samples, layout = _of_one_measure(table, matrix, layout, file)
    format = f"{layout.name} with genes in {'rows' if in_rows else 'columns'}"
    var = dict(zip(matrix.titles, matrix.row_names, strict=True)) if in_rows else {}
    cells = Annotated(format, matrix.cells, {"": samples}, var | {"": genes}, in_rows)
    if layout.facts and "samples" not in layout.facts and not table.is_frame:
        cells.obs[""] = extras.only_samples(table, samples, matrix.cells, int(in_rows), kept)
    if not table.is_frame:
        is_other = is_word(genes, "matrix_about_samples") & ~pd.Index(genes).isin(known | kept)
        cells.no_genes["rows or columns about the samples"] = is_other
        if is_other.any():
            account.note(f"Read as annotation, not as genes: {examples(genes[is_other], 12)}.")
    if platform:
        cells.var = {"": genes_of_probes(genes, platform, known, account)}
        cells.no_genes["probes without exactly one gene"] = cells.var[""] == ""
    return cells, table.finish(format)


def _read(source: Source, known: set[str], options: ReadOptions) -> tuple[Table, Layout, Matrix]:
    lines = Lines(source, options)
    if lines.remarks[:1] in (["#1.2"], ["#1.3"]):
        table = Table(lines, header=True, n_titles=1)
        return table, Layout("GCT", {}), _read_gct(table, source)
    if "!series_matrix_table_begin" in lines.remarks:
        matrix = read_matrix(table := series_table(lines), source, [0], unread=())
        if lines.last_remark != "!series_matrix_table_end":
            raise InputError(f"{table.name} is cut short: it has no end mark. Download it again.")
        return table, Layout("GEO series matrix", {}), matrix
    table = Table(lines, names=[*words("gene_columns"), *options.column_names(lines.name)])
    layout = match_layout(table, "expression") or Layout("matrix", {})
    if "samples" in layout.facts:
        found = extras.measured(as_names(table.columns), layout.facts["samples"])
        unread, kept = [column for column in table.data_columns if not found[column]], []
    else:
        unread, kept = annotation_columns(table), table.named_by("keep_columns")
    if table.is_frame and unread and "samples" not in layout.facts:
        listed, unread = table.listed(unread), []
        table.account.note(f"All numbers of a DataFrame are read, even those of {listed}.")
    # A lone column of numbers is the sample, even a list of fold changes.
    unread = unread if len(table.data_columns) > 2 else []
    matrix = read_matrix(table, source, unread=unread, numbers=kept, truths=False)
    if (
        matrix.unnamed == "rows"
        and not table.is_frame
        and _is_key(table, known | {*map(table.label, kept)})
    ):
        matrix.cells.discard()
        matrix = read_matrix(table, source, [0], unread=unread, numbers=kept, truths=False)
    are_numbers = match(matrix.row_names[0], r"^-?\d*\.\d*[1-9]$").mean() > 0.5
    if (are_numbers and not table.has_header) or (matrix.unnamed == "rows" and unread):
        raise InputError(f"{table.name} is a matrix of numbers that names no genes.")
    if _is_long(matrix):
        raise InputError(f"{table.name} has a row for each value. Pivot it to genes by samples.")
    return table, layout, matrix


def _has_genes_in_rows(table: Table, matrix: Matrix, known: set[str], is_declared: bool) -> bool:
    if is_declared:
        return table.obey("genes_in") != "columns"
    genes = known or set(declared()["words"]["matrix_common_genes"])
    rows, columns = (
        max((n for names in side for n in namings(names, genes)), key=lambda n: len(genes & {*n}))
        for side in (matrix.row_names, [matrix.columns])
    )
    return genes_in_rows(table, replace(matrix, row_names=[rows], columns=columns), known, True)


def _kept(table: Table, *sides: Names) -> set[str]:
    """What --keep-columns names. In a table that was transposed, those are rows."""
    kept = {table.columns[column] for column in table.named_by("keep_columns")}
    for mark, name in table.options.values_for("keep_columns", table.name):
        if any(name in side for side in sides):
            table.account.obey(mark)
            kept.add(name)
    return kept


def _of_one_measure(
    table: Table, matrix: Matrix, layout: Layout, file: str
) -> tuple[Names, Layout]:
    """The samples' names, with "" for the columns of any further measures of them."""
    names, found = matrix.columns, None
    if not table.has_header:
        for counter in declared()["counter"]:
            if counter["row"] in matrix.row_names[0] and len(names) == len(counter["header"]):
                names, layout = as_names(counter["header"]), Layout(counter["name"], {})
        if len(names) == 1:
            return as_names([file]), layout
    is_asked = bool(table.options.values_for("layer", table.name))
    if "samples" in layout.facts:
        found = extras.measured(names, layout.facts["samples"])
    elif table.further_headers and (is_asked or len(set(names)) < len(names)):  # as in Firehose
        measures = dict(enumerate(table.further_headers[0]))
        found = [(table.columns[column], measures.get(column, "")) for column in matrix.places]
    elif is_asked or not table.is_frame:
        found = extras.measured_by_name(names, is_asked)
    if found and len(set(filter(None, found))) == len(list(filter(None, found))):
        names = extras.of_one_measure(table, found, layout.facts.get("measure"), file)
    return names, layout


def _is_key(table: Table, others: set[str]) -> bool:
    """Whether a first column, in a table with no names, numbers its rows, as Entrez genes do."""
    if table.columns[0] in others or is_word(table.columns[:1], "matrix_common_genes")[0]:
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
    if any(2 * len(set(names)) > n_rows for names in matrix.row_names):
        return False
    return len(set(zip(*matrix.row_names, strict=True))) == n_rows


def _read_gct(table: Table, source: Source) -> Matrix:
    """The second line counts rows and columns, and in 1.3 those of each that are descriptions."""
    sizes = " ".join(table.lines.head[0]).split()
    if len(sizes) not in (2, 4) or not all(size.isdecimal() and len(size) < 10 for size in sizes):
        raise InputError(f"{table.name} begins as GCT, but its second line does not give its size.")
    n_rows, n_columns, n_text, n_skipped = map(int, [*sizes, "1", "0"][:4])
    described = table.lines.head[1][: 1 + n_text]  # of which --drop-columns may have taken some
    text = [c for c, name in enumerate(table.columns[: 1 + n_text]) if name in described]
    matrix = read_matrix(table, source, text, n_skipped, unread=())
    found = len(matrix.row_names[0]), len(matrix.columns)
    if found != (n_rows, n_columns) and not (table.options.drop_columns or table.options.keep_rows):
        raise InputError(
            f"{table.name} declares {n_rows:,} rows and {n_columns:,} samples, but has "
            f"{found[0]:,} and {found[1]:,}. It is cut short, or its second line needs correcting."
        )
    return matrix
