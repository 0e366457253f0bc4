"""Collecting mutations from tables: a row for each variant, or a 0/1 matrix."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from distnet.errors import InputError
from distnet.formats import variants
from distnet.formats.account import Account, examples, shown
from distnet.formats.cells import Cells
from distnet.formats.datasets import require_few_genes
from distnet.formats.labels import Labels, as_arrow, as_names
from distnet.formats.matrix import has_genes_in_rows, is_matrix, read_matrix
from distnet.formats.options import ReadOptions
from distnet.formats.orientation import gene_evidence
from distnet.formats.patients import find_patients
from distnet.formats.table import Table, open_table
from distnet.formats.tables.numbers import matches
from distnet.formats.tables.rows import Rows

GENE_NAMES = (
    *("Hugo_Symbol", "gene_symbol", "symbol", "gene_name", "gene", "Gene.refGene", "hgnc_symbol"),
    *("hugo", "genes", "gene_id", "Entrez_Gene_Id", "entrez_id", "entrez", "ensembl_gene_id"),
)
_CLASS_NAMES = ("Variant_Classification", "effect", "ExonicFunc.refGene", "consequence")
_COUNT_NAMES = ("mutated", "is_mutated", "mutation", "value", "status", "count", "n")
_NO_GENE = r"(?i)^(|unknown|\.|-)$"


@dataclass(frozen=True)
class _Columns:
    sample: int
    gene: int
    classes: tuple[int, ...]
    status: int | None
    count: int | None


class MutationCollector:
    """Gathers the mutated sample-gene pairs of any number of tables."""

    def __init__(self, options: ReadOptions, known_genes: Iterable[str] | None) -> None:
        self.samples, self.genes, self.pairs = Labels(), Labels(), Cells(np.uint8)
        self.unknown_classes: Counter[str] = Counter()
        self._options, self._known_genes = options, known_genes

    def add(self, source: Any) -> Account:
        options = self._options
        table = open_table(source, options, names=[options.patient_column, options.gene_column])
        columns = self._list_columns(table)
        if columns is None:
            return self._add_matrix(table, source)
        for rows in table.rows():
            self._add_rows(rows, columns, table.account)
            require_few_genes(len(self.genes), table.name)
        if table.find("Tumor_Sample_Barcode") is not None and columns.classes:
            return table.finish("MAF")
        return table.finish("table of variants" if columns.classes else "patient-gene list")

    def _list_columns(self, table: Table) -> _Columns | None:
        """Where a table with a row for each variant has what; None if it is a matrix."""
        sample = find_patients(table, self._options, first="Tumor_Sample_Barcode")
        gene = table.find(*GENE_NAMES)
        if self._options.gene_column is not None:
            gene = table.require("genes", self._options.gene_column, option="--gene-column")
        if sample is None or gene is None:
            if is_matrix(table) or _is_single_column_of_marks(table):
                return None
            sample, gene = self._unnamed_columns(table, sample, gene)
        others = [column for column in table.data_columns if column not in (sample, gene)]
        count = table.find(*_COUNT_NAMES) if table.has_header else next(iter(others), None)
        return _Columns(
            sample,
            gene,
            classes=_class_columns(table, others),
            status=table.find("Mutation_Status", "somatic_status"),
            count=count if count in others and _holds_counts(table, count) else None,
        )

    def _unnamed_columns(
        self, table: Table, sample: int | None, gene: int | None
    ) -> tuple[int, int]:
        columns = table.data_columns
        if len(columns) < 2 or (table.has_header and len(columns) > 2):
            if sample is None:
                table.require(
                    "patients", "Tumor_Sample_Barcode", "patient", option="--patient-column"
                )
            table.require("genes", *GENE_NAMES, option="--gene-column")
        first, second = columns[:2]
        if table.is_numeric(second) and not all(
            cell.isdecimal() and int(cell[:12]) > 0 for cell in table.sample(second)
        ):
            raise InputError(
                f"{table.name} has numbers ({examples(table.sample(second), 3)}) where a list of "
                "mutations has genes. A matrix needs a header with the names of its columns."
            )
        if sample is not None or gene is not None:
            is_swapped = sample == second or gene == first
        else:
            left, right = (as_names(table.sample(column)) for column in (first, second))
            is_swapped = gene_evidence(left, right, self._known_genes, self._options) > 0
        if is_swapped and not table.has_header:
            table.account.note("Its first column holds the genes and its second the patients.")
        return (second, first) if is_swapped else (first, second)

    def _add_rows(self, rows: Rows, columns: _Columns, account: Account) -> None:
        """A sample counts as sequenced even if all its rows are left out."""
        account.keep("rows", account.kept.get("rows", 0))
        samples = rows.text(columns.sample)
        genes = rows.text(columns.gene, optional=not columns.classes and columns.gene == 1)
        reasons = {
            "rows without a patient": pc.binary_length(samples).to_numpy() == 0,
            "rows without a gene": matches(genes, _NO_GENE),
        }
        if columns.status is not None:
            reasons["germline rows"] = matches(rows.text(columns.status, True), "(?i)^germline")
        if columns.count is not None:
            reasons["rows that say 0"] = matches(
                rows.text(columns.count, True), r"(?i)^(0|0.0|false|no)$"
            )
        is_kept = np.ones(len(rows), dtype=bool)
        for why, applies in reasons.items():
            account.leave_out(why, (is_kept & applies).sum())
            is_kept &= ~applies
        if columns.classes:
            is_kept[is_kept] = self._has_wanted_class(rows.where(is_kept), columns.classes, account)
        self.pairs.add(
            self.samples.encode(samples)[is_kept], self.genes.encode(genes.filter(is_kept))
        )
        account.kept["rows"] += int(is_kept.sum())

    def _has_wanted_class(
        self, rows: Rows, columns: tuple[int, ...], account: Account
    ) -> NDArray[np.bool_]:
        joined = pc.binary_join_element_wise(*map(rows.text, columns), pa.scalar(","))
        encoded = pc.dictionary_encode(joined)
        indices, wanted = encoded.indices.to_numpy(), self._options.variant_classes
        classes = encoded.dictionary.to_pylist()
        is_wanted = np.array([variants.is_wanted(name, wanted) for name in classes], dtype=bool)
        for name, count, is_kept in zip(classes, np.bincount(indices), is_wanted, strict=True):
            if is_kept:
                continue
            if wanted is not None:
                account.leave_out("rows of other classes", count)
            elif variants.is_known(name):
                account.leave_out("rows that leave the protein unchanged", count)
            else:
                account.leave_out("rows of unknown class", count)
                self.unknown_classes[shown(name) or "blank"] += int(count)
        return is_wanted[indices]

    def _add_matrix(self, table: Table, source: Any) -> Account:
        matrix = read_matrix(table, source)
        rows, columns = matrix.row_names[0], matrix.columns
        genes_in_rows = has_genes_in_rows(table.name, matrix, self._known_genes, self._options)
        samples, genes = (columns, rows) if genes_in_rows else (rows, columns)
        table.account.leave_out("rows or columns without a name", (rows == "").sum())
        table.account.leave_out("rows or columns without a name", (columns == "").sum())
        require_few_genes(len(genes), table.name)
        sample_at, gene_at = (
            self.samples.encode(as_arrow(samples)),
            self.genes.encode(as_arrow(genes)),
        )
        n_counts = 0
        for row, column, value in matrix.cells.parts():
            is_missing = np.isnan(value)
            table.account.leave_out("missing cells, read as not mutated", is_missing.sum())
            is_mark = ~is_missing & (rows != "")[row] & (columns != "")[column]
            row, column, value = row[is_mark], column[is_mark], value[is_mark]
            if (is_bad := (value < 0) | (value != np.floor(value)) | np.isinf(value)).any():
                at = is_bad.argmax()
                place = f"row {shown(rows[row[at]])}, column {shown(columns[column[at]])}"
                raise _not_mutations(table, f"{value[at]:g} in {place}")
            n_counts += int((value > 1).sum())
            sample, gene = (column, row) if genes_in_rows else (row, column)
            self.pairs.add(sample_at[sample], gene_at[gene])
        matrix.cells.discard()
        if 4 * n_counts > len(rows) * len(columns):
            raise _not_mutations(table, "numbers above 1 in over a quarter of its cells")
        if n_counts:
            table.account.note(f"{n_counts:,} cells above 1 count as mutated.")
        return table.finish(f"matrix with genes in {'rows' if genes_in_rows else 'columns'}")


def _is_single_column_of_marks(table: Table) -> bool:
    marks = set(table.sample(len(table.columns) - 1))
    return table.has_header and len(table.columns) == 2 and "0" in marks and marks <= {"0", "1"}


def _holds_counts(table: Table, column: int) -> bool:
    marks = ("true", "false", "yes", "no", "0.0", "1.0")
    return all(cell.isdecimal() or cell.lower() in marks for cell in table.sample(column))


def _class_columns(table: Table, others: list[int]) -> tuple[int, ...]:
    """By name, or else by content. ANNOVAR has splice sites in a column of their own."""
    named = table.find(*_CLASS_NAMES)
    if named is not None:
        splicing = table.find("Func.refGene") if named == table.find("ExonicFunc.refGene") else None
        return (named,) if splicing is None else (named, splicing)
    samples = {column: table.sample(column) for column in others}
    return tuple(
        column
        for column, cells in samples.items()
        if 2 * sum(map(variants.is_known, cells)) > len(cells)
    )


def _not_mutations(table: Table, found: str) -> InputError:
    return InputError(f"{table.name} has {found}, but a matrix of mutations holds 0 and 1.")
