"""Regulator-target pairs: priors, gold standards and any tool's predictions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc
import xarray as xr

from distnet.arrays import Array, Arrays
from distnet.formats.account import Account, examples
from distnet.formats.datasets import edges_of, finished, translated, with_negatives
from distnet.formats.gene_table import in_symbols
from distnet.formats.labels import Names, match
from distnet.formats.layouts import match_layout, words
from distnet.formats.matrices.matrix import is_matrix, read_matrix
from distnet.formats.networks.gmt import gmt_members
from distnet.formats.networks.lists import distinct_cells, listed_rows
from distnet.formats.networks.pairs import (
    PairList,
    Pairs,
    named_ends,
    regulon_lines,
    sif_lines,
    sif_pairs,
)
from distnet.formats.read_options import ExpressionReadOptions, TableOptions
from distnet.formats.source import Source, read_options, stored
from distnet.formats.tables import Lines, Table, is_number, open_table
from distnet.options import documents

MAX_COLUMNS_OF_A_LIST = 50  # among more columns of numbers, TF and TG are genes
MIN_ROWS_IN_ORDER = 20
_REGULON_SUFFIX = r"(_extended)?[ _]?\(([+-]|\d+g)\)$"  # pySCENIC's SOX2(+), SCENIC's SOX2 (31g)


@documents(ExpressionReadOptions)
def read_edges(
    source: Source, *, regulators: Iterable[str] | None = None, ranked: bool = False, **options: Any
) -> xr.Dataset:
    """Read directed pairs of regulator and target.

    Parameters
    ----------
    source
        A list of regulator, target and perhaps weight, a matrix of targets by regulators, or
        regulons as GMT.
    regulators
        Known regulators, which show if a matrix, or a list without names, is the other way round.
    ranked
        The pairs are predictions, so no column that could rank them may be passed over.

    Returns
    -------
    `pair_regulator` and `pair_target` (pair), with any `weight` and `sign`. The rows of a list
    that say no are kept apart, as `negative_regulator` and `negative_target`.
    """
    reading = read_options(options)
    if (dataset := stored(source, "edges")) is not None:
        return translated(dataset, reading)
    table = open_table(source, reading, kind="pairs")
    known, pairs = set(() if regulators is None else regulators), Pairs()
    layout = match_layout(table, "pairs")
    roles = layout.columns.keys() if layout else set[str]()
    is_named = {"first", "second"} <= roles or "weight" in roles
    is_list = (is_named and len(table.columns) < MAX_COLUMNS_OF_A_LIST) or named_ends(table)
    if lines := sif_lines(table):
        account = lines.finish("SIF")
        dataset = _signed(pairs, list(sif_pairs(lines, pairs)), account)
    elif not is_list and is_matrix(table):
        dataset, account = _from_matrix(table, source, known), table.finish("matrix of pairs")
    elif lines := regulon_lines(table):
        account = lines.finish("regulons as GMT")
        dataset = _signed(pairs, list(_regulon_pairs(lines, pairs)), account)
    else:
        listed = PairList.of(table)
        dataset, account = _from_list(listed, known, ranked), table.finish(listed.layout.name)
    return finished(dataset, "edges", account, reading)


def _regulon_pairs(lines: Lines, pairs: Pairs) -> Iterable[Array]:
    for regulon, target in gmt_members(lines):
        regulator = pc.replace_substring_regex(regulon, _REGULON_SUFFIX, "")
        signs = match(regulon, r"\(\+\)$").astype(float) - match(regulon, r"\(-\)$")
        yield signs[pairs.add(regulator, target, lines.account)]


def _signed(pairs: Pairs, signs: list[Array], account: Account) -> xr.Dataset:
    names, first, second, row = pairs.single(account)
    sign = np.concatenate([[], *signs])[row]
    return edges_of((names, first), (names, second), {"sign": sign} if sign.any() else {}, account)


def _from_matrix(table: Table, source: Source, known: set[str]) -> xr.Dataset:
    layout = match_layout(table, "pair_matrix")
    matrix = read_matrix(table, source, list(layout.columns.values()) if layout else None)
    row_names, column_names = matrix.row_names[0], matrix.columns
    rows, columns, weight = map(np.concatenate, zip(*matrix.cells.parts(), strict=True))
    matrix.cells.discard()
    if not layout and 2 * len(set(row_names)) <= len(row_names):
        raise table.refusal(
            f"Its first column repeats names ({examples(row_names, 3)}), so it is no matrix of "
            "targets by regulators. If it is a list, say which columns hold regulator and target.",
            {"gene_column": ",".join(map(table.label, table.data_columns[:2]))},
        )
    is_kept = ~np.isnan(weight) & (row_names != "")[rows] & (column_names != "")[columns]
    table.account.leave_out("cells without a value or a name", (~is_kept).sum())
    regulators, targets = (column_names, columns[is_kept]), (row_names, rows[is_kept])
    is_called_so = not known and table.titles[0] in words("regulator_columns")
    if is_called_so or _is_other_way_round(column_names, row_names, known, table.options):
        regulators, targets = targets, regulators
    side = "rows" if regulators[0] is row_names else "columns"
    table.account.note(f"Its regulators are the {side}: {examples(regulators[0], 3)}.")
    values = {"weight": weight[is_kept]}
    if (weight < 0).any():
        values["sign"] = np.sign(values["weight"])
    return edges_of(regulators, targets, values, table.account)


def _from_list(listed: PairList, known: set[str], ranked: bool) -> xr.Dataset:
    table, account, pairs, said = listed.table, listed.table.account, Pairs(), []
    if ranked:
        _choose_ranking(listed)
    for rows in listed_rows(table, listed.layout):
        holds = np.ones(len(rows), dtype=bool) if ranked else listed.weights(rows, "holds") != 0
        measures = listed.weights(rows), holds, listed.signs(rows).astype(np.int8)
        is_whole = listed.add(rows, pairs)
        said.append([measure[is_whole] for measure in measures])
    listed.require_genes(pairs)
    names, first, second, row = pairs.single(account)
    weight, holds, sign = (np.concatenate(parts)[row] for parts in zip(*said, strict=True))
    del said, row
    values = _values(listed, weight, sign, ranked)
    is_missing = np.isnan(weight) & listed.has_numbers
    is_denied = ~is_missing & ((values.get("weight", weight) == 0) | ~holds)
    account.leave_out("pairs without a weight", is_missing.sum())
    account.leave_out("pairs marked 0 or no", is_denied.sum())
    left, right = (names[np.bincount(end, minlength=len(names)) > 0] for end in (first, second))
    is_undirected = not listed.layout.facts.get("directed")
    if is_undirected and _is_other_way_round(left, right, known, table.options):
        account.note("Its second column holds the regulators, and its first the targets.")
        first, second = second, first
    is_kept = ~is_missing & ~is_denied
    values = {name: column[is_kept] for name, column in values.items()}
    edges = edges_of((names, first[is_kept]), (names, second[is_kept]), values, account)
    if ranked or not is_denied.any():
        return edges
    return with_negatives(edges, names[first[is_denied]], names[second[is_denied]])


def _choose_ranking(listed: PairList) -> None:
    """Predictions without a listed weight go by their one other column of numbers, or by p."""
    table, columns = listed.table, listed.layout.columns
    if "weight" in columns:
        return
    unread = (
        c for c in table.others(*columns.values()) if table.titles[c] not in words("describing")
    )
    others = [c for c in unread if any(map(is_number, distinct_cells(table, [c], limit=100)))]
    scores = [c for c in others if table.titles[c] not in words("smaller_is_better")] or others
    if len(scores) > 1:
        cause = f"It could be ranked by several columns ({table.listed(scores)})."
        raise table.refusal(cause, *({"weight_column": table.label(c)} for c in scores[:5]))
    if scores or "holds" in columns:
        columns["weight"] = scores[0] if scores else columns["holds"]
        table.account.note(f"Pairs are ranked by the column {table.label(columns['weight'])}.")


def _values(listed: PairList, weight: Array, sign: Array, ranked: bool) -> Arrays:
    """The `weight` and `sign` that the whole list turns out to have."""
    table, columns = listed.table, listed.layout.columns
    values = {"sign": sign} if sign.any() else {}
    if "sign" in columns and "weight" not in columns and 0 < 2 * np.count_nonzero(sign) < len(sign):
        name = table.label(columns["sign"])
        cause = f"Most rows have no sign in the column {name}, and may be no edges."
        raise table.refusal(cause, {"weight_column": name}, {"drop_columns": name})
    if not listed.has_numbers:
        return values
    if np.isinf(weight).any():
        raise table.refusal("It has an infinite weight. Make it finite.")
    if (title := table.titles[columns["weight"]]) in words("smaller_is_better"):
        table.account.note("The smaller its weight, the better a pair ranks.")
        if "rank" in title:
            return values | {"weight": 1 / (1 + weight - np.nanmin(weight))}
        tiny = np.finfo(float).tiny
        return values | {"weight": np.maximum(-np.log10(np.maximum(weight, tiny)), tiny)}
    is_listed = title in words("weight_columns")
    if ranked and not is_listed and not table.column_of("weight_column"):
        _require_falling(table, weight, columns["weight"])
    # Other negative numbers, such as the change after a knock-down, need not mean repression.
    are_signs = is_listed or not title or np.isin(weight, (-1, 0, 1)).all()
    if not values and are_signs and (weight < 0).any():
        values["sign"] = np.sign(np.nan_to_num(weight))
    return values | {"weight": weight}


def _require_falling(table: Table, weight: Array, column: int) -> None:
    """Lists put their best pairs first, so a column that only rises may be no score."""
    if (np.diff(weight, prepend=0) >= 0).all() and len(np.unique(weight)) >= MIN_ROWS_IN_ORDER:
        raise table.refusal(
            "Its numbers rise from row to row, as ranks and p-values do. If they are, call their "
            "column rank or p. If the largest is the best:",
            {"weight_column": table.label(column)},
        )


def _is_other_way_round(usual: Names, other: Names, known: set[str], options: TableOptions) -> bool:
    """Whether the side that usually has the targets is clearly the one with the regulators."""
    usual_share, other_share = (
        len(known.intersection(in_symbols(names, options))) / max(1, len(names))
        for names in (usual, other)
    )
    return other_share > 0.5 and other_share > 2 * usual_share and len(other) <= len(usual)
