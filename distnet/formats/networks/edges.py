"""Regulator-target pairs: priors, gold standards and any tool's predictions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc
import xarray as xr

from distnet.arrays import Array, Arrays
from distnet.formats.account import examples
from distnet.formats.datasets import edges_of, finished, translated, with_negatives
from distnet.formats.gene_table import in_symbols
from distnet.formats.labels import Coded, Names, as_arrow, match
from distnet.formats.layouts import Layout, match_layout, words
from distnet.formats.matrices.matrix import is_matrix, read_matrix
from distnet.formats.networks.lists import distinct_cells, listed_rows
from distnet.formats.networks.pairs import (
    ENDS,
    Pairs,
    pair_layout,
    require_ends,
    require_genes,
    role_text,
    sif_pairs,
    signs,
    weights,
)
from distnet.formats.networks.ragged import gmt_members, ragged_pairs
from distnet.formats.read_options import ExpressionReadOptions
from distnet.formats.source import Source, read_options, stored
from distnet.formats.tables import Lines, Table, is_number, open_table
from distnet.options import documents

MAX_COLUMNS_OF_A_LIST = 50  # among more columns of numbers, TF and TG are genes
MIN_IN_ORDER = 20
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
    xarray.Dataset
        `pair_regulator` and `pair_target` (pair), with any `weight` and `sign`. The rows of a list
        that say no are kept apart, as `negative_regulator` and `negative_target`.
    """
    reading = read_options(options)
    if (dataset := stored(source, "edges")) is not None:
        return translated(dataset, reading)
    table = open_table(source, reading, kind="pairs")
    known, layout = set(() if regulators is None else regulators), pair_layout(table)
    named = layout.columns.keys() - layout.by_position
    is_short = len(table.columns) < MAX_COLUMNS_OF_A_LIST or "," in (reading.gene_column or "")
    is_list = is_short and (named >= {*ENDS} or "weight" in named)
    format, lines = ragged_pairs(table, layout)
    if lines or (not is_list and is_matrix(table)):
        if lines:
            pairs = sif_pairs(lines) if format == "SIF" else _regulons(lines)
        else:
            pairs = _from_matrix(table, source, known)
        names, first, second, values = pairs.single()
        values, account = {n: v for n, v in values.items() if v.any()}, pairs.account
        dataset = edges_of((names, first), (names, second), values, account)
    else:
        dataset, account = _from_list(table, layout, known, ranked), table.finish(layout.name)
    return finished(dataset, "edges", account, reading)


def _regulons(lines: Lines) -> Pairs:
    pairs = Pairs(lines.finish("regulons as GMT"))
    for regulon, target in gmt_members(lines):
        sign = match(regulon, r"\(\+\)$").astype(np.int8) - match(regulon, r"\(-\)$")
        pairs.add(pc.replace_substring_regex(regulon, _REGULON_SUFFIX, ""), target, sign=sign)
    return pairs


def _from_matrix(table: Table, source: Source, known: set[str]) -> Pairs:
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
    sides = {"columns": (column_names, columns), "rows": (row_names, rows)}
    if table.titles[0] in words("regulator_columns"):
        is_turned = not _is_other_way_round(row_names, column_names, known, table)
    else:
        is_turned = _is_other_way_round(column_names, row_names, known, table)
    order = ["rows", "columns"] if is_turned else ["columns", "rows"]
    table.account.note(f"Its regulators are the {order[0]}: {examples(sides[order[0]][0], 3)}.")
    ends = (Coded(as_arrow(names), at[is_kept]) for names, at in map(sides.__getitem__, order))
    pairs, weight = Pairs(table.finish("matrix of pairs")), weight[is_kept]
    signed = {"sign": np.sign(weight)} if (weight < 0).any() else {}
    pairs.add_cells(*ends, weight=weight, **signed)
    return pairs


