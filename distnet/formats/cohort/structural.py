"""Tables of discrete copy number, and of fusions and other structural variants."""

import contextlib
import functools
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, shown
from distnet.formats.cohort.calls import Calls
from distnet.formats.cohort.mutation_lists import flagged
from distnet.formats.cohort.mutation_tables import Reading
from distnet.formats.datasets import require_few_genes
from distnet.formats.gene_table import GeneTable, gene_table_of
from distnet.formats.labels import Coded, as_arrow, match, patient_of
from distnet.formats.layouts import Layout, declared, is_word, match_layout, normalised, words
from distnet.formats.matrices.matrix import read_matrix
from distnet.formats.networks.lists import says_no
from distnet.formats.tables import EmptyTableError, Table, is_missing, open_table
from distnet.formats.words import NO_GENE, NO_MUTATED_GENE, genes_in, rewritings
from distnet.omics.alterations import FUSED, Alteration

_LEVELS = (-2, -1.5, -1, 0, 1, 2)  # cBioPortal's -1.5 is a deep deletion of part of the gene
_LEVEL_OF = {"amplified": 2, "deleted": -2, "lesser_copy_number": 1, "neutral_copy_number": 0}
_RULE = "discrete copy number is -2, -1, 0, 1 or 2, as in GISTIC's all_thresholded.by_genes.txt"
_NUMBERED = r"^(\D[^|]*)\|\d+$"  # TP53|7157
# GISTIC tells apart the loci of one symbol, as in CRLF2|chrX.
_LOCUS = r"\|(chr|ENS)"
# STAR-Fusion's identifier, and a word of description.
_NO_PARTNER = r"\^[^-]*|(?i:[ -](fusion|intragenic)\b.*)"
_NEIGHBOUR = r"[^,]*\(\d+\),?"  # Arriba's, of a break between genes
_EXON = r" ?\([^()]*\)"
# As in EML4-ALK, EML4:ALK and EML4_ALK, but not in HLA-DRB1, NKX2-1, HOXA-AS2 or Y_RNA.
_JOINT = (
    r"(?<!HLA)(?<!\bMT)(?<![-:]) ?[-\N{EN DASH}:_] ?(?!(AS|IT|OT|DT|RNA)\d*\b)(?=[A-Z]\w)"
    r"|--|::|(?<=\w)/(?=\w)"
)


@dataclass(frozen=True)
class Assay:
    """If a table lists only events, it does not show which other samples were assayed."""

    calls: Calls
    account: Account
    lists_only_events: bool
    genes: Collection[str] | None = None  # all that were measured, if the table shows it


def read_copy_number(url: str, reading: Reading, patients: Collection[str]) -> Assay:
    """A row for each sample and gene, or a matrix with the cohort's `patients` on either side."""
    table = open_table(url, reading.options, kind="copy_number")
    given = {"sample": table.column_of("patient_column"), "gene": table.column_of("gene_column")}
    layout = match_layout(table, "copy_number", **given)
    if layout and "mean" in layout.columns:
        raise InputError(f"{url} holds segments, where a value for each gene is needed: {_RULE}.")
    if layout:
        samples, genes, levels = _listed_levels(table, layout)
        format, is_whole, has_others = layout.name, (levels == 0).any(), (abs(levels) <= 1).any()
    else:
        samples, genes, levels, format = _matrix_levels(table, patients)
        is_whole = has_others = np.True_
    is_gene = ~match(genes.words, f"{NO_GENE}|^NA$")
    require_few_genes(int(is_gene.sum()), table.name)
    is_gap = np.isnan(levels) & is_gene[genes.codes]
    table.account.leave_out("missing values of copy number, which stay unknown", is_gap.sum())
    is_gene &= np.bincount(genes.codes[is_gap], minlength=len(is_gene)) < len(samples.words)
    is_gap &= is_gene[genes.codes]
    is_blank = np.bincount(samples.codes[is_gap], minlength=len(samples.words)) >= is_gene.sum()
    genes = replace(genes, words=pc.if_else(is_gene, genes.words, ""))
    genes, at = _single_genes(genes, reading.known_genes or set(), table.account)
    sample, levels, is_gap = samples.codes[at], levels[at], is_gap[at]
    kind = np.select(
        [levels == 2, levels < -1], [Alteration.AMPLIFICATION, Alteration.DEEP_DELETION]
    ).astype(np.uint8)
    names = pc.if_else(is_blank, "", samples.words)
    calls = Calls(names, genes.words, sample, genes.codes, kind)
    calls = calls.with_unknown(sample[is_gap], genes.codes[is_gap]).where(kind > 0)
    measured = genes.words.to_pylist() if is_whole else None
    return Assay(calls, table.finish(format), not has_others, measured)


