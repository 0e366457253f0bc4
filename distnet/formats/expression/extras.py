"""Numbers that stand among the samples and are none: other measures, and the results of tests.

Names choose what is read. Values can only stop the reading.
"""

import re
from collections import Counter
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.formats.account import examples, shown
from distnet.formats.expression.naming import no_layer
from distnet.formats.labels import Names, as_names, match
from distnet.formats.layouts import declared, is_word, normalised, words
from distnet.formats.matrices.cells import Cells
from distnet.formats.matrices.columns import parts_of
from distnet.formats.tables import Table

TIMES_TOO_LARGE = 1000
LARGE = 2  # a mean that no column of shares has
Measured = list[tuple[str, str] | None]  # each column's sample and measure


def measured(names: Names, pattern: str) -> Measured:
    """By a layout's pattern."""
    found = (re.fullmatch(pattern, name, re.IGNORECASE) for name in names)
    return [one and (one.groupdict().get("sample") or "", one["measure"]) for one in found]


def measured_by_name(names: Names, is_asked: bool) -> Measured | None:
    """Columns such as a_count and a_FPKM, if a sample has several or one `is_asked` for."""
    measure = "|".join(
        name.replace("_", r"[\W_]?") for name in declared()["words"]["matrix_measures"]
    )
    if not match(names, f"(?i){measure}").any():
        return None
    after = measured(names, rf"((?P<sample>.+?)[\W_]+)??(?P<measure>{measure})")
    before = measured(names, rf"(?P<measure>{measure})[\W_]+(?P<sample>.+)")
    found = [one or other for one, other in zip(after, before, strict=True)]
    samples = Counter(one[0] if one else name for one, name in zip(found, names, strict=True))
    holds = is_asked or max(samples.values()) > 1 or set(samples) == {""}
    return found if holds and any(found) else None


def of_one_measure(table: Table, columns: Measured, default: str | None, file: str) -> Names:
    """The samples' names in the columns of the chosen measure, and "" in the others."""
    present = {normalised(one[1]): one[1] for one in columns if one}
    listed = [default or "", *declared()["words"]["matrix_measures"], *sorted(present)]
    chosen = table.obey("layer") or next((m for m in listed if normalised(m) in present), "")
    if (key := normalised(chosen)) not in present:
        raise no_layer(table.name, chosen, list(present.values()))
    names = as_names(
        (one[0] or file) if one and normalised(one[1]) == key else "" for one in columns
    )
    table.account.leave_out("columns of other measures", (names == "").sum())
    if len(present) > 1:
        others = examples(measure for own, measure in present.items() if own != key)
        table.account.note(f"The values are {shown(present[key])}. --layer can name {others}.")
    return names


def only_samples(table: Table, names: Names, cells: Cells, axis: int, kept: set[str]) -> Names:
    """The names along an axis, with "" for the results of tests. Refuses what may be no sample."""
    is_free, parts = ~pd.Index(names).isin([*kept, ""]), _telling_parts(names)
    tally = _Tally.of(cells, axis, len(names))
    if (is_test := _are_tests(names, parts, tally.are_shares) & is_free).any():
        table.account.leave_out("columns of statistics", is_test.sum())
        table.account.note(f"Read as statistics, not as samples: {examples(names[is_test], 12)}.")
    names = np.where(is_test, "", names)
    doubts = _doubts(names, parts, tally)
    if (is_doubted := np.any([*doubts.values()], axis=0) & is_free & ~is_test).any():
        first, doubted = is_doubted.argmax(), tuple(names[is_doubted])
        why = next(why for why, holds in doubts.items() if holds[first])
        cause = f"{examples(doubted, 8)} may be no samples: {shown(names[first])} {why}."
        keeping = {"keep_columns": (*sorted(kept), *doubted)}
        if not axis:
            raise table.refusal(f"{cause} Delete the rows that are not.", keeping)
        dropped = [name for _, name in table.options.values_for("drop_columns", table.name)]
        raise table.refusal(cause, {"drop_columns": (*dropped, *doubted)}, keeping)
    return names


