"""Which columns of a matrix label its rows, and which describe them, by their declared names."""

import re
from collections.abc import Iterable

from distnet.formats.layouts import declared, normalised, words
from distnet.formats.tables import Table, is_missing, is_number

TRUTHS = ("true", "false")


def parts_of(name: str) -> set[str]:
    """The words of a name, and each run of up to four: `KO.adj.P.Val` has `adjpval`."""
    found = [word.lower() for word in re.findall(r"[A-Z]*[a-z0-9]+|[A-Z]+[0-9]*", name)]
    return {"".join(found[at : at + n]) for at in range(len(found)) for n in range(1, 5)}


def is_text(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def label_columns(table: Table) -> list[int]:
    """The columns that are declared to name the rows, even if their cells are numbers."""
    first, title = table.data_columns[0], table.titles[table.data_columns[0]]
    columns = [c for c in table.data_columns if table.titles[c] in words("matrix_labels")]
    sides = words("matrix_of_genes") | words("matrix_of_samples") | {"id"}
    # Sample_1 is not what a corner is called, and nor is tumour beside a column of genes.
    is_corner = parts_of(table.columns[first]) & sides and not (columns or title[-1].isdecimal())
    return sorted(
        {first, *columns} if is_corner or title in words("matrix_row_numbers") else columns
    )


def best_first(table: Table, labels: Iterable[int]) -> list[int]:
    """Columns of text, in the order in which they would name the rows."""
    listed = [normalised(name) for name in declared()["words"]["matrix_labels"]]

    def rank(column: int) -> float:
        if (title := table.titles[column]) in listed:
            return listed.index(title)
        if column != table.data_columns[0] or title in words("feature_type_columns"):
            return len(listed)
        return listed.index("entrezgeneid") - 0.5 if title else -1

    return sorted(sorted(labels), key=rank)


def annotation_columns(table: Table) -> list[int]:
    """The columns of positions, lengths and statistics."""
    listed, titles = set(), set(table.titles)
    for group in declared()["matrix_annotation"]:
        if "beside" not in group or titles.intersection(map(normalised, group["beside"])):
            listed |= set(map(_spelling, group["names"]))
    return [c for c in table.data_columns if _spelling(table.columns[c], table.titles[c]) in listed]


def is_matrix(table: Table) -> bool:
    """Whether the top of a table has named columns of numbers: two or more, and most of them."""
    text, columns = set(label_columns(table)), {*table.data_columns} - {*annotation_columns(table)}
    for column in columns - text:
        cells = {row[column] for row in table.head if column < len(row)}
        if sum(is_text(c) and c.lower() not in TRUTHS for c in cells) > sum(map(is_number, cells)):
            text.add(column)
    return table.has_header and len(columns - text) >= max(2, len(text))


def _spelling(name: str, title: str | None = None) -> str:
    """A single letter keeps its case, since limma's t is not a sample T."""
    return name if len(name) == 1 else normalised(name) if title is None else title
