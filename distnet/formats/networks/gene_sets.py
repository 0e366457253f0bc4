"""Gene sets: GMT, GMX, or a table with a row for each member."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import xarray as xr

from distnet.formats.account import Account, examples
from distnet.formats.datasets import (
    finished,
    labelled,
    nothing_kept,
    require_few_genes,
    require_unmerged,
    translated,
)
from distnet.formats.files import has_extension
from distnet.formats.labels import Labels, sorted_distinct
from distnet.formats.layouts import Layout
from distnet.formats.matrices.cells import Cells
from distnet.formats.networks.lists import distinct_cells, listed_rows, look_like_genes
from distnet.formats.networks.ragged import (
    Members,
    gmt_lines,
    gmt_members,
    gmx_members,
    ragged_sets,
)
from distnet.formats.read_options import TableOptions
from distnet.formats.references import resolved
from distnet.formats.source import Source, read_options, stored
from distnet.formats.tables import Lines, Table, open_table
from distnet.formats.words import single_genes
from distnet.options import documents


@documents(TableOptions)
def read_gene_sets(source: Source, **options: Any) -> xr.Dataset:
    """Read gene sets.

    Parameters
    ----------
    source
        A GMT or GMX file, a table of set and gene, a dict of lists of genes, or the name of a
        reference.

    Returns
    -------
    xarray.Dataset
        `member` (gene_set, gene), 0 or 1.
    """
    reading, source = read_options(options), resolved(source, "gene_sets")
    if (dataset := stored(source, "gene_sets")) is not None:
        return translated(dataset, reading)
    if isinstance(source, Mapping):
        pairs = [(name, gene) for name, members in source.items() for gene in members]
        source = pd.DataFrame(pairs, columns=["gene_set", "gene"])
    members, account = _members(source, reading)
    return finished(_assembled(members, account), "gene_sets", account, reading)


def _members(source: Source, options: TableOptions) -> tuple[Members, Account]:
    lines = Lines(source, options)
    format = next((name for name in ("GMT", "GMX") if has_extension(lines.name, name)), None)
    if format is None:
        table = open_table(source, options, kind="gene_sets")
        layout = table.layout("gene_sets", "set", "gene", gene=table.column_of("gene_column"))
        is_named = len(layout.columns) > 1 and len(layout.by_position) < 2
        is_told = table.is_frame or table.account.obeyed - lines.account.obeyed
        if is_named or is_told or (format := ragged_sets(lines.head)) is None:
            return _listed_members(table, layout), table.finish(layout.name)
    if format == "GMX":
        return gmx_members(lines), lines.finish(format)
    return gmt_members(lines := gmt_lines(lines)), lines.finish(format)


def _listed_members(table: Table, layout: Layout) -> Members:
    if len(layout.columns) < 2 or (layout.by_position and table.unread(layout)):
        raise table.refusal(
            "It is neither GMT nor a table of set and gene. Its first row is "
            f"{examples(table.columns if table.has_header else table.head[0])}. Call two columns "
            "gene_set and gene, or leave only those two with --drop-columns."
        )
    name, gene = layout.columns["set"], layout.columns["gene"]
    if len(layout.by_position) == 2:
        names, n_genes = distinct_cells(table, name), len(distinct_cells(table, gene))
        if len(names) >= max(3, n_genes) or (look_like_genes(names) and 2 * len(names) > n_genes):
            raise table.refusal(
                f"It may have genes ({examples(names, 3)}) where sets should be named. If the sets "
                "are the columns, end the file's name in .gmx. Otherwise say where the genes are.",
                *({"gene_column": table.label(column)} for column in (name, gene)),
            )
    return ((rows.text(name), rows.text(gene)) for rows in listed_rows(table, layout))


def _assembled(members: Members, account: Account) -> xr.Dataset:
    sets, genes, listed = Labels(), Labels(), [np.empty((2, 0), np.int32)]
    n_unnamed = 0
    for given, members_of in members:
        names = pc.replace_substring(given, "\xa0", " ")  # which looks the same
        is_whole = pc.and_(pc.not_equal(names, ""), pc.not_equal(members_of, ""))
        codes = sets.encode(names.filter(is_whole)), genes.encode(members_of.filter(is_whole))
        listed.append(np.stack(codes))
        require_few_genes(len(genes), account.source)
        account.leave_out("rows without a set or a gene", is_whole.false_count)
        n_unnamed += pc.not_equal(members_of, "").true_count - is_whole.true_count
    gene_set, cell = np.concatenate(listed, axis=1)
    require_unmerged(n_unnamed, n_unnamed + len(cell), "set", account.source)
    singles, gene, index = single_genes(genes.names, cell, account, "members")
    if not len(gene):
        raise nothing_kept(account, "gene set")
    (set_names, set_at), (gene_names, gene_at) = map(sorted_distinct, (sets.names, singles))
    distinct = pd.unique(gene_set[index].astype(np.int64) * len(singles) + gene)
    cells = Cells(np.uint8)
    cells.add(*np.divmod(distinct, len(singles)))
    member = cells.assemble(set_at, gene_at)
    account.kept = {"gene sets": len(sets), "genes": len(gene_names), "memberships": len(distinct)}
    account.leave_out("repeated members", len(gene) - len(distinct))
    return labelled({"member": (("gene_set", "gene"), member)}, gene_set=set_names, gene=gene_names)
