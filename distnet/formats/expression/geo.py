"""GEO's series matrices, and the platform tables that give the genes of their probes."""

import io
import itertools
import os
import re

from distnet.arrays import Arrays
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.files import beside, first_bytes, text_blocks
from distnet.formats.gene_table import platforms_of
from distnet.formats.labels import Names, as_names
from distnet.formats.layouts import declared, normalised
from distnet.formats.matrices.matrix import Matrix, read_matrix
from distnet.formats.read_options import ReadOptions, TableOptions
from distnet.formats.tables import EmptyTableError, Lines, Table, open_table
from distnet.store.scratch import scratch_path


def read_series(lines: Lines) -> tuple[Table, Matrix]:
    try:
        table = Table(lines, header=True, n_titles=0)
    except EmptyTableError as error:
        advice = "GEO keeps the values of sequencing studies in their supplementary files."
        raise InputError(f"{error} {advice}") from None
    matrix = read_matrix(table, None, [0], unread=())
    if lines.last_remark != "!series_matrix_table_end":
        raise InputError(f"{table.name} is cut short: it has no end mark. Download it again.")
    return table, matrix


def platform_for(table: Table, probes: Names, known: set[str], options: ReadOptions) -> str | None:
    """The platform's table that --gene-table names, or else a series' own if it lies beside it."""
    is_series = "!series_matrix_table_begin" in table.remarks
    start = next(text_blocks(table.name)) if is_series else ""
    named = re.search(r"(?m)^!Sample_platform_id\W+(GPL\d+)", start)
    if given := platforms_of(options):
        own = (url for url in given if named and re.search(rf"{named[1]}(?!\d)[^/]*$", url))
        return next(own, given[0])
    if named is None or known.intersection(probes):
        return None
    if found := beside(table.name, rf"{named[1]}(?!\d)"):
        return found[0]
    table.account.note(
        f"Its rows are named as on the platform {named[1]}. If those are probes, put that table "
        "from GEO beside it, or name it with --gene-table."
    )
    return None


def genes_of_probes(probes: Names, platform: str, known: set[str], account: Account) -> Arrays:
    """Each probe's gene in every column of a platform, and under "" its symbol."""
    table = open_table(_table_in(platform), TableOptions(), header=True)
    table.name, (listed, *columns) = platform, table.whole()
    row_of = {probe: row for row, probe in enumerate(listed)}
    if row_of.keys().isdisjoint(probes):
        raise InputError(
            f"{platform} lists none of the probes of {account.source} ({examples(probes, 3)}), "
            f"but {examples(listed, 3)}. Use the platform that the series names."
        )
    var = {
        title: as_names(_gene(cells[row_of[probe]]) if probe in row_of else "" for probe in probes)
        for title, cells in zip(table.columns[1:], columns, strict=True)
    }
    symbols, file = declared()["words"]["platform_symbols"], shown(os.path.basename(platform))
    account.note(f"Probes were named by {file}. Those of several genes have no name.")
    if table.find(*symbols) is None and any(known.intersection(own) for own in var.values()):
        return var | {"": probes}  # until the regulators choose a column
    return var | {"": var[table.columns[1 if len(var) == 1 else table.require("genes", *symbols)]]}


def _gene(cell: str) -> str:
    """Entries are joined by `///`. In Affymetrix's assignments, each is `accession // symbol`."""
    if "/" in cell or ";" in cell:
        entries = (entry.split("//") for entry in re.split("///|;", cell))
        genes = {fields[min(1, len(fields) - 1)].strip() for fields in entries} - {"", "---"}
        cell = genes.pop() if len(genes) == 1 else ""
    return "" if normalised(cell) in ("", "na") else cell


def _table_in(url: str) -> str:
    """A SOFT file goes on with the tables of all its samples, so the platform's is cut out."""
    if not first_bytes(url).startswith(b"^"):
        return url
    with open(path := scratch_path(os.path.basename(url)), "w", encoding="utf-8") as file:
        for line in itertools.chain.from_iterable(map(io.StringIO, text_blocks(url))):
            if line.startswith("!platform_table_end"):
                break
            if not line.startswith(("^", "!", "#")):
                file.write(line)
    return path
