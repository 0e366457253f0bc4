"""Translating identifiers and old symbols with a table in HGNC's layout."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from distnet.formats.files import first_bytes, is_web
from distnet.formats.labels import Names, as_names, match
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import Table, open_table
from distnet.store import address

# Each as the complete set names it, then as the custom download and BioMart do.
_IDENTIFIERS = (
    ("hgnc_id",),
    ("entrez_id", "NCBI Gene ID", "NCBI Gene ID(supplied by NCBI)", "entrez_gene_id", "entrez"),
    ("ensembl_gene_id", "Ensembl ID(supplied by Ensembl)", "ensembl_id", "ensembl"),
    ("uniprot_ids", "UniProt ID(supplied by UniProt)"),
    ("refseq_accession", "RefSeq IDs"),
)
_ALIASES = (
    ("prev_symbol", "Previous symbols", "Previous symbol"),
    ("alias_symbol", "Alias symbols", "Synonyms"),
)
_SYMBOL = ("symbol", "Approved symbol", "hgnc_symbol", "gene_symbol", "hugo_symbol")


@dataclass(frozen=True)
class GeneTable:
    """`meanings` lists the approved symbols that each other name may stand for."""

    approved: frozenset[str]
    meanings: dict[str, set[str]]

    def translate(self, names: Iterable[str]) -> Names:
        """Each name's approved symbol. An ambiguous or unknown name stays."""
        return as_names(
            next(iter(symbols)) if len(symbols := self.symbols_of(name)) == 1 else name
            for name in names
        )

    def symbols_of(self, name: str) -> set[str]:
        if name in self.approved:
            return {name}
        unversioned = re.sub(r"^((ENS|[NX][MR]_)\w+)\.\d+$", r"\1", name)
        return self.meanings.get(unversioned, set())


def read_gene_table(url: str) -> GeneTable:
    """An approved symbol wins over an identifier, and an identifier over an alias."""
    table = open_table(url, TableOptions(), names=_SYMBOL)
    symbol = table.require("approved symbols", *_SYMBOL)
    identifiers: dict[str, set[str]] = defaultdict(set)
    aliases: dict[str, set[str]] = defaultdict(set)
    columns = [(column, identifiers) for column in _columns(table, _IDENTIFIERS)]
    columns += [(column, aliases) for column in _columns(table, _ALIASES)]
    if not columns:
        table.require("other names", "entrez_id", "ensembl_gene_id", "alias_symbol")
    symbols, *texts = table.whole([symbol, *(column for column, _ in columns)], needed=symbol)
    if (status := table.find("status")) is not None:
        symbols[match(table.whole([status])[0], "(?i)withdrawn")] = ""
    for cells, (_, meanings) in zip(texts, columns, strict=True):
        for index in np.flatnonzero((cells != "") & (symbols != "")):
            for name in cells[index].replace(", ", "|").split("|"):
                meanings[name.removesuffix(".0")].add(symbols[index])
    return GeneTable(frozenset(symbols) - {""}, {**aliases, **identifiers})


def _columns(table: Table, spellings: Iterable[tuple[str, ...]]) -> list[int]:
    return [column for names in spellings if (column := table.find(*names)) is not None]


def gene_table_of(options: TableOptions) -> GeneTable | None:
    """The table that the options name. All the readers of a job share one reading of it."""
    if options.gene_table is None:
        return None
    given = options.gene_table
    first_bytes(
        url := given if isinstance(given, str) else given[0]
    )  # a clear error if there is no such file
    return _cached_table(url, "" if is_web(url) else address.filesystem(url).ukey(url))


def in_symbols(names: Iterable[str], options: TableOptions) -> Names:
    """The names as the gene table has them, if there is one."""
    table = gene_table_of(options)
    return table.translate(names) if table else as_names(names)


@functools.lru_cache(maxsize=1)
def _cached_table(url: str, version: str) -> GeneTable:
    return read_gene_table(url)
