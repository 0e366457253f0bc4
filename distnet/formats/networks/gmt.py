"""GMT, with a set on each line, and GMX, with a set in each column."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.errors import InputError
from distnet.formats.account import examples, shown
from distnet.formats.files import has_extension
from distnet.formats.labels import Labels, as_arrow, match
from distnet.formats.layouts import is_word, listed_names, normalised
from distnet.formats.networks.lists import look_like_genes
from distnet.formats.tables import Lines, extent, is_name

GENES_AMONG_DESCRIPTIONS = 0.2  # the share above which they are no descriptions
_DESCRIPTION = r"(?i)^(|n/?a|none|null|https?:.*|.+[ =].+)$"
_NO_MEMBER = r"^(https?:|-?\d*[.,/]\d*[1-9]\d*(e-\d+)?$)"
_WEIGHT = r",[+-]?[0-9.]+([eE][+-]?[0-9]+)?$"
Members = Iterator[tuple[pa.Array, pa.Array]]  # the set and the gene of each membership


def gmt_lines(lines: Lines, kind: str) -> Lines | None:
    """A file's lines if it is GMT: by its name, or since it has each set once and no header.

    Where `kind` is "pairs", the rows must also be unlike those of a list with further columns.
    """
    if has_extension(lines.name, "gmt"):
        tabbed = Lines(lines.name, lines.options, "tab")
        lines = tabbed if max(map(extent, tabbed.head)) > 1 else lines
        if lines.dialect == "space-separated":
            raise InputError(f"{lines.name} has no tabs, which must separate the fields of GMT.")
        return lines
    if (
        lines.is_frame
        or max(map(extent, lines.head)) < 3 + (kind == "pairs")
        or _has_header(lines, kind)
    ):
        return None
    sets, widths, n_rows, n_described, n_others = Labels(), set[int](), 0, 0, 0
    for rows in lines.rows():
        sets.encode(rows.text(0))
        widths.update(np.unique(rows.extents).tolist())
        n_rows += len(rows)
        n_described += int(match(rows.text(1, optional=True), _DESCRIPTION).sum())
        n_others += int(match(third := rows.text(2, True), r"^[^A-Za-z]|\s").sum())
        n_others += int(is_word(third, "interactions").sum())
        if n_rows > 2 * len(sets) + 1000 or match(third, _NO_MEMBER).any():
            return None
    is_ragged = len(widths) > 1 and max(widths) > 3
    is_unlike_pairs = 2 * n_described > n_rows or (is_ragged and 2 * n_others < n_rows)
    is_each_once = len(sets) >= (0.5 if is_ragged and kind != "pairs" else 0.9) * n_rows
    return lines if is_each_once and (kind != "pairs" or is_unlike_pairs) else None


def gmt_members(lines: Lines) -> Members:
    """pySCENIC ends each name in a comma, and Enrichr's older libraries weigh every gene."""
    shared = _shared_names(lines)
    for rows in lines.rows():
        index, genes = rows.from_column(2)
        lines.account.leave_out("sets without genes", len(rows) - len(np.unique(index)))
        names = zip(rows.strings(0), rows.strings(1, optional=True), strict=True)
        labels = [f"{n} ({about})" if n in shared else n.rstrip(",") for n, about in names]
        if match(genes, ",").any():  # elsewhere a comma is part of a name: ADE5,7
            weight = _WEIGHT if match(genes, _WEIGHT).all() else r",-?\d+\.\d+$"
            genes = pc.replace_substring_regex(genes, weight, "")
        yield as_arrow(labels).take(index), genes


