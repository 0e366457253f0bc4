"""Which columns of a matrix label its rows, and which describe them, by their declared names."""

from collections.abc import Iterable

import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.labels import as_arrow, match
from distnet.formats.layouts import declared, normalised, words
from distnet.formats.tables import Table


def word_pattern(*keys: str) -> str:
    """For any word of these lists, the longest first, with any punctuation within it."""
    listed = sorted((word for key in keys for word in words(key)), key=len, reverse=True)
    return "|".join(r"[\W_]*".join(word) for word in listed)


def has_word(names: Iterable[str], *keys: str) -> Array:
    """Which names hold a word of these lists whole, as `KO.adj.P.Val` and `geneLength` do."""
    spaced = pc.replace_substring_regex(as_arrow(names), "([a-z0-9])([A-Z])", r"\1 \2")
    return match(spaced, rf"(?i)(^|[\W_])({word_pattern(*keys)})([\W_]|$)")


def label_columns(table: Table) -> list[int]:
    """The columns that are declared to name the rows, even if their cells are numbers."""
    first, title = table.data_columns[0], table.titles[table.data_columns[0]]
    listed = [c for c in table.data_columns if table.titles[c] in words("matrix_labels")]
    sides = "matrix_of_genes", "matrix_of_samples", "matrix_of_either"
    # Sample_1 is not what a corner is called, and nor is tumour beside a column of genes.
    is_corner = has_word([table.columns[first]], *sides)[0] and not (listed or title[-1].isdigit())
    labels = [first, *listed] if is_corner or title in words("matrix_row_numbers") else listed
    return sorted({*labels} - {*table.named_by("keep_columns")})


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
            # A single letter keeps its case, since limma's t is not a sample T.
            listed |= {name if len(name) == 1 else normalised(name) for name in group["names"]}
    spellings = [c if len(c) == 1 else t for c, t in zip(table.columns, table.titles, strict=True)]
    kept = table.named_by("keep_columns")
    return [c for c in table.data_columns if spellings[c] in listed and c not in kept]
