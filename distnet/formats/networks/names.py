"""Lists of genes, such as regulators or targets."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.datasets import finished, labelled, nothing_kept, translated
from distnet.formats.labels import Names, as_names, match, sorted_distinct
from distnet.formats.layouts import match_layout
from distnet.formats.networks.lists import distinct_cells, listed_rows, look_like_genes
from distnet.formats.overlap import identifier_type
from distnet.formats.read_options import TableOptions
from distnet.formats.references import resolved
from distnet.formats.source import Source, read_options, stored
from distnet.formats.tables import Lines, Table, as_text, extent, open_table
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
    """The listed column of genes, or else the first."""
    layout = match_layout(table, "names", gene=table.column_of("gene_column"))
    assert layout is not None  # the last needs nothing
    if "gene" not in layout.columns:
        if not table.has_header and not table.is_frame and (typed := _typed_list(table)):
            return typed
        # R numbers its rows, under no name.
        is_counter = table.has_header and not table.columns[0] and table.is_numeric(0)
        first = int(is_counter and len(table.columns) > 1)
        layout = replace(layout, columns={"gene": first})
        if len(table.columns) > first + 1 and distinct_cells(table, [first])[:1] in (["0"], ["1"]):
            cause = f"Its first column may hold row numbers ({examples(table.sample(first), 3)})."
            raise table.refusal(cause, *({"gene_column": table.label(first + n)} for n in (1, 0)))
    names = [rows.strings(layout.columns["gene"]) for rows in listed_rows(table, layout)]
    return np.concatenate(names), table.finish(layout.name)


def _typed_list(table: Table) -> tuple[Names, Account] | None:
    """All the cells of a file that has one line, or nothing but symbols in lines of any length."""
    lines = Lines(table.name, table.options)  # in which a short line is no title
    if max(map(extent, lines.head)) == 1 or table.account.obeyed - lines.account.obeyed:
        return None
    cells = np.concatenate([np.asarray(rows.from_column(0)[1]) for rows in lines.rows()])
    if len(lines.head) > 1:
        first, others = (distinct_cells(table, own) for own in ([0], table.others(0)))
        is_text = look_like_genes(set(cells)) and identifier_type(first) == identifier_type(others)
        if not is_text or len(set(cells)) < 0.9 * len(cells):
            return None
        if set(map(extent, lines.head)) == {2}:
            cause = "It has two genes in each row. Write one on each line, or choose a column."
            raise table.refusal(cause, {"gene_column": 1}, {"gene_column": 2})
    return cells, lines.finish("list of genes")