def is_gmx(lines: Lines) -> bool:
    """Whether a file is GMX: by its name, a row of descriptions, or columns that end early."""
    if lines.is_frame or len(lines.head) < 3 or has_extension(lines.name, "gmt"):
        return has_extension(lines.name, "gmx")
    titles, second, *below = lines.head
    has_gaps = any(not row[0] or "" in row[: extent(row)][2:] for row in below)
    is_widest = extent(titles) >= max(map(extent, lines.head)) > 1 and "" not in titles[:2]
    firsts = [row[0] for row in lines.head if row[0]]
    is_like = (match(second, _DESCRIPTION).all() or has_gaps) and len({*firsts}) > 0.8 * len(firsts)
    is_unnamed_gmx = is_like and is_widest and not _has_header(lines, "gene_sets")
    return bool(has_extension(lines.name, "gmx") or is_unnamed_gmx)


def gmx_members(lines: Lines) -> Members:
    """Spreadsheets of sets often have no descriptions, and then their genes start a row sooner."""
    titles, *below = lines.head
    if repeated := [name for name, count in Counter(titles).items() if name and count > 1]:
        raise InputError(f"{lines.name} has more than one set called {examples(repeated)}.")
    second = below[0] if below else []
    shapes = {_shape(gene) for row in below[1:] for gene in row if gene}
    n_like_genes = sum(_shape(cell) in shapes and cell != "NA" for cell in second)
    if is_described := 2 * n_like_genes <= extent(titles):
        lines.account.note(f"The second row was read as descriptions: {examples(second, 3)}.")
    lines.first_line = lines.numbers[min(int(is_described), len(below))] + 1
    for rows in lines.rows():
        cause = "a column has no name. In GMX, the first row names the sets."
        rows.refuse(rows.extents > extent(titles), cause)
        for column in range(extent(titles)):
            genes = rows.text(column, optional=True)
            genes = genes.filter(pc.not_equal(genes, ""))
            yield as_arrow([titles[column]] * len(genes)), genes


def _has_header(lines: Lines, kind: str) -> bool:
    """Whether a top row has two names of columns, as that of a long table does."""
    listed = listed_names(kind)
    for row in lines.head[:5]:
        names = [cell for cell in row[:50] if is_name(cell, listed)]
        if len(names) == extent(row) > 1 or len(listed.intersection(map(normalised, names))) > 1:
            return True
    return False


def _shape(name: str) -> str:
    """`Aa0` for Sox2, and `A0` for TP53."""
    for kind, mark in {"[A-Z]+": "A", "[a-z]+": "a", "[0-9]+": "0"}.items():
        name = re.sub(kind, mark, name)
    return name


def _shared_names(lines: Lines) -> set[str]:
    """Names of more than one set, which their descriptions must tell apart, as in Reactome.

    Refuses a file without descriptions, in which every set would lose its first gene.
    """
    genes_of: dict[str, dict[str, int]] = defaultdict(dict)
    members = set[str]()
    for rows in lines.rows():
        for index in np.flatnonzero(rows.extents > 2).tolist():
            name, about, *genes = rows.row(index)
            members |= (own := frozenset(genes) - {""})
            if genes_of[name].setdefault(about, hash(own)) != hash(own):
                raise rows.error(index, f"another set is called '{shown(name)}' too. Rename one.")
    if {"0", "1"} <= members and lines.head[-1][1:2] in (["0"], ["1"]):
        raise InputError(f"{lines.name} is a matrix of 0 and 1. Give a row for each set and gene.")
    seconds = {about for name, own in genes_of.items() for about in own if about not in name}
    genes = sorted(second for second in seconds & members if not second.isdecimal())
    are_members = len(genes) > max(1, GENES_AMONG_DESCRIPTIONS * len(seconds))
    are_alike = look_like_genes(seconds) and {*map(_shape, seconds)} & {*map(_shape, members)}
    if are_members or are_alike:
        found = examples(genes or sorted(seconds), 3)
        raise InputError(
            f"The second field of {lines.name} holds genes ({found}), "
            "where GMT has a description. Put an empty field after each set's name. If the sets "
            "are the columns, end the file's name in .gmx."
        )
    shared = {name for name, sets in genes_of.items() if len(set(sets.values())) > 1}
    if shared:
        lines.account.note(
            f"Sets that share a name gain their description: {examples(sorted(shared))}."
        )
    return shared
