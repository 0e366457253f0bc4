"""Gene networks: edge lists, SIF, STRING, BioGRID and NDEx."""

import re
from collections import Counter
from typing import Any

import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.data.network import edge_positions
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.datasets import finished, network_of, translated
from distnet.formats.files import beside
from distnet.formats.gene_table import read_gene_table
from distnet.formats.labels import Names, match
from distnet.formats.networks.cx import add_cx, is_cx
from distnet.formats.networks.lists import listed_rows, role_text
from distnet.formats.networks.pairs import PairList, Pairs, regulon_lines, sif_lines, sif_pairs
from distnet.formats.networks.threshold import Threshold
from distnet.formats.read_options import NetworkReadOptions, ReadOptions
from distnet.formats.references import resolved
from distnet.formats.source import Source, is_path, read_options, stored
from distnet.formats.tables import Rows, Table, open_table
from distnet.options import documents

MAIN_ORGANISM_SHARE = 0.9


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
    `source` and `target` (edge), which are names in the coordinate `gene`.
    """
    reading, source = read_options(options), resolved(source, "network")
    if (dataset := stored(source, "network")) is not None:
        if reading.min_score is not None:
            raise InputError("A network store keeps no scores. Use --min-score when importing it.")
        return translated(
            _in_order(dataset) if isinstance(source, xr.Dataset) else dataset, reading
        )
    pairs, info_files = Pairs(), list[str]()
    sources = source if isinstance(source, list | tuple) else [source]
    account = Account.of_several(
        [_add(resolved(item, "network"), pairs, info_files, reading) for item in sources]
    )
    names, first, second, _ = pairs.single(account)
    for url in info_files:
        names = _in_symbols(names, url, account)
    return finished(network_of(names, first, second, account), "network", account, reading)


def _in_order(network: xr.Dataset) -> xr.Dataset:
    """A user's own Dataset may have loops, repeats or unsorted genes."""
    account = Account(**network.attrs["account"])
    ordered = network_of(network["gene"].values, *edge_positions(network), account)
    is_same = ordered.equals(network[["source", "target", "gene"]])
    return network if is_same else ordered.assign_attrs(kind="network", account=account.as_dict())


def _add(source: Source, pairs: Pairs, info_files: list[str], options: ReadOptions) -> Account:
    if is_path(source) and is_cx(source):
        return add_cx(source, pairs, options)
    table = open_table(source, options, kind="pairs")
    if lines := sif_lines(table):
        if options.min_score is not None:
            raise InputError(f"{table.name} is SIF, which has no scores for --min-score.")
        list(sif_pairs(lines, pairs))
        return lines.finish("SIF")
    if regulon_lines(table):
        raise table.refusal(
            "It is GMT, with many genes on a line. A network needs a row for each edge."
        )
    listed, first_batch = PairList.of(table), len(pairs.ends)
    account, organism = table.account, _organism(listed)
    threshold = None if options.min_score is None else _threshold(listed)
    for rows in listed_rows(table, listed.layout):
        weights, reasons = listed.weights(rows), {}
        if organism:
            reasons["rows of other organisms"] = (_taxa(listed, rows) != organism).any(axis=0)
        if threshold:
            reasons[threshold.reason] = threshold.fails(weights)
        elif listed.layout.facts.get("zero_is_no_edge", True):
            reasons["rows that say 0 or no"] = (weights == 0) | (listed.weights(rows, "holds") == 0)
        listed.add(rows.where(account.kept_despite(reasons)) if reasons else rows, pairs)
    listed.require_genes(pairs, first_batch)
    if threshold:
        if not listed.has_numbers:
            raise _no_scores(listed)
        threshold.require_same_scale(account)
    if listed.layout.name == "STRING":
        info_files += _string_info(table, threshold)
    return table.finish(listed.layout.name)


def _threshold(listed: PairList) -> Threshold:
    """Scores are in a listed column, or in the only one beside the genes."""
    columns = listed.layout.columns
    if "weight" not in columns:
        if len(others := listed.table.others(*columns.values())) != 1:
            raise _no_scores(listed)
        columns["weight"] = others[0]
    return Threshold(listed.table.obey("min_score"))


def _no_scores(listed: PairList) -> InputError:
    table = listed.table
    others = [c for c in table.others(*listed.layout.columns.values()) if table.is_numeric(c)]
    remedies = ({"weight_column": table.label(column)} for column in others[:5])
    return table.refusal("It has no listed column of scores for --min-score.", *remedies)


def _string_info(links: Table, threshold: Threshold | None) -> list[str]:
    """The info file beside STRING's links, whose proteins begin with their taxon: 9606.ENSP..."""
    if threshold is None:
        links.account.note(
            "Links of any score were kept; --min-score 700 keeps the confident ones."
        )
    if links.is_frame or not (taxon := re.match(r"\d+(?=\.)", "".join(links.head[0][:1]))):
        return []
    found = beside(links.name, rf"(.*\D)?{taxon[0]}\.protein\.info")[::-1]
    if not found and not links.options.gene_table:
        links.account.note(
            f"Proteins keep their identifiers. For gene symbols, put {taxon[0]}.protein.info "
            "beside the links, or name it with --gene-table."
        )
    version = re.search(r"\.v\d+\.\d", links.name)
    return sorted(found, key=lambda file: not (version and version[0] in file))[:1]


def _in_symbols(names: Names, url: str, account: Account) -> Names:
    symbols = read_gene_table(url).translate(names)
    account.note(f"Gene symbols are from {shown(url.rpartition('/')[2])}.")
    if len(unnamed := names[(symbols == names) & match(names, r"^\d+\.")]):
        account.note(f"{len(unnamed):,} proteins are not in the info file: {examples(unnamed, 3)}.")
    return symbols


def _taxa(listed: PairList, rows: Rows) -> Array:
    return np.stack([np.asarray(role_text(rows, listed.layout, f"taxon{n}")) for n in "12"])


def _organism(listed: PairList) -> str | None:
    """The taxon to keep. A database's file for one organism also has its links with others."""
    table = listed.table
    if not {"taxon1", "taxon2"} <= listed.layout.columns.keys():
        return None
    if given := table.obey("organism"):
        return None if given == "all" else str(given)
    rows_with: Counter[str] = Counter()
    n_rows = 0
    for rows in table.rows():
        first, second = _taxa(listed, rows)
        rows_with.update([*first, *second[second != first]])
        n_rows += len(rows)
    common = sorted(rows_with.items(), key=lambda item: (-item[1], item[0]))
    if common[0][1] < MAIN_ORGANISM_SHARE * n_rows:
        found = examples(f"{taxon} ({count:,} rows)" for taxon, count in common)
        remedies = {"organism": common[0][0]}, {"organism": "all"}
        raise table.refusal(f"It mixes the organisms {found}.", *remedies)
    table.account.note(f"Its organism is taxon {shown(common[0][0])}.")
    return common[0][0]
