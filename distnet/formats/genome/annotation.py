"""Transcription start sites from GTF, GFF3, one of UCSC's gene tables, or a BED file of genes."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from distnet.errors import InputError
from distnet.formats.account import Account, shown
from distnet.formats.gene_table import in_symbols
from distnet.formats.genome import gff
from distnet.formats.genome.intervals import BROWSER_LINES, chromosomes, spans
from distnet.formats.labels import Coded, match
from distnet.formats.layouts import Layout, match_layout
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import Rows, Table, open_table

_STRANDS = {"+": "+", "-": "-", ".": "", "?": "", "1": "+", "-1": "-"}


def read_start_sites(
    source: Any,
    options: TableOptions,
    gene_attribute: str | None = None,
    regulators: Collection[str] = (),
) -> pd.DataFrame:
    """Every distinct start site: gene, chromosome, position (0-based) and is_reversed.

    Genes of GTF and GFF3 are named by `gene_attribute`. Failing that it is their name, or their
    identifier if they have none or if more of `regulators` are found by it.
    """
    table = open_table(source, options, kind="annotation", comments=BROWSER_LINES)
    if (layout := match_layout(table, "annotation", gene=table.column_of("gene_column"))) is None:
        raise InputError(
            f"{table.name} is not a gene annotation. Use GTF, GFF3, UCSC's refGene or refFlat, a "
            "table from BioMart, or a BED file with each gene's name and strand."
        )
    format, gene = layout.name, layout.columns["gene"]
    if format == "GTF":
        format, transcripts = gff.read_transcripts(table, _features(table, layout), gene_attribute)
        transcripts["gene"] = gff.gene_names(transcripts, gene_attribute, regulators, table.account)
    elif gene_attribute is not None:
        raise InputError(f"{table.name} is no GTF or GFF3, so it has no --gene-attribute.")
    else:
        pieces = [_located(rows, layout).assign(gene=rows.strings(gene)) for rows in table.rows()]
        transcripts = pd.concat(pieces)
    transcripts["gene"] = in_symbols(transcripts["gene"], options)
    return _start_sites(transcripts, table.finish(format))


def _located(rows: Rows, layout: Layout) -> pd.DataFrame:
    at = layout.columns
    written = Coded.of([rows.text(at["strand"])])
    if (is_wrong := written.map(lambda cell: cell not in _STRANDS, bool)).any():
        cell = shown(written.cells[index := int(is_wrong.argmax())].as_py())
        raise rows.error(index, f"'{cell}' is not a strand: use + or -.")
    start, end = spans(rows, at["start"], at["end"], layout.facts.get("first_base", 0))
    places = {"chromosome": chromosomes(rows, at["chromosome"]), "start": start, "end": end}
    return pd.DataFrame(places | {"strand": written.map(_STRANDS.get, object)})


def _features(table: Table, layout: Layout) -> gff.Features:
    """GFF3 may end in the sequences themselves."""
    for rows in table.rows():
        is_past = np.logical_or.accumulate(match(rows.text(0), "^>"))
        yield rows.where(~is_past), _located(rows.where(~is_past), layout)
        if is_past[-1]:
            return


def _start_sites(transcripts: pd.DataFrame, account: Account) -> pd.DataFrame:
    has_name, has_strand = transcripts["gene"] != "", transcripts["strand"].isin(["+", "-"])
    account.leave_out("transcripts without a gene name", (~has_name).sum())
    account.leave_out("transcripts without a strand", (has_name & ~has_strand).sum())
    kept = transcripts[has_name & has_strand]
    if kept.empty:
        raise InputError(f"{account.source} has no gene with both a name and a strand (+ or -).")
    is_reversed = (kept["strand"] == "-").to_numpy(bool)
    sites = kept[["gene", "chromosome"]].assign(
        position=np.where(is_reversed, kept["end"] - 1, kept["start"]), is_reversed=is_reversed
    )
    sites = sites.drop_duplicates().sort_values(list(sites.columns), ignore_index=True)
    account.keep("genes", sites["gene"].nunique())
    account.keep("start sites", len(sites))
    account.keep("chromosomes", sites["chromosome"].nunique())
    sites.attrs["account"] = account.as_dict()
    return sites