def read_fusions(url: str, reading: Reading, patients: Collection[str]) -> Assay:
    """A row for each variant, which is one event however many genes it joins."""
    try:
        table = open_table(url, reading.options, header=True)
    except EmptyTableError:
        return Assay(Calls.of_samples([]), Account(url), lists_only_events=True)
    layout = match_layout(table, "fusions", sample=table.column_of("patient_column"))
    if layout is None:
        raise InputError(
            f"{url} needs a column of samples, and either gene1 and gene2 or one called fusion. "
            f"Its columns are {table.listed(table.data_columns)}. --patient-column names the first."
        )
    cells = _cells(table, layout)
    is_denied = np.zeros(len(cells["sample"].codes), bool)
    for said in (cells.pop(role).cells for role in ("status", "call") if role in cells):
        is_denied |= is_word(said, "not_somatic") | says_no(said)
    reasons = {"fusions that are not somatic calls": is_denied}
    if "filter" in cells:
        reasons |= flagged(cells.pop("filter"), table, reading.is_study)
    is_kept = table.account.kept_despite(reasons)
    if "name" in cells:
        names, at = cells.pop("name").split(_fusions_in)
        cells = {role: own.take(at) for role, own in cells.items()} | {"name": names}
        is_kept = is_kept[at]
    samples, symbols = cells.pop("sample"), gene_table_of(reading.options)
    partners = [
        own.map(functools.partial(_partners, role == "name", symbols), object)
        for role, own in cells.items()
    ]
    events = Coded.of(
        [as_arrow([_event(set().union(*own)) for own in zip(*partners, strict=True)])]
    )
    kind = (is_kept & ~events.matches("^$")) * np.uint8(Alteration.FUSION)
    return Assay(Calls.of(samples, events, kind), table.finish(layout.name), lists_only_events=True)


def _single_genes(genes: Coded, known: set[str], account: Account) -> tuple[Coded, Array]:
    """A row for each gene that a cell names, as the `known` ones are named, and its cell."""
    if not match(list(known), _NUMBERED).any():
        genes = replace(genes, words=pc.replace_substring_regex(genes.words, _NUMBERED, r"\1"))
    names = genes.words.to_numpy(zero_copy_only=False)
    whole = known.union(names[match(names, _LOCUS)])
    genes_of = rewritings(names, np.zeros(len(names), int), account, "rows", whole)
    return genes.split(lambda name: genes_of.get(name, [name]))


def _fusions_in(cell: str) -> list[str]:
    """`EML4-ALK; CBFB-MYH11` is two fusions, and `EML4, ALK` one."""
    parts = [part for part in re.split(r"\s*[;,|]\s*| (?:\+|and) ", cell) if part]
    return parts if parts and all(re.search(_JOINT, part) for part in parts) else [cell]


def _cells(table: Table, layout: Layout) -> dict[str, Coded]:
    parts: dict[str, list[pa.Array]] = {role: [] for role in layout.columns}
    for rows in table.rows():
        for role, column in layout.columns.items():
            parts[role].append(rows.text(column, optional=role != "sample"))
    return {role: Coded.of(own) for role, own in parts.items()}