def _from_list(table: Table, layout: Layout, known: set[str], ranked: bool) -> xr.Dataset:
    require_ends(table, layout)
    account, pairs = table.account, Pairs(table.account)
    if ranked and "weight" not in layout.columns:
        _choose_ranking(table, layout)
    is_scored = ranked and "weight" in layout.columns  # then a yes or no is the known answer
    for rows in listed_rows(table, layout):
        holds = (weights(table, rows, layout, "holds") != 0) | is_scored
        ends = (role_text(rows, layout, end) for end in ENDS)
        pairs.add(*ends, weight=weights(table, rows, layout), sign=signs(rows, layout), holds=holds)
    require_genes(table, layout, pairs)
    left, right = pairs.sides()
    names, first, second, said = pairs.single()
    if not layout.facts["directed"] and _is_other_way_round(left, right, known, table):
        account.note("Its second column holds the regulators, and its first the targets.")
        first, second = second, first
    values = _values(table, layout, said["weight"], said["sign"], ranked)
    is_missing = np.isnan(said["weight"]) & ("weight" in values)
    is_denied = ~is_missing & ((values.get("weight", said["weight"]) == 0) | ~said["holds"])
    reasons = {"pairs without a weight": is_missing, "pairs marked 0 or no": is_denied}
    is_kept = account.kept_despite(reasons)
    values = {name: column[is_kept] for name, column in values.items()}
    edges = edges_of((names, first[is_kept]), (names, second[is_kept]), values, account)
    if ranked or not is_denied.any():
        return edges
    return with_negatives(edges, names[first[is_denied]], names[second[is_denied]])


def _choose_ranking(table: Table, layout: Layout) -> None:
    """Predictions without a listed weight go by their one other column of numbers, or by p."""
    unread = (c for c in table.unread(layout) if table.titles[c] not in words("describing"))
    others = [c for c in unread if any(map(is_number, distinct_cells(table, c, limit=100)))]
    scores = [c for c in others if table.titles[c] not in words("smaller_is_better")] or others
    if len(scores) > 1:
        cause = f"It could be ranked by several columns ({table.listed(scores)})."
        raise table.refusal(cause, *({"weight_column": table.label(c)} for c in scores[:5]))
    if scores:
        layout.columns["weight"] = scores[0]
        table.account.note(f"Pairs are ranked by the column {table.label(scores[0])}.")


def _values(table: Table, layout: Layout, weight: Array, sign: Array, ranked: bool) -> Arrays:
    """The `weight` and `sign` that the whole list turns out to have."""
    columns, values = layout.columns, {"sign": sign} if sign.any() else {}
    if "sign" in columns and "weight" not in columns and 0 < 2 * np.count_nonzero(sign) < len(sign):
        name = table.label(columns["sign"])
        cause = f"Most rows have no sign in the column {name}, and may be no edges."
        raise table.refusal(cause, {"weight_column": name}, {"drop_columns": name})
    if np.isinf(weight).any():
        raise table.refusal("It has an infinite weight. Make it finite.")
    title = table.titles[columns["weight"]] if "weight" in columns else ""
    if title in words("smaller_is_better") and not np.isnan(weight).all():
        table.account.note("The smaller its weight, the better a pair ranks.")
        if "rank" in title:
            return values | {"weight": 1 / (1 + weight - np.nanmin(weight))}
        tiny = np.finfo(float).tiny
        return values | {"weight": np.maximum(-np.log10(np.maximum(weight, tiny)), tiny)}
    if not (np.abs(weight) > 0).any():  # words, if anything
        return values
    is_listed = title in words("weight_columns")
    is_doubted = ranked and not is_listed and table.column_of("weight_column") is None
    if is_doubted and (np.diff(weight, prepend=0) >= 0).all() and len({*weight}) >= MIN_IN_ORDER:
        raise table.refusal(
            "Its numbers rise from row to row, as ranks and p-values do. If they are, call their "
            "column rank or p. If the largest is the best:",
            {"weight_column": table.label(columns["weight"])},
        )
    # Other negative numbers, such as the change after a knock-down, need not mean repression.
    are_signs = is_listed or not title or np.isin(weight, (-1, 0, 1)).all()
    if not values and are_signs and (weight < 0).any():
        values["sign"] = np.sign(np.nan_to_num(weight))
    return values | {"weight": weight}


def _is_other_way_round(usual: Names, other: Names, known: set[str], table: Table) -> bool:
    """Whether the side that usually has the targets is clearly the one with the regulators."""
    usual_share, other_share = (
        len(known.intersection(in_symbols(names, table.options))) / max(1, len(names))
        for names in (usual, other)
    )
    return other_share > 0.5 and other_share > 2 * usual_share and len(other) <= len(usual)
