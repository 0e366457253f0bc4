"""Lists of genes, such as regulators or targets."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.datasets import finished, labelled, nothing_kept, translated
from distnet.formats.labels import Names, as_names, match, sorted_distinct
from distnet.formats.networks.lists import distinct_cells, listed_rows, look_like_genes
from distnet.formats.overlap import identifier_type
from distnet.formats.read_options import TableOptions
from distnet.formats.references import resolved
from distnet.formats.source import Source, read_options, stored
from distnet.formats.tables import Table, as_text, open_table
from distnet.formats.words import single_genes
from distnet.options import documents

_PASTED = r"""^(c\(|\[|'|\d+[.)]($| )|[•*-] |•)|<-"""  # as code and documents write a list


@documents(TableOptions)
def read_names(source: Source, **options: Any) -> xr.Dataset:
    """Read a list of genes.

    Parameters
    ----------
    source
        A file with a name on each line or all on one, a table with a column of genes, any Python
        collection of names, or the name of a reference.

    Returns
    -------
    xarray.Dataset
        The coordinate `gene`, sorted.
    """
    reading, source = read_options(options), resolved(source, "regulators")
    if isinstance(source, xr.DataArray):
        source = source.values.ravel()
    if (dataset := stored(source, "names")) is not None:
        return translated(dataset, reading)
    if isinstance(source, Iterable) and not isinstance(source, str | pd.DataFrame):
        names, account = as_names(as_text(n).strip() for n in source), Account("the list", "list")
    else:
        names, account = _from_table(open_table(source, reading, kind="names"))
        if len(pasted := names[match(names, _PASTED)]):
            raise InputError(
                f"{account.source} has code or bullets among its names ({examples(pasted, 3)}). "
                "Write one name on each line."
            )
    names = names[names != ""]
    names, listed, _ = single_genes(names, np.arange(len(names)), account)
    genes, position = sorted_distinct(names[listed])
    if not len(genes):
        raise nothing_kept(account, "gene")
    account.keep("genes", len(genes))
    account.leave_out("repeats", (position >= 0).sum() - len(genes))
    return finished(labelled({}, gene=genes), "names", account, reading)


def _from_table(table: Table) -> tuple[Names, Account]:
    """The listed column of genes, or else the first; or all the cells of a single line."""
    layout = table.layout("names", "gene", gene=table.column_of("gene_column"))
    column, others = layout.columns["gene"], table.unread(layout)
    if layout.by_position and len(others) == 1 and table.has_header and not table.columns[0]:
        column = int(table.is_numeric(0))  # R numbers its rows, under no name
        layout.columns["gene"] = column
    elif layout.by_position and others:
        if len(table.lines.head) == 1 and not table.is_frame:
            return as_names(table.head[0]), table.finish(layout.name)
        first, second = (distinct_cells(table, c) for c in (column, others[0]))
        is_alike = look_like_genes(second) and identifier_type(first) == identifier_type(second)
        is_typed = is_alike and not table.has_header and len(second) > 0.9 * len(first)
        if match(first, r"^chr(\d+|[XYM])").all():
            remedies = [{"gene_column": table.label(c)} for c in others if not table.is_numeric(c)]
            raise table.refusal("Its first column holds chromosomes, and no genes.", *remedies[:2])
        if is_typed or first[:1] in (["0"], ["1"]):
            raise table.refusal(
                f"Its genes may not all be in its first column ({examples(first, 3)}). Write one "
                "name on each line, or choose a column.",
                *({"gene_column": table.label(c)} for c in (others[0], column)),
            )
    names = [rows.strings(column) for rows in listed_rows(table, layout)]
    return np.concatenate(names), table.finish(layout.name)
