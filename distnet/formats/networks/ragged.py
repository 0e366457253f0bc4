"""Formats whose lines or columns differ in length: knowing SIF, GMT and GMX, and reading sets."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.errors import InputError
from distnet.formats.account import examples, shown
from distnet.formats.files import has_extension
from distnet.formats.labels import as_arrow, match
from distnet.formats.layouts import Layout, declared
from distnet.formats.networks.lists import look_like_genes
from distnet.formats.tables import Lines, Table, extent

GENES_AMONG_DESCRIPTIONS = 0.2  # the share above which they are no descriptions
_DESCRIPTION = r"(?i)^(|n/?a|none|null|https?:.*|.+[ =].+)$"
_WEIGHT = r",[+-]?[0-9.]+([eE][+-]?[0-9]+)?$"
Members = Iterator[tuple[pa.Array, pa.Array]]  # the set and the gene of each membership


def ragged_pairs(table: Table, layout: Layout) -> tuple[str, Lines] | tuple[None, None]:
    """SIF or GMT, and its lines, by a file's extension or by the declared form of its rows."""
    if has_extension(table.name, "gmt"):
        return "GMT", gmt_lines(Lines(table.name, table.options))
    if table.is_frame or "second" in layout.columns.keys() - layout.by_position:
        return None, None
    lines = Lines(table.name, table.options)
    if max(map(len, lines.head)) == 1:  # most genes stand alone
        lines = Lines(table.name, table.options, "space")
    rows = ["\t".join(row).rstrip("\t") for row in lines.head if extent(row) > 2]
    for format in declared()["ragged"]:
        is_named = has_extension(table.name, format["name"])
        is_alike = match(rows, f"^({'|'.join(format['named_row' if is_named else 'row'])})$")
        if 2 * is_alike.sum() > len(rows) and (is_named or not table.has_header):
            return format["name"], lines
    return None, None


def ragged_sets(head: list[list[str]]) -> str | None:
    """GMX or GMT, if the first rows of a file that names no columns are no list of members."""
    firsts, widths = [row[0] for row in head if row[0]], set(map(extent, head))
    is_each_once = len(set(firsts)) > 0.8 * len(firsts)
    # Sets in columns have a row of descriptions, or end at different rows.
    has_gaps = any(not row[0] or "" in row[2 : extent(row)] for row in head[2:])
    is_described = len(head) > 2 and match(head[1], _DESCRIPTION).all()
    if is_each_once and (has_gaps or is_described) and extent(head[0]) == max(widths) > 1:
        return "GMX"
    is_ragged = len(widths) > 1 and max(widths) > 3
    return "GMT" if is_ragged or (is_each_once and max(widths) > 2) else None


def gmt_lines(lines: Lines) -> Lines:
    """GMT is split on tabs alone, unless a spreadsheet has saved it another way."""
    tabbed = lines if lines.separator == "\t" else Lines(lines.name, lines.options, "tab")
    lines = tabbed if max(map(extent, tabbed.head)) > 1 else lines
    if lines.separator == " ":
        raise InputError(f"{lines.name} has no tabs, which must separate the fields of GMT.")
    return lines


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
    if match(list(members), r"^(0|-?\d*[.,]\d*[1-9]\d*)$").any():
        raise InputError(f"{lines.name} has numbers for genes. Give a row for each set and gene.")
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
