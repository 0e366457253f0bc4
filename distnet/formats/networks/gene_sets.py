"""Gene sets: GMT, GMX, or a table with a row for each member."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import xarray as xr

from distnet.formats.account import Account, examples
from distnet.formats.datasets import finished, labelled, nothing_kept, require_few_genes, translated
from distnet.formats.labels import Labels, sorted_distinct
from distnet.formats.layouts import match_layout
from distnet.formats.matrices.cells import Cells
from distnet.formats.networks.gmt import Members, gmt_lines, gmt_members, gmx_members, is_gmx
from distnet.formats.networks.lists import distinct_cells, listed_rows, look_like_genes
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
    `member` (gene_set, gene), 0 or 1.
    """
    reading, source = read_options(options), resolved(source, "gene_sets")
    if (dataset := stored(source, "gene_sets")) is not None:
        return translated(dataset, reading)
    if isinstance(source, Mapping):
        pairs = [(name, gene) for name, members in source.items() for gene in members]
        source = pd.DataFrame(pairs, columns=["gene_set", "gene"])
    lines = Lines(source, reading)
    is_table = reading.values_for("header", lines.name)
    if not is_table and is_gmx(lines):
        members, account = gmx_members(lines), lines.finish("GMX")
    elif not is_table and (gmt := gmt_lines(lines, "gene_sets")):
        members, account = gmt_members(gmt), gmt.finish("GMT")
    else:
        table = open_table(source, reading, kind="gene_sets")
        members, account = _listed_members(table), table.finish("table of set and gene")
    return finished(_assembled(members, account), "gene_sets", account, reading)


def _listed_members(table: Table) -> Members:
    """A column that is not named goes by position: set, then gene."""
    layout = match_layout(table, "gene_sets", gene=table.column_of("gene_column"))
    assert layout is not None  # the last needs nothing
    missing = [role for role in ("set", "gene") if role not in layout.columns]
    free = table.others(*layout.columns.values())
    if missing and len(free) != len(missing):
        cause = (
            "It is neither GMT nor a table of set and gene. Its first row is "
            f"{examples(table.columns if table.has_header else table.head[0])}. Call two columns "
            "gene_set and gene, or leave only those two with --drop-columns."
        )
        raise table.refusal(cause)
    layout = replace(layout, columns=layout.columns | dict(zip(missing, free, strict=False)))
    name, gene = layout.columns["set"], layout.columns["gene"]
    names = distinct_cells(table, [name]) if len(missing) == 2 else []
    n_genes = len(distinct_cells(table, [gene])) if names else 0
    if len(names) >= max(3, n_genes) or (look_like_genes(names) and 2 * len(names) > n_genes):
        raise table.refusal(
            f"It may have genes ({examples(names, 3)}) where sets should be named. If the sets "
            "are the columns, end the file's name in .gmx. Otherwise say where the genes are.",
            *({"gene_column": table.label(column)} for column in (name, gene)),
        )
    for rows in listed_rows(table, layout):
        yield rows.text(name), rows.text(gene)


def _assembled(members: Members, account: Account) -> xr.Dataset:
    sets, genes, listed = Labels(), Labels(), [np.empty((2, 0), np.int32)]
    for given, members_of in members:
        names = pc.replace_substring(given, "\xa0", " ")  # which looks the same
        is_whole = pc.and_(pc.not_equal(names, ""), pc.not_equal(members_of, ""))
        codes = sets.encode(names.filter(is_whole)), genes.encode(members_of.filter(is_whole))
        listed.append(np.stack(codes))
        require_few_genes(len(genes), account.source)
        account.leave_out("rows without a set or a gene", is_whole.false_count)
    gene_set, cell = np.concatenate(listed, axis=1)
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
