"""Numbers that stand among the samples and are none: other measures, and the results of tests.

Names choose what is read. Values can only stop the reading.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.formats.account import examples, shown
from distnet.formats.expression.naming import no_layer
from distnet.formats.labels import Names, as_names
from distnet.formats.layouts import declared, is_word, normalised
from distnet.formats.matrices.cells import Cells
from distnet.formats.matrices.columns import has_word, word_pattern
from distnet.formats.tables import Table

TIMES_TOO_LARGE = 1000
LARGE = 2  # a mean that no column of shares has


def of_one_measure(table: Table, names: Names, tool: Any, file: str) -> Names:
    """The samples' names in the columns of one measure, and "" in the others.

    Outside a `tool`'s layout, names stay unless a sample has several measures or one is asked for.
    """
    facts = tool if "measures" in tool else declared()["matrix_measures"]
    listed = "|".join(facts["measures"]).replace("_", r"[\W_]?")
    forms = [
        re.compile(form.format(measure=f"(?P<measure>{listed})"), re.IGNORECASE)
        for form in facts.get("samples", ["{measure}"])
    ]
    found = [next(filter(None, (form.fullmatch(name) for form in forms)), None) for name in names]
    samples = as_names((one.groupdict().get("sample") or file) if one else "" for one in found)
    measures = as_names(normalised(one["measure"]) if one else "" for one in found)
    present = {normalised(one["measure"]): one["measure"] for one in found if one}
    has_several = len(set(np.where(samples == "", names, samples))) < len(set(names))
    is_asked = table.options.values_for("layer", table.name)
    is_implied = not table.is_frame and (has_several or set(samples) == {file})
    if not present or not (facts is tool or is_asked or is_implied):
        return names
    chosen = table.obey("layer") or next(m for m in facts["measures"] if normalised(m) in present)
    if (key := normalised(chosen)) not in present:
        raise no_layer(table.name, chosen, list(present.values()))
    table.account.leave_out("columns of other measures", (measures != key).sum())
    if others := examples(measure for own, measure in present.items() if own != key):
        table.account.note(f"The values are {shown(present[key])}. --layer can name {others}.")
    return np.where(measures == key, samples, "")


def are_samples(table: Table, names: Names, cells: Cells, axis: int, kept: set[str]) -> Array:
    """Which names along an axis are not the results of tests. Refuses what may be no sample."""
    is_free = ~pd.Index(names).isin([*kept, ""])
    if (is_test := _are_tests(names) & is_free).any():
        table.account.leave_out("columns of statistics", is_test.sum())
        table.account.note(f"Read as statistics, not as samples: {examples(names[is_test], 12)}.")
        names, is_free = np.where(is_test, "", names), is_free & ~is_test
    doubts = _doubts(names, cells, axis)
    if (is_doubted := np.any([*doubts.values()], axis=0) & is_free).any():
        first, doubted = is_doubted.argmax(), tuple(names[is_doubted])
        why = next(why for why, holds in doubts.items() if holds[first])
        cause = f"{examples(doubted, 8)} may be no samples: {shown(names[first])} {why}."
        keeping = {"keep_columns": (*sorted(kept), *doubted)}
        if not axis:
            raise table.refusal(f"{cause} Delete the rows that are not.", keeping)
        dropped = [name for _, name in table.options.values_for("drop_columns", table.name)]
        raise table.refusal(cause, {"drop_columns": (*dropped, *doubted)}, keeping)
    return ~is_test


def _are_tests(names: Names) -> Array:
    """Columns such as KO_padj and KO_logFC, where a contrast has both kinds."""
    keys = "matrix_p_values", "matrix_contrasts"
    is_p_value, is_other = (has_word(names, key) for key in keys)
    contrasts = pd.Series(names).str.replace(f"(?i){word_pattern(*keys)}|[\\W_]", "", regex=True)
    has_both = contrasts.isin({*contrasts[is_p_value]} & {*contrasts[is_other]}).to_numpy()
    return has_both & (is_p_value | is_other)


def _doubts(names: Names, cells: Cells, axis: int) -> dict[str, Array]:
    """The reasons to stop at a column, and where each holds, judged on the whole file."""
    tally = np.zeros((5, len(names)))
    for *places, values in cells.parts():
        place, x = places[axis].astype(np.intp), np.where(abs(values) < 1e30, values, 0)
        terms = x != 0, x < 0, x != np.rint(x), x > 1, abs(x)
        tally += [np.bincount(place, term, len(names)) for term in terms]
    n, n_negative, n_fractions, n_above_one, size = tally
    if (is_judged := (names != "") & (n > 0)).sum() < 2:
        return {}
    usual_n, usual_negative, *_, usual_size = np.quantile(
        tally[:, is_judged], 0.5, 1, method="lower"
    )
    is_full = 2 * n > n.max()  # unlike a cell among empty droplets
    is_larger = is_full & (size > TIMES_TOO_LARGE * usual_size)
    is_smaller = (
        (n_negative + n_above_one == 0) & (n_fractions > 2) & (usual_size > LARGE * usual_n)
    )
    is_signed = (10 * n_negative > np.maximum(n, 50)) & (usual_negative == 0)
    # ko_3 beside ko_1 and ko_2 is a sample, however badly it went.
    series = pd.Series(names).str.replace(r"\d+", "0", regex=True)
    is_alone = ~series.isin(series[~(is_larger | is_smaller | is_signed)]).to_numpy()
    # Where all names have such a word, as mean_liver and mean_lung do, it tells none from the rest.
    is_worded = has_word(names, "matrix_doubtful", "matrix_p_values")
    if is_worded[names != ""].all():
        is_worded = is_word(names, "matrix_doubtful")
    return {
        "is named like annotation": is_worded | is_word(names, "matrix_doubtful_alone"),
        f"is over {TIMES_TOO_LARGE:,} times as large as the others": is_larger & is_alone,
        "holds only fractions among large values": is_smaller & is_alone,
        "is often below zero, which the others never are": is_signed & is_alone,
    }