def _partners(are_joined: bool, symbols: GeneTable | None, cell: str) -> frozenset[str]:
    if re.match(f"{NO_MUTATED_GENE}|(?i:no|intergenic)$", cell):
        return frozenset()
    if re.fullmatch(r"(t|inv)(\([^()]*\))+", cell):  # as a karyotype has it
        return frozenset([cell])
    cell = re.sub(f"{_NO_PARTNER}|{_EXON if are_joined else _NEIGHBOUR}", "", cell)
    genes = genes_in(re.sub(_JOINT, ";", cell) if are_joined else cell)
    genes = [gene for gene in genes if not is_missing(gene)]
    return frozenset(symbols.translate(genes) if symbols else genes)


def _event(partners: set[str]) -> str:
    """A name that depends neither on the order of the ends nor on any other row."""
    drivers = (gene for gene in declared()["words"]["fusion_drivers"] if gene in partners)
    return str(next(drivers, FUSED.join(sorted(partners))))


def _matrix_levels(table: Table, patients: Collection[str]) -> tuple[Coded, Coded, Array, str]:
    """The events and the missing values."""
    named = table.column_of("patient_column")
    matrix = read_matrix(table, table.name, None if named is None else [named])
    if is_word(matrix.columns, "copy_number_columns").any():
        cause = f"It seems to be a list ({table.listed(table.data_columns)}). Name its columns."
        raise table.refusal(cause, {"patient_column": "COLUMN", "gene_column": "COLUMN"})
    labels = dict(zip(map(normalised, matrix.titles), matrix.row_names, strict=True))
    best = (labels.get(normalised(name)) for name in declared()["words"]["gene_columns"])
    sides = [next((own for own in best if own is not None), matrix.row_names[0]), matrix.columns]
    parts = [(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))]
    for row, column, level in matrix.cells.parts():
        for at in np.flatnonzero(~np.isin(level, _LEVELS) & ~np.isnan(level))[:1]:
            place = f"row {shown(sides[0][row[at]])}, column {shown(sides[1][column[at]])}"
            raise InputError(f"{table.name} has {level[at]:g} in {place}, but {_RULE}.")
        is_held = abs(level) != 1
        parts.append((row[is_held], column[is_held], level[is_held]))
    matrix.cells.discard()
    *places, levels = map(np.concatenate, zip(*parts, strict=True))
    if min(map(len, sides)) > 1:
        _refuse_copies(table, levels, len(sides[0]) * len(sides[1]))
    rows, columns = map(Coded, map(as_arrow, sides), places)
    of_rows, of_columns = (np.mean([n in patients for n in patient_of(side)]) for side in sides)
    if of_rows > of_columns:
        return rows, columns, levels, "matrix with genes in columns"
    return columns, rows, levels, "matrix with genes in rows"


def _listed_levels(table: Table, layout: Layout) -> tuple[Coded, Coded, Array]:
    others = table.others(*layout.columns.values())
    if "value" not in layout.columns and len(others) != 1:
        raise InputError(f"{table.name} needs columns called sample, gene and value: {_RULE}.")
    if "value" not in layout.columns:
        layout = replace(layout, columns=layout.columns | {"value": others[0]})
    cells = _cells(table, layout)
    levels = cells["value"].map(lambda word: _level(word, table), float)
    if cells["value"].matches(r"^[01]").any():  # a list of amplifications has only 2
        _refuse_copies(table, levels, len(levels))
    return cells["sample"], cells["gene"], levels


def _refuse_copies(table: Table, levels: Array, n_cells: int) -> None:
    if 2 * np.count_nonzero(levels == 2) > n_cells and not (levels < 0).any():
        raise InputError(f"{table.name} mostly holds 2, as counts of copies do, but {_RULE}.")


def _level(word: str, table: Table) -> float:
    if is_missing(word):
        return np.nan
    with contextlib.suppress(ValueError):
        if (number := float(word.replace(",", ".").replace("\N{MINUS SIGN}", "-"))) in _LEVELS:
            return number
    for key, level in _LEVEL_OF.items():
        if normalised(word) in words(key):
            return level
    raise InputError(f"{table.name} has the value '{shown(word)}', but {_RULE}.")
