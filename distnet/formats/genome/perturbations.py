"""Differential expression after perturbing regulators, as one long table."""

from typing import Any

import pandas as pd

from distnet.errors import InputError
from distnet.formats.gene_table import in_symbols
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import open_table


def read_perturbations(source: Any, options: TableOptions) -> pd.DataFrame:
    """Regulator, experiment, target, log_fold_change and p. Only p may be missing."""
    table = open_table(source, options, header=True, kind="perturbations")
    layout = table.layout("perturbations", target=table.column_of("gene_column"))
    regulator, target, change, p = (
        layout.columns[role] if role in layout.columns else table.require(role, *names)
        for role, names in list(layout.facts["may"].items())[:4]
    )
    experiment = layout.columns.get("experiment")
    pieces = []
    for rows in table.rows():
        p_values = rows.numbers(p, optional=True)
        rows.refuse((p_values < 0) | (p_values > 1), "a p-value must lie between 0 and 1.")
        columns = {
            "regulator": rows.strings(regulator),
            "experiment": "" if experiment is None else rows.strings(experiment, optional=True),
            "target": rows.strings(target),
            "log_fold_change": rows.numbers(change, optional=True),
            "p": p_values,
        }
        pieces.append(pd.DataFrame(columns))
    measured = pd.concat(pieces)
    changes = measured.query("regulator != '' and target != '' and log_fold_change.notna()")
    changes = changes.reset_index(drop=True)
    if changes.empty:
        raise InputError(f"{table.name} has no row with a regulator, a gene and a change.")
    for end in ("regulator", "target"):
        changes[end] = in_symbols(changes[end], options)
    account = table.finish("perturbations")
    account.keep("regulators", changes["regulator"].nunique())
    account.keep("changes", len(changes))
    account.leave_out("rows without a name or a change", len(measured) - len(changes))
    account.note(f"P-values are from the column {table.columns[p]}.")
    changes.attrs["account"] = account.as_dict()
    return changes
