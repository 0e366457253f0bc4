"""What kind of input a file seems to be. Only `info` guesses: an analysis is told."""

import re

from distnet.errors import InputError
from distnet.formats.cohort.survival import SurvivalError, chosen_survival
from distnet.formats.cohort.variants import Class, classes_of
from distnet.formats.expression.annotated import is_annotated
from distnet.formats.expression.market import market_file
from distnet.formats.files import has_extension
from distnet.formats.labels import Coded, as_arrow
from distnet.formats.layouts import declared, listed_names, match_layout
from distnet.formats.matrices.matrix import is_matrix
from distnet.formats.networks.cx import is_cx
from distnet.formats.networks.lists import look_like_genes
from distnet.formats.networks.ragged import ragged_pairs
from distnet.formats.overlap import identifier_type
from distnet.formats.read_options import ReadOptions
from distnet.formats.source import is_folder
from distnet.formats.tables import EmptyTableError, Table, open_table

_KINDS = ("pairs", "gene_sets", "names", "mutations", "clinical")


def guess_kind(url: str, options: ReadOptions) -> str:
    """By the container, the extension, the names of the columns, and last the first rows."""
    if market_file(url) or is_annotated(url):
        return "expression"
    if is_folder(url):
        return "mutations"
    if is_cx(url):
        return "network"
    for kind, extensions in declared()["extensions"].items():
        if any(has_extension(url, extension) for extension in extensions):
            return str(kind)
    try:
        table = open_table(
            url, options, names=[name for kind in _KINDS for name in listed_names(kind)]
        )
    except EmptyTableError:
        return "expression"  # whose reader explains an empty GEO series
    try:
        return _by_columns(table) or _by_cells(table)
    except InputError:  # a repeated name, as samples may have
        return "expression"


def _by_columns(table: Table) -> str | None:
    def has(kind: str, *roles: str) -> bool:
        layout = match_layout(table, kind)
        return layout is not None and set(roles) <= layout.columns.keys()

    def is_given(option: str) -> bool:
        return bool(table.options.values_for(option, table.name))

    words, pairs = declared()["words"], match_layout(table, "pairs")
    named = table.find(*words["sample_columns"], *words["patient_columns"], may_repeat=True)
    has_patients = is_given("patient_column") or named is not None
    has_genes = is_given("gene_column") or table.find(*words["gene_columns"]) is not None
    is_pairs = has("pairs", "first", "second") and not (
        len(table.columns) > 50 and is_matrix(table)
    )
    is_directed = (
        bool(pairs and pairs.facts.get("directed")) and table.find("source", "from") is None
    )
    tool = match_layout(table, "expression")
    signs = {
        "expression": (tool and tool.name != "matrix")
        or is_given("layer")
        or is_given("keep_columns"),
        "mutations": (has_patients and has_genes)
        or has("mutations", "sample", "gene")
        or has("mutations", "gene", "class"),
        "clinical": _has_survival(table),
        "gene_table": table.find("hgnc_id", "prev_symbol", "preferred_name") is not None,
        "annotation": table.find("txStart") is not None,
        "manifest": has("manifest", "regulator", "path")
        or any(re.search(r"(?i)\.(bed|\w+peak)(\.gz)?$", cell) for cell in table.head[0]),
        "edges": (is_pairs and is_directed) or has("pair_matrix"),
        "network": is_pairs or "," in (table.options.gene_column or ""),
        "gene_sets": has("gene_sets", "set", "gene"),
        "groups": has_patients
        and (table.find("subtype", "group") or not is_matrix(table))
        and not _holds_alterations(table),
        "names": table.find("Is TF?") is not None,
    }
    return next((kind for kind, holds in signs.items() if holds), None)


def _has_survival(table: Table) -> bool:
    try:
        return bool(chosen_survival(table))
    except SurvivalError:  # which the reader will explain
        return True


def _holds_alterations(table: Table) -> bool:
    """Whether a table is a matrix of words such as `Missense` and `WT`."""
    cells = as_arrow([cell for row in table.head for cell in row[1:100] if cell[:1].isalpha()])
    is_known = classes_of(Coded.of([cells])) != Class.UNKNOWN.value
    return len(table.columns) > 2 and 2 * is_known.sum() > len(cells)


def _by_cells(table: Table) -> str:
    if len(table.data_columns) == 1:
        return "names"
    first, second = (table.sample(column) for column in table.data_columns[:2])
    if table.has_header and is_matrix(table):
        columns = [column for column in table.data_columns[1:1000] if table.is_numeric(column)]
        values = {cell.lower().removesuffix(".0") for c in columns for cell in table.sample(c)}
        if not values <= {"-1", "0", "1", "true", "false"}:
            return "expression"
        return "edges" if "-1" in values else "mutations"
    if table.has_header and _holds_alterations(table):
        return "mutations"
    are_samples = identifier_type(first) in ("TCGA barcodes", "sample names")
    are_alike = identifier_type(first) == identifier_type(second) and "0" not in second
    last = table.sample(table.data_columns[:3][-1])
    is_each_once = len(set(first)) == len(first)
    if not (are_samples or are_alike) and is_each_once and all(map(str.isdecimal, last)):
        return "expression"  # one sample's counts
    if not are_samples:
        format, _ = ragged_pairs(table, table.layout("pairs"))
        return "gene_sets" if format == "GMT" else "network"
    return "mutations" if look_like_genes(second) else "groups"
