"""Gene networks: edge lists, SIF, STRING, BioGRID and NDEx."""

import os
import re
from collections import Counter
from typing import Any

import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.datasets import finished, network_of, translated
from distnet.formats.files import beside
from distnet.formats.gene_table import read_gene_table
from distnet.formats.labels import Names, as_arrow, match
from distnet.formats.layouts import Layout, words
from distnet.formats.networks.cx import is_cx, read_cx
from distnet.formats.networks.lists import listed_rows
from distnet.formats.networks.pairs import (
    ENDS,
    Pairs,
    pair_layout,
    require_ends,
    require_genes,
    role_text,
    sif_pairs,
    weights,
)
from distnet.formats.networks.ragged import ragged_pairs
from distnet.formats.read_options import NetworkReadOptions, ReadOptions
from distnet.formats.references import resolved
from distnet.formats.source import Source, is_path, read_options, stored
from distnet.formats.tables import Rows, Table, open_table
from distnet.omics.network import edge_positions
from distnet.options import documents

MAIN_ORGANISM_SHARE = 0.9
_TOO_LOW = "edges that score below {:g}"


@documents(NetworkReadOptions)
def read_network(source: Source, **options: Any) -> xr.Dataset:
    """Read distinct undirected edges, without self-loops.

    Parameters
    ----------
    source
        An edge list, SIF, CX or CX2, a download of STRING, BioGRID, IntAct or the like, a list of
        any of those to unite, a store, or the name of a reference.

    Returns
    -------
    xarray.Dataset
        `source` and `target` (edge), which are names in the coordinate `gene`.
    """
    reading, source = read_options(options), resolved(source, "network")
    if (dataset := stored(source, "network")) is not None:
        if reading.min_score is not None:
            raise InputError("A network store keeps no scores. Use --min-score when importing it.")
        return translated(
            _in_order(dataset) if isinstance(source, xr.Dataset) else dataset, reading
        )
    sources = source if isinstance(source, list | tuple) else [source]
    parts = [_read(resolved(item, "network"), reading) for item in sources]
    account = Account.of_several([account for account, *_ in parts])
    _, names, first, second = parts.pop()
    for _, more, firsts, seconds in parts:
        first, second = np.r_[first, firsts + len(names)], np.r_[second, seconds + len(names)]
        names = np.r_[names, more]
    return finished(network_of(names, first, second, account), "network", account, reading)


def _in_order(network: xr.Dataset) -> xr.Dataset:
    """A user's own Dataset may have loops, repeats or unsorted genes."""
    account = Account(**network.attrs["account"])
    ordered = network_of(network["gene"].values, *edge_positions(network), account)
    is_same = ordered.equals(network[["source", "target", "gene"]])
    return network if is_same else ordered.assign_attrs(kind="network", account=account.as_dict())


def _read(source: Source, options: ReadOptions) -> tuple[Account, Names, Array, Array]:
    """One file's names, and the two positions of each edge among them."""
    if is_path(source) and is_cx(url := os.fspath(source)):
        pairs = _from_cx(url, options)
        return pairs.account, *pairs.single()[:3]
    table = open_table(source, options, kind="pairs")
    format, lines = ragged_pairs(table, layout := pair_layout(table))
    if format == "GMT":
        cause = "It is GMT, with many genes on a line. A network needs a row for each edge."
        raise table.refusal(cause)
    pairs = sif_pairs(lines) if lines else _from_list(table, layout)
    names, first, second, _ = pairs.single()
    names = _in_symbols(names, table) if layout.name == "STRING" else names
    return pairs.account, names, first, second


def _from_cx(url: str, options: ReadOptions) -> Pairs:
    least = options.obey("min_score")
    attribute = None if least is None else options.obey("weight_column", url) or "weight"
    format, nodes, edges, scores = read_cx(url, attribute)
    pairs = Pairs(Account(url, format))
    pairs.genes.encode(as_arrow(nodes))
    if least is not None:
        _require_same_scale(least, scores, url)
        edges = edges[pairs.account.kept_despite({_TOO_LOW.format(least): ~(scores >= least)})]
    pairs.add(*map(as_arrow, edges.T))
    return pairs


