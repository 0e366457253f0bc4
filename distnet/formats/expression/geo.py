"""GEO's series matrices, and the platform tables that give the genes of their probes."""

import io
import itertools
import os
import re

from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.files import beside, first_bytes, text_blocks
from distnet.formats.gene_table import platforms_of
from distnet.formats.labels import Names, as_names
from distnet.formats.layouts import declared, normalised
from distnet.formats.read_options import ReadOptions, TableOptions
from distnet.formats.tables import EmptyTableError, Lines, Table, open_table
from distnet.store.scratch import scratch_path


def series_table(lines: Lines) -> Table:
    try:
        return Table(lines, header=True, n_titles=0)
    except EmptyTableError as error:
        advice = "GEO keeps the values of sequencing studies in their supplementary files."
        raise InputError(f"{error} {advice}") from None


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


def genes_of_probes(probes: Names, platform: str, known: set[str], account: Account) -> Names:
    """Each probe's gene, or "" if it has none or several.

    The probes are in the platform's column that has the most of them, and the genes in the one
    that has the most `known` genes, or else the symbols.
    """
    table = open_table(_table_in(platform), TableOptions(), header=True)
    table.name = platform
    wanted, columns = set(probes), table.whole()
    listed = max(columns, key=lambda cells: len(wanted.intersection(cells)))
    if not wanted.intersection(listed):
        raise InputError(
            f"{platform} lists none of the probes of {account.source} ({examples(probes, 3)}), "
            f"but {examples(listed, 3)}. Use the platform that the series names."
        )
    genes = [[_gene(cell) for cell in cells] if cells is not listed else [] for cells in columns]
    named = table.find(*(symbols := declared()["words"]["platform_symbols"]))
    column = max(range(len(genes)), key=lambda c: (len(known.intersection(genes[c])), c == named))
    if not known.intersection(genes[column]) and len(columns) == 2:
        column = int(columns[0] is listed)
    elif not known.intersection(genes[column]):
        column = table.require("genes", *symbols)
    gene_of = dict(zip(listed, genes[column] or listed, strict=True))
    names = as_names(gene_of.get(probe, "") for probe in probes)
    title, file = shown(table.columns[column]), shown(os.path.basename(platform))
    account.note(f"Probes were named by the column {title} of {file}.")
    return names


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