class _Tally(NamedTuple):
    """Of each sample's values other than 0, in the whole file."""

    n: Array
    n_negative: Array
    n_fractions: Array
    n_above_one: Array
    size: Array  # the sum, without signs

    @classmethod
    def of(cls, cells: Cells, axis: int, length: int) -> Self:
        sums = np.zeros((5, length))
        for *places, values in cells.parts():
            place, x = places[axis].astype(np.intp), np.where(abs(values) < 1e30, values, 0)
            terms = x != 0, x < 0, x != np.rint(x), x > 1, abs(x)
            sums += [np.bincount(place, term, length) for term in terms]
        return cls(*sums)

    @property
    def are_shares(self) -> Array:
        return (self.n_negative + self.n_above_one == 0) & (self.n_fractions > 0)


def _are_tests(names: Names, parts: list[set[str]], are_shares: Array) -> Array:
    """Columns such as KO_padj, if they could be p-values, and KO_logFC beside one."""
    tests = [own & words("matrix_p_values") for own in parts]
    is_test = np.array(list(map(bool, tests))) & are_shares & ~are_shares[names != ""].all()
    contrasts = {_without(names[at], tests[at]) for at in np.flatnonzero(is_test)}
    for at, own in enumerate(parts if contrasts else ()):
        if found := own & words("matrix_contrasts"):
            is_test[at] |= _without(names[at], found) in contrasts
    return is_test


def _doubts(names: Names, parts: list[set[str]], tally: _Tally) -> dict[str, Array]:
    """The reasons to stop at a column, and where each holds."""
    if (is_judged := (names != "") & (tally.n > 0)).sum() < 2:
        return {"": np.zeros(len(names), dtype=bool)}
    # A word that all the names have, as mean_liver and mean_lung do, tells none from the others.
    shared = set.intersection(*(parts[at] for at in np.flatnonzero(names != "")))
    doubtful = (words("matrix_doubtful") | words("matrix_p_values")) - shared
    is_worded = is_word(names, "matrix_doubtful_alone") | [bool(own & doubtful) for own in parts]
    usual = _Tally(*np.quantile(np.array(tally)[:, is_judged], 0.5, axis=1, method="lower"))
    is_full = 2 * tally.n > tally.n.max()  # unlike a cell among empty droplets
    is_larger = is_full & (tally.size > TIMES_TOO_LARGE * usual.size)
    is_smaller = tally.are_shares & (tally.n_fractions > 2) & (usual.size > LARGE * usual.n)
    is_signed = (10 * tally.n_negative > np.maximum(tally.n, 50)) & (usual.n_negative == 0)
    # ko_3 beside ko_1 and ko_2 is a sample, however badly it went.
    series = pd.Series(names).str.replace(r"\d+", "0", regex=True)
    is_alone = ~series.isin(series[~(is_larger | is_smaller | is_signed)]).to_numpy()
    return {
        "is named like annotation": is_worded,
        f"is over {TIMES_TOO_LARGE:,} times as large as the others": is_larger & is_alone,
        "holds only fractions among large values": is_smaller & is_alone,
        "is often below zero, which the others never are": is_signed & is_alone,
    }


def _telling_parts(names: Names) -> list[set[str]]:
    """The parts of each name that has a listed word. Splitting the names of all cells is slow."""
    listed = words("matrix_p_values") | words("matrix_contrasts") | words("matrix_doubtful")
    may_tell = match(names, "(?i)" + "|".join(r"[\W_]*".join(word) for word in listed))
    return [parts_of(name) if tells else set() for name, tells in zip(names, may_tell, strict=True)]


def _without(name: str, found: set[str]) -> str:
    return normalised(name).replace(max(sorted(found), key=len), "", 1)