def _from_list(table: Table, layout: Layout) -> Pairs:
    require_ends(table, layout)
    pairs, least, extremes = Pairs(table.finish(layout.name)), table.obey("min_score"), []
    # Of p-values, ranks or distances, a threshold would keep the worst.
    no_scores = words("smaller_is_better") | words("describing")
    others = [column for column in table.unread(layout) if table.titles[column] not in no_scores]
    if least is not None and len(others) == len(table.unread(layout)) == 1:
        layout.columns.setdefault("weight", others[0])
    organism = _organism(table, layout) if {"taxon1", "taxon2"} <= layout.columns.keys() else "all"
    for rows in listed_rows(table, layout):
        scores, reasons = weights(table, rows, layout), {}
        if organism != "all":
            reasons["rows of other organisms"] = (_taxa(rows, layout) != organism).any(axis=0)
        if least is not None:
            reasons[_TOO_LOW.format(least)] = ~(scores >= least)
            extremes += [extreme.reduce(scores, initial=np.nan) for extreme in (np.fmin, np.fmax)]
        elif layout.facts.get("zero_is_no_edge", True):
            holds = weights(table, rows, layout, "holds")
            reasons["rows that say 0 or no"] = (scores == 0) | (holds == 0)
        kept = rows.where(table.account.kept_despite(reasons)) if reasons else rows
        pairs.add(*(role_text(kept, layout, end) for end in ENDS))
    require_genes(table, layout, pairs)
    if least is not None:
        if not np.nan_to_num(extremes).any():
            remedies = [{"weight_column": table.label(c)} for c in others if table.is_numeric(c)]
            raise table.refusal("It has no listed column of scores for --min-score.", *remedies[:5])
        _require_same_scale(least, np.array(extremes), table.name)
    elif layout.name == "STRING":
        table.account.note("Links of any score were kept; --min-score 700 keeps confident ones.")
    return pairs


def _require_same_scale(least: float, scores: Array, source: str) -> None:
    """STRING scores to 1000 in its files, and to 1 on its site."""
    low, high = np.nanmin(scores), np.nanmax(scores)
    if least > high or (0 < least < 1 <= low and high > 100):
        other = least / 1000 if least > high else least * 1000
        raise InputError(
            f"The scores of {source} run from {low:g} to {high:g}, so --min-score {least:g} keeps "
            f"{'no' if least > high else 'every'} edge. Give one on that scale"
            + f", such as {other:g}"
            * int(low <= other <= high)
        )


def _in_symbols(names: Names, links: Table) -> Names:
    """By the info file beside STRING's links, whose proteins begin with their taxon: 9606.ENSP."""
    if links.is_frame or not (taxon := re.match(r"\d+(?=\.)", min(names, default=""))):
        return names
    if not (found := beside(links.name, rf"(.*\D)?{taxon[0]}\.protein\.info")):
        if not links.options.gene_table:
            links.account.note(
                f"Proteins keep their identifiers. For gene symbols, put {taxon[0]}.protein.info "
                "beside the links, or name it with --gene-table."
            )
        return names
    version = re.search(r"\.v\d+\.\d", links.name)
    url = max(reversed(found), key=lambda file: bool(version and version[0] in file))
    symbols, note = read_gene_table(url).translate(names), links.account.note
    note(f"Gene symbols are from {shown(url.rpartition('/')[2])}.")
    if len(unnamed := names[(symbols == names) & match(names, r"^\d+\.")]):
        note(f"{len(unnamed):,} proteins are not in the info file: {examples(unnamed, 3)}.")
    return symbols


def _taxa(rows: Rows, layout: Layout) -> Array:
    return np.stack([np.asarray(role_text(rows, layout, f"taxon{n}")) for n in "12"])


def _organism(table: Table, layout: Layout) -> str:
    """The taxon to keep. A database's file for one organism also has its links with others."""
    if given := table.obey("organism"):
        return str(given)
    rows_with, n_rows = Counter[str](), 0
    for rows in table.rows():
        first, second = _taxa(rows, layout)
        rows_with.update([*first, *second[second != first]])
        n_rows += len(rows)
    common = sorted(rows_with.items(), key=lambda item: (-item[1], item[0]))
    if common[0][1] < MAIN_ORGANISM_SHARE * n_rows:
        found = examples(f"{taxon} ({count:,} rows)" for taxon, count in common)
        remedies = {"organism": common[0][0]}, {"organism": "all"}
        raise table.refusal(f"It mixes the organisms {found}.", *remedies)
    table.account.note(f"Its organism is taxon {shown(common[0][0])}.")
    return common[0][0]
