"""What networks and regulatory edge lists share: rows that join two genes."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array, Arrays
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.datasets import require_few_genes, require_unmerged
from distnet.formats.labels import Coded, Labels, Names, match
from distnet.formats.layouts import Layout, declared, is_word
from distnet.formats.networks.lists import distinct_cells, look_like_genes, says_no
from distnet.formats.tables import Lines, Rows, Table
from distnet.formats.words import single_genes

ENDS = ("first", "second")
_NUMBER = r"(?i)^[+-]?\d*[.,]?\d+(e[+-]?\d+)?$"
_FRACTION = r"(?i)^[+-]?\d*[.,]\d*[1-9]\d*$|^[\d.,]+e[+-]\d+$"
_NO_NAME = r"(?i)^(true|false|yes|no|https?:.*|.+ .+ .+)$"


class Pairs:
    """Pairs of genes, as positions among the names that were seen, and any values of each."""

    def __init__(self, account: Account) -> None:
        self.account, self.genes = account, Labels()
        self.n_rows, self.n_unnamed = 0, 0  # the rows that have a second gene, and no first
        self._ends = [np.empty((2, 0), np.int32)]
        self._values: dict[str, list[Array]] = defaultdict(list)

    def add(self, first: pa.Array, second: pa.Array, **values: Array) -> None:
        is_whole = pc.and_(pc.not_equal(first, ""), has_second := pc.not_equal(second, ""))
        self.n_rows += has_second.true_count
        self.n_unnamed += has_second.true_count - is_whole.true_count
        self.account.leave_out("rows without both genes", is_whole.false_count)
        both = pa.concat_arrays([first.filter(is_whole), second.filter(is_whole)])
        self._ends.append(self.genes.encode(both).reshape(2, -1))
        require_few_genes(len(self.genes), self.account.source)
        for name, column in values.items():
            self._values[name].append(column[np.asarray(is_whole)])

    def add_cells(self, first: Coded, second: Coded, **values: Array) -> None:
        """As `add`, for the cells of a matrix, whose few names are numbered only once."""
        self._ends.append(np.stack([self.genes.encode(e.words)[e.codes] for e in (first, second)]))
        for name, column in values.items():
            self._values[name].append(column)

    def sides(self) -> list[Names]:
        """The distinct names at each end."""
        is_used = np.zeros((2, len(self.genes)), dtype=bool)
        for first, second in self._ends:
            is_used[0, first] = is_used[1, second] = True
        return [self.genes.names[used] for used in is_used]

    def single(self) -> tuple[Names, Array, Array, Arrays]:
        """Hand over the names, and each pair of single genes: its two positions, and its values."""
        ends, self._ends = np.concatenate(self._ends, axis=1), []
        values = {name: np.concatenate(self._values.pop(name)) for name in list(self._values)}
        names, position, cell = single_genes(self.genes.names, ends.ravel(), self.account)
        n_pairs = ends.shape[1]
        if np.array_equal(cell, np.arange(ends.size)):
            return names, position[:n_pairs], position[n_pairs:], values
        genes = pd.DataFrame({"gene": position, "pair": cell % n_pairs})
        both = genes[cell < n_pairs].merge(genes[cell >= n_pairs], on="pair")
        first, second, pair = both[["gene_x", "gene_y", "pair"]].to_numpy().T
        return names, first, second, {name: column[pair] for name, column in values.items()}


def pair_layout(table: Table) -> Layout:
    """A table's layout as a list of pairs. `--gene-column A,B` names its ends, in order."""
    given: dict[str, int | None] = {}
    for mark, names in table.options.values_for("gene_column", table.name):
        found = [table.called(name.strip(), mark) for name in names.split(",")]
        if len(found) == 2 and None not in found:  # one name is meant for another input
            table.account.obey(mark)
            given = dict(zip(ENDS, found, strict=True))
    roles = [*ENDS] if table.has_header else [*ENDS, "weight"]
    layout = table.layout("pairs", *roles, weight=table.column_of("weight_column"), **given)
    if problem := layout.facts.get("refuse"):
        raise table.refusal(problem)
    if not table.has_header and "weight" in layout.columns:
        layout.columns.setdefault("effect", layout.columns["weight"])
    extract = {role: p for role, p in layout.facts.get("extract", {}).items() if role not in given}
    facts = {"extract": extract, "directed": bool(given) or layout.facts.get("directed")}
    return replace(layout, facts={**layout.facts, **facts})


