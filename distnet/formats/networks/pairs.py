"""What networks and regulatory edge lists share: rows that join two genes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.datasets import require_few_genes
from distnet.formats.files import has_extension
from distnet.formats.labels import Coded, Labels, Names, as_arrow, match
from distnet.formats.layouts import Layout, declared, is_word, match_layout
from distnet.formats.networks.gmt import gmt_lines
from distnet.formats.networks.lists import distinct_cells, look_like_genes, role_text, says_no
from distnet.formats.tables import Lines, Rows, Table
from distnet.formats.words import single_genes

_NUMBER = r"(?i)^[+-]?\d*[.,]?\d+(e[+-]?\d+)?$"
_FRACTION = r"(?i)^[+-]?\d*[.,]\d*[1-9]\d*$|^[\d.,]+e[+-]\d+$"
_NO_NAME = r"(?i)^(true|false|yes|no|https?:.*|.+ .+ .+)$"
ENDS = ("first", "second")


class Pairs:
    """Pairs of genes, as positions among the names that were seen."""

    def __init__(self) -> None:
        self.genes = Labels()
        self.ends = [np.empty((2, 0), np.int32)]

    def add(self, first: pa.Array, second: pa.Array, account: Account) -> Array:
        """Add the pairs that have both names, and tell which those are."""
        is_whole = pc.and_(pc.not_equal(first, ""), pc.not_equal(second, ""))
        account.leave_out("rows without both genes", is_whole.false_count)
        both = pa.concat_arrays([first.filter(is_whole), second.filter(is_whole)])
        self.ends.append(self.genes.encode(both).reshape(2, -1))
        require_few_genes(len(self.genes), account.source)
        return is_whole.to_numpy(zero_copy_only=False)

    def single(self, account: Account) -> tuple[Names, Array, Array, Array]:
        """The names, and each pair of single genes: its two positions, and which pair it was."""
        self.ends = [ends := np.concatenate(self.ends, axis=1)]
        names, position, cell = single_genes(self.genes.names, ends.ravel(), account)
        n_pairs = ends.shape[1]
        if np.array_equal(cell, np.arange(ends.size)):
            return names, position[:n_pairs], position[n_pairs:], cell[:n_pairs]
        genes = pd.DataFrame({"gene": position, "pair": cell % n_pairs})
        both = genes[cell < n_pairs].merge(genes[cell >= n_pairs], on="pair")
        first, second, pair = both[["gene_x", "gene_y", "pair"]].to_numpy().T
        return names, first, second, pair


@dataclass
class PairList:
    """A table with a pair in each row, and its layout. Unnamed ends go by position."""

    table: Table
    layout: Layout
    is_by_position: bool = False
    has_numbers: bool = False  # whether its weights have been numbers, and not words

    @classmethod
    def of(cls, table: Table) -> "PairList":
        given = dict(zip(ENDS, named_ends(table), strict=False))
        layout = match_layout(table, "pairs", weight=table.column_of("weight_column"), **given)
        assert layout is not None  # the last needs nothing
        if problem := layout.facts.get("refuse"):
            raise table.refusal(problem)
        if given:  # whole cells, whatever the layout would extract
            extract = layout.facts.get("extract", {}).items()
            own = {role: pattern for role, pattern in extract if role not in ENDS}
            layout = replace(layout, facts={**layout.facts, "extract": own, "directed": True})
        columns = dict(layout.columns)
        free = table.others(*columns.values(), 0 if table.has_row_numbers else None)
        missing = [end for end in ENDS if end not in columns]
        if len(free) < len(missing):
            cells = table.columns if table.has_header else table.head[0]
            raise table.refusal(
                f"It has one column of genes at most ({examples(cells)}), but an edge needs two, "
                "separated by a tab, a comma, a semicolon or spaces."
            )
        roles = missing + ["weight"] * (not table.has_header and not layout.facts.get("row"))
        columns = dict(zip(roles, free, strict=False)) | columns
        if not table.has_header and "weight" in columns:
            columns.setdefault("effect", columns["weight"])
        return cls(table, replace(layout, columns=columns), is_by_position=bool(missing))

    def add(self, rows: Rows, pairs: Pairs) -> Array:
        first, second = (role_text(rows, self.layout, end) for end in ENDS)
        return pairs.add(first, second, self.table.account)

    def weights(self, rows: Rows, role: str = "weight") -> Array:
        """A role's numbers. Of words, those that say no weigh 0 and any others 1."""
        if role not in self.layout.columns:
            return np.ones(len(rows))
        cells = role_text(rows, self.layout, role, optional=True)
        try:
            values = rows.parsed(cells, [self.layout.columns[role]])[:, 0]
        except InputError as error:
            if not match(cells.unique(), _NUMBER).any():
                return 1.0 - says_no(cells)
            dropping = self.table.flags(drop_columns=self.table.label(self.layout.columns[role]))
            raise InputError(f"{error} If these are no weights, add {dropping}") from None
        self.has_numbers |= role == "weight" and not np.isnan(values).all()
        return values

    def signs(self, rows: Rows) -> Array:
        """1, -1 or 0 for each row, from a column of signs, of words for them, or of two flags."""
        columns, signs = self.layout.columns, np.zeros(len(rows))
        if "up" in columns and "down" in columns:
            up, down = (is_word(rows.text(columns[r], True), "yes") for r in ("up", "down"))
            return up.astype(float) - down
        for role in ("effect", "sign"):
            if role in columns:
                cells = rows.text(columns[role], optional=True)
                said = signs_of(cells)
                if role == "sign" and match(cells, _NUMBER).any():
                    said = np.sign(np.nan_to_num(rows.numbers(columns[role], optional=True)))
                signs = np.where(said != 0, said, signs)
        return signs

    def require_genes(self, pairs: Pairs, first_batch: int = 0) -> None:
        """Refuse columns that hold values, or that were taken by position and are unlike."""
        table, names, columns = self.table, pairs.genes.names, self.layout.columns
        is_used = np.zeros((2, len(names)), dtype=bool)
        for ends in pairs.ends[first_batch:]:
            is_used[0, ends[0]] = is_used[1, ends[1]] = True
        sides = [names[used] for used in is_used]
        # Numbers can be Entrez genes, but not fractions or the marks of an adjacency matrix.
        are_numbers = [2 * match(side, _NUMBER).sum() > len(side) for side in sides]
        are_values = any(
            is_numbered and ({*side} <= {"0", "1"} or match(side, _FRACTION).any())
            for side, is_numbered in zip(sides, are_numbers, strict=True)
        )
        third = set[str]()
        is_unread = self.is_by_position and not table.has_header and not self.has_numbers
        if is_unread and "weight" in columns:
            third = set(distinct_cells(table, [columns["weight"]]))
        are_words = any(2 * match(side, _NO_NAME).sum() > len(side) for side in sides)
        if are_values or (self.is_by_position and (are_words or are_numbers[0] != are_numbers[1])):
            cause = f"({examples(sides[0], 3)}; and {examples(sides[1], 3)}) are not both genes."
            two = [{"gene_column": "A,B"}] * (len(table.columns) > 2)
            raise table.refusal(
                f"Its columns {table.listed(columns[end] for end in ENDS)} {cause}", *two
            )
        if look_like_genes(third) or 5 * len(third.intersection(names)) > len(third):
            cause = (
                f"It has several genes in a row ({examples(table.head[0])}). Give each edge a row "
                "of its own, or say which two columns are its genes."
            )
            raise table.refusal(cause, {"gene_column": "1,2"}, {"gene_column": "1,3"})


