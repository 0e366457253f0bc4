"""Translating identifiers and old symbols with tables such as HGNC's and STRING's."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from distnet.errors import InputError
from distnet.formats import obeying
from distnet.formats.files import first_bytes, is_web
from distnet.formats.labels import Names, as_names, match
from distnet.formats.layouts import match_layout
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import open_table
from distnet.store import address

# GEO's platform table begins with its column ID, below any remarks. A SOFT file begins with ^.
_PLATFORM = rb'(?i)(\xef\xbb\xbf)?(\^|#ID =|([#!].*\n)*"?ID"?[\t,])'


@dataclass(frozen=True)
class GeneTable:
    """`meanings` lists the approved symbols that each other name may stand for."""

    approved: frozenset[str]
    meanings: dict[str, set[str]]
    is_provisional: bool = False  # another table may know its symbols as old ones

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

    def extended(self, other: "GeneTable") -> "GeneTable":
        """With the names that only another table knows, in this one's symbols."""
        meanings = {name: set(self.translate(symbols)) for name, symbols in other.meanings.items()}
        approved = self.approved | set(self.translate(other.approved))
        return GeneTable(approved, meanings | self.meanings)


def read_gene_table(url: str) -> GeneTable:
    """An approved symbol wins over an identifier, and an identifier over an alias."""
    table = open_table(url, TableOptions(), kind="gene_table")
    layout = match_layout(table, "gene_table")
    roles = [role for role in layout.columns if role not in ("symbol", "status")] if layout else []
    if not layout or not roles:
        raise InputError(
            f"{table.name} is no table of genes, which has a column called symbol and one such as "
            f"entrez_id, ensembl_gene_id or alias_symbol. Its columns are "
            f"{table.listed(range(len(table.columns)))}."
        )
    texts = table.whole(layout.columns.values(), needed=layout.columns["symbol"])
    cells = dict(zip(layout.columns, texts, strict=True))
    symbols = cells["symbol"]
    if "status" in cells:
        symbols[match(cells["status"], "(?i)withdrawn")] = ""
    identifiers: dict[str, set[str]] = defaultdict(set)
    aliases: dict[str, set[str]] = defaultdict(set)
    for role in roles:
        meanings = aliases if role in layout.facts.get("aliases", ()) else identifiers
        for index in np.flatnonzero((cells[role] != "") & (symbols != "")):
            for name in cells[role][index].replace(", ", "|").split("|"):
                meanings[name.removesuffix(".0")].add(symbols[index])
    is_provisional = layout.facts.get("provisional", False)
    return GeneTable(frozenset(symbols) - {""}, {**aliases, **identifiers}, is_provisional)


def gene_table_of(options: TableOptions) -> GeneTable | None:
    """The tables that the options name, as one. All the readers of a job share a reading of it."""
    urls = _obeyed(options, are_platforms=False)
    versions = ["" if is_web(url) else address.filesystem(url).ukey(url) for url in urls]
    return _cached_table(tuple(urls), tuple(versions)) if urls else None


def platforms_of(options: TableOptions) -> list[str]:
    """GEO's platform tables among the gene tables. They name probes, so only arrays use them."""
    return _obeyed(options, are_platforms=True)


def in_symbols(names: Iterable[str], options: TableOptions) -> Names:
    """The names as the gene table has them, if there is one."""
    table = gene_table_of(options)
    return table.translate(names) if table else as_names(names)


def _obeyed(options: TableOptions, are_platforms: bool) -> list[str]:
    given = obeying.values_for("gene_table", options.gene_table, None)
    own = [
        item for item in given if bool(re.match(_PLATFORM, first_bytes(item[1]))) == are_platforms
    ]
    obeying.mark_obeyed(mark for mark, _ in own)
    return [url for _, url in own]


@functools.lru_cache(maxsize=1)
def _cached_table(urls: tuple[str, ...], versions: tuple[str, ...]) -> GeneTable:
    tables = sorted(map(read_gene_table, urls), key=lambda table: table.is_provisional)
    return functools.reduce(GeneTable.extended, tables)