def role_text(rows: Rows, layout: Layout, role: str) -> pa.Array:
    """A role's cells, or the part of each that the layout says to `extract`."""
    cells = rows.text(layout.columns[role], optional=role not in ENDS)
    if pattern := layout.facts["extract"].get(role.rstrip("12")):
        return pc.struct_field(pc.extract_regex(cells, pattern), 0).fill_null("")
    return cells


def weights(table: Table, rows: Rows, layout: Layout, role: str = "weight") -> Array:
    """A role's numbers, or NaN. Of words, those that say no weigh 0."""
    if role not in layout.columns:
        return np.full(len(rows), np.nan)
    try:
        return rows.parsed(cells := role_text(rows, layout, role), [layout.columns[role]])[:, 0]
    except InputError as error:
        if not match(cells.unique(), _NUMBER).any():
            return np.where(says_no(cells), 0, np.nan)
        dropping = table.flags(drop_columns=table.label(layout.columns[role]))
        raise InputError(f"{error} If these are no weights, add {dropping}") from None


def signs(rows: Rows, layout: Layout) -> Array:
    """1, -1 or 0 for each row, from a column of signs, of words for them, or of two flags."""
    found = np.zeros(len(rows), np.int8)
    if {"up", "down"} <= layout.columns.keys():
        up, down = (is_word(role_text(rows, layout, role), "yes") for role in ("up", "down"))
        return found + up - down
    for role in filter(layout.columns.__contains__, ("effect", "sign")):
        said = _signs_of(cells := role_text(rows, layout, role))
        if role == "sign" and match(cells, _NUMBER).any():
            said = np.sign(np.nan_to_num(rows.numbers(layout.columns[role], optional=True)))
        found[said != 0] = said[said != 0]
    return found


def require_ends(table: Table, layout: Layout) -> None:
    if not layout.columns.keys() >= {*ENDS}:
        cells = table.columns if table.has_header else table.head[0]
        raise table.refusal(
            f"It has one column of genes at most ({examples(cells)}), but an edge needs two, "
            "separated by a tab, a comma, a semicolon or spaces."
        )


def require_genes(table: Table, layout: Layout, pairs: Pairs) -> None:
    """Refuse ends that hold values, or that were taken by position and are unlike genes."""
    if not layout.facts["extract"]:  # which finds no symbol for some of a database's molecules
        require_unmerged(pairs.n_unnamed, pairs.n_rows, "first gene", table.name)
    sides, is_by_position = pairs.sides(), bool({*ENDS} & layout.by_position)
    # Numbers can be Entrez genes, but not fractions or the marks of an adjacency matrix.
    numbered = [side for side in sides if 2 * match(side, _NUMBER).sum() > len(side)]
    are_values = any({*side} <= {"0", "1"} or match(side, _FRACTION).any() for side in numbered)
    are_words = any(2 * match(side, _NO_NAME).sum() > len(side) for side in sides)
    if are_values or (is_by_position and (are_words or len(numbered) == 1)):
        columns = table.listed(layout.columns[end] for end in ENDS)
        cause = f"({examples(sides[0], 3)}; and {examples(sides[1], 3)}) are not both genes."
        two = [{"gene_column": "A,B"}] * (len(table.columns) > 2)
        raise table.refusal(f"Its columns {columns} {cause}", *two)
    is_third_unnamed = is_by_position and "weight" in layout.by_position
    if is_third_unnamed and not table.is_numeric(layout.columns["weight"]):
        third = distinct_cells(table, layout.columns["weight"])
        if look_like_genes(third) or 5 * len({*third} & {*pairs.genes.names}) > len(third):
            cause = (
                f"It has several genes in a row ({examples(table.head[0])}). If it is SIF or GMT, "
                "end its name in .sif or .gmt. Otherwise say which two columns are its genes."
            )
            raise table.refusal(cause, {"gene_column": "1,2"}, {"gene_column": "1,3"})


def sif_pairs(lines: Lines) -> Pairs:
    """Each row of SIF has a gene, a kind of interaction, and any number of partners."""
    pairs = Pairs(lines.finish("SIF"))
    for rows in lines.rows():
        rows.refuse(rows.extents == 2, "a SIF row needs a gene after the interaction.")
        index, partners = rows.from_column(2)
        pairs.genes.encode(rows.text(0))  # a gene may stand alone
        sign = _signs_of(rows.text(1, optional=True))[index]
        pairs.add(rows.text(0).take(index), partners, sign=sign)
    return pairs


def _signs_of(cells: pa.Array) -> Array:
    meanings = {word: int(sign) for sign, own in declared()["signs"].items() for word in own}
    return Coded.of([cells]).map(lambda cell: meanings.get(cell.casefold(), 0), np.int8)