def signs_of(cells: pa.Array) -> Array:
    meanings = {word: int(sign) for sign, own in declared()["signs"].items() for word in own}
    return Coded.of([cells]).map(lambda cell: meanings.get(cell.casefold(), 0), float)


def regulon_lines(table: Table) -> Lines | None:
    """A table's lines if it is GMT, with a set for each regulator."""
    layout = match_layout(table, "pairs")
    is_list = bool(layout and "second" in layout.columns) or bool(named_ends(table))
    if table.is_frame or (is_list and not has_extension(table.name, "gmt")):
        return None
    return gmt_lines(Lines(table.name, table.options), "pairs")


def sif_lines(table: Table) -> Lines | None:
    """A table's lines if it is SIF: a gene, a kind of interaction, and any number of genes."""
    if table.is_frame or has_extension(table.name, "gmt") or named_ends(table):
        return None
    is_called_so = has_extension(table.name, "sif")
    layout = match_layout(table, "pairs")
    if (layout and "second" in layout.columns) or (table.has_header and not is_called_so):
        return None
    lines = Lines(table.name, table.options)
    if max(map(len, lines.head)) == 1:
        lines = Lines(table.name, table.options, "space")
    triples = [row for row in lines.head if any(row[2:])]
    if not triples:
        return None
    kinds = as_arrow([row[1] for row in triples])
    is_listed = is_word(kinds, "interactions") | (
        (signs_of(kinds) != 0) & (len(table.columns) == 3)
    )
    is_listed &= ~match(kinds, "^[A-Z]+$")  # PP and GL may be genes
    is_listed |= [row[1].islower() and (row[0] + row[2]).isupper() for row in triples]
    has_weights = match([triples[0][2]], _NUMBER)[0] and not match(triples[0][:1], _NUMBER)[0]
    return lines if (is_called_so or is_listed.mean() > 0.5) and not has_weights else None


def sif_pairs(lines: Lines, pairs: Pairs) -> Iterator[Array]:
    """Add the pairs of SIF, and give the sign of each."""
    for rows in lines.rows():
        rows.refuse(rows.extents == 2, "a SIF row needs a gene after the interaction.")
        index, partners = rows.from_column(2)
        pairs.genes.encode(rows.text(0))  # a gene may stand alone
        is_whole = pairs.add(rows.text(0).take(index), partners, lines.account)
        yield signs_of(rows.text(1, optional=True))[index[is_whole]]


def named_ends(table: Table) -> list[int]:
    """The two columns that `--gene-column A,B` names. One name is meant for another input."""
    for mark, names in table.options.values_for("gene_column", table.name):
        found = [table.called(name.strip(), mark) for name in names.split(",")]
        if len(ends := [column for column in found if column is not None]) == len(found) == 2:
            table.account.obey(mark)
            return ends
    return []
