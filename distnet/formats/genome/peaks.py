"""Peak files (BED, narrowPeak, broadPeak, MACS' table) and the manifest that lists them."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from distnet.errors import InputError
from distnet.formats.account import examples, shown
from distnet.formats.files import is_web
from distnet.formats.gene_table import in_symbols
from distnet.formats.genome.intervals import BROWSER_LINES, chromosomes, positions, spans
from distnet.formats.labels import Labels, as_arrow, as_names, match, sorted_distinct
from distnet.formats.layouts import match_layout
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import EmptyTableError, Rows, Table, open_table
from distnet.formats.words import single_genes
from distnet.store import address

_NAME_COLUMN, _SUMMIT_COLUMN = 3, 9
_NAME_OF_A_PEAK = r"(?i)^[\d.+-]*$|(peak|summit|region|rank|site|merged)[\w-]*\d|:\d+-\d"
_REMAP = r"([^:]+):[^:]+|(?:GSE|ENCSR|[ES]RP)\w+\.([^.]+)\..+"  # FOXA1:MCF-7, GSE1.FOXA1.MCF-7
MAX_LABELS = 200_000


def read_manifest(source: Any, options: TableOptions) -> pd.DataFrame:
    """Each regulator's peak files, as regulator and path. Paths start at the manifest's folder."""
    table = open_table(source, options, kind="manifest")
    layout = table.layout("manifest", "regulator", "path")
    if len(layout.columns) < 2 or (layout.by_position and table.unread(layout)):
        raise table.refusal(
            "A manifest has the columns regulator and path, and a row for each file."
        )
    regulator, path = layout.columns["regulator"], layout.columns["path"]
    folder = "" if table.is_frame else posixpath.dirname(address.absolute(source))
    entries = []
    for rows in table.rows():
        cells = zip(rows.strings(regulator), rows.strings(path), strict=True)
        for index, (name, file) in enumerate(cells):
            if not name or not file:
                raise rows.error(index, "each row needs a regulator and a peak file.")
            url = file if "://" in file else posixpath.join(folder, posixpath.normpath(file))
            if not is_web(url) and not address.exists(url):
                raise rows.error(
                    index,
                    f"there is no file '{shown(file)}'. A manifest lists regulators and their peak "
                    "files, with paths that start at its own folder.",
                )
            entries.append((name, url))
    manifest = pd.DataFrame(entries, columns=["regulator", "path"])
    manifest["regulator"] = in_symbols(manifest["regulator"], options)
    manifest = manifest.drop_duplicates().sort_values(["regulator", "path"], ignore_index=True)
    account = table.finish("manifest")
    account.keep("regulators", manifest["regulator"].nunique())
    account.keep("files", manifest["path"].nunique())
    manifest.attrs["account"] = account.as_dict()
    return manifest


def read_peaks(url: str, options: TableOptions, summits: bool = False) -> pd.DataFrame:
    """Chromosome, start and end, 0-based and half-open. With `summits`, the summit's base alone."""
    try:
        table = open_table(url, options, kind="peaks", comments=BROWSER_LINES)
    except EmptyTableError:  # a peak caller that finds nothing writes a header at most
        empty = np.empty(0, np.int64)
        return pd.DataFrame({"chromosome": empty.astype(str), "start": empty, "end": empty})
    return pd.concat([peaks for _, peaks in _peaks(table, summits)], ignore_index=True)


def read_named_peaks(source: Any, options: TableOptions, summits: bool) -> pd.DataFrame | None:
    """The peaks of one file that names each one's regulator; None if it is no file of peaks."""
    table = open_table(source, options, kind="peaks", comments=BROWSER_LINES)
    if (layout := match_layout(table, "peaks")) is None:
        return None
    column, labels, pieces = layout.columns.get("regulator", _NAME_COLUMN), Labels(), []
    for rows, peaks in _peaks(table, summits):
        named = (
            rows.text(column, True) if column < len(table.columns) else as_arrow([""] * len(rows))
        )
        pieces.append(peaks.assign(regulator=labels.encode(named)))
        is_name = ~match(labels.names, _NAME_OF_A_PEAK)
        if not is_name.any() or len(labels) > MAX_LABELS:
            raise InputError(
                f"{table.name} does not name the regulator of each peak in its fourth column "
                f"({examples(labels.names, 3) or 'it has none'}). Give a manifest: a table of "
                "regulator and path, with one row for each peak file."
            )
    regulators = as_names(
        (found[1] or found[2] if (found := re.fullmatch(_REMAP, name)) else name) * bool(is_kept)
        for name, is_kept in zip(labels.names, is_name, strict=True)
    )
    peaks = pd.concat(pieces, ignore_index=True)
    account = table.finish("peaks with their regulators")
    account.leave_out("peaks without a regulator", (regulators == "")[peaks["regulator"]].sum())
    peaks = peaks[(regulators != "")[peaks["regulator"]]]
    genes, codes, index = single_genes(regulators, peaks["regulator"].to_numpy(), account, "peaks")
    distinct, position = sorted_distinct(in_symbols(genes, options))
    peaks = peaks.iloc[index].assign(regulator=pd.Categorical.from_codes(position[codes], distinct))
    account.kept = {"regulators": len(distinct), "peaks": len(peaks)}
    peaks.attrs["account"] = account.as_dict()
    return peaks


def _peaks(table: Table, summits: bool) -> Iterator[tuple[Rows, pd.DataFrame]]:
    if (layout := match_layout(table, "peaks")) is None:
        raise InputError(
            f"{table.name} is not a peak file: its rows must begin with a chromosome, a start and "
            "an end, as in BED and narrowPeak."
        )
    chromosome, first, last = (layout.columns[role] for role in ("chromosome", "start", "end"))
    length = layout.columns.get("length")
    if summits and (len(table.columns) != _SUMMIT_COLUMN + 1 or length is not None):
        raise InputError(f"{table.name} is not a narrowPeak file, so it cannot give --summits.")
    for rows in table.rows():
        start, end = spans(rows, first, last)
        if length is not None:  # MACS and Bioconductor count from 1, which their lengths show
            start -= rows.numbers(length) == end - start + 1
        if summits:  # -1 says that none was called, and the middle stands in for it
            summit = positions(rows, _SUMMIT_COLUMN, least=-1)
            start += np.where(summit < 0, (end - start) // 2, summit)
        # BED allows a point between two bases. It stands for the base after it.
        end = start + 1 if summits else np.maximum(end, start + 1)
        columns = {"chromosome": chromosomes(rows, chromosome), "start": start, "end": end}
        yield rows, pd.DataFrame(columns)
