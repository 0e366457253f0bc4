"""Options of the readers. Each settles something that a file may leave open."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from distnet.formats import obeying
from distnet.options import BY_PRESET, Options, option

KINDS = (
    *("mutations", "expression", "network", "gene_sets", "clinical", "groups", "names", "edges"),
    *("manifest", "peaks", "annotation", "gene_table"),
)


@dataclass(frozen=True, kw_only=True)
class TableOptions(Options):
    """Reading files"""

    gene_table: tuple[str, ...] | None = option(
        None,
        "Tables that turn identifiers and old symbols into approved ones: HGNC's, BioMart's, "
        "STRING's protein.info or a GEO platform.",
    )
    decimal: str | None = option(
        None,
        "Decimal mark of a table whose numbers, such as 1,234, do not show it.",
        choices=("point", "comma"),
        per_file=True,
    )
    sheet: str | None = option(None, "Sheet of a workbook that has several.")
    header: str | None = option(
        None, "Line of a table that names its columns; 1-3 if more header lines follow it; or none."
    )
    keep_rows: tuple[str, ...] | None = option(
        None, "Keep only the rows that hold these values, as COLUMN=VALUE."
    )
    drop_columns: tuple[str, ...] | None = option(None, "Columns of a table to leave unread.")
    gene_column: str | None = option(
        None, "Column of genes, if its name is unusual; the two of an edge list, as A,B."
    )

    def values_for(self, name: str, source: Any) -> list[tuple[obeying.Mark, Any]]:
        """Each of an option's values for a file, with the mark that says that it was obeyed."""
        return obeying.values_for(name, getattr(self, name, None), source)

    def column_names(self, source: Any) -> list[str]:
        """The names of columns that any option gives for a file, which tell its header."""
        options = [name for name in vars(self) if name.endswith(("_column", "_columns"))]
        names = [value for name in options for _, value in self.values_for(name, source)]
        names += [part for name in names for part in name.split(",")]
        names += [value.rpartition("=")[0] for _, value in self.values_for("keep_rows", source)]
        return [name for name in names if name and not name.isdecimal()]

    def obey(self, name: str, source: Any = None) -> Any:
        """An option's value for a file, or its default. Ask only where it will be acted on."""
        found = self.values_for(name, source)
        obeying.mark_obeyed(mark for mark, _ in found)
        values = tuple(value for _, value in found)
        if not values:
            return self.__dataclass_fields__[name].default
        return values if isinstance(getattr(self, name), tuple) else values[-1]

    @classmethod
    def around(cls, function: Callable[..., Any]) -> Callable[..., Any]:
        def given(keywords: Mapping[str, Any]) -> dict[str, Any]:
            known = {field.name: field.default for field in fields(ReadOptions)}
            own = {n: v for n, v in keywords.items() if n in known and v is not BY_PRESET}
            return {n: v for n, v in vars(ReadOptions(**own)).items() if v != known[n]}

        return obeying.obeying(function, given)


@dataclass(frozen=True, kw_only=True)
class _MatrixOptions(TableOptions):
    genes_in: str | None = option(
        None,
        "Where a matrix has its genes, if its names do not show.",
        choices=("rows", "columns"),
        per_file=True,
    )


@dataclass(frozen=True, kw_only=True)
class _PairOptions(TableOptions):
    weight_column: str | None = option(None, "Column that scores, weighs or ranks pairs of genes.")


@dataclass(frozen=True, kw_only=True)
class _PatientOptions(TableOptions):
    patient_column: str | None = option(None, "Column of patients, if its name is unusual.")


@dataclass(frozen=True, kw_only=True)
class _SampleOptions(_PatientOptions):
    sample_type: tuple[str, ...] | None = option(
        None,
        "Types of sample to keep: primary, recurrence, metastasis, a study's own, or all. "
        "Otherwise a TCGA recurrence or metastasis is left out where there is a primary.",
        published=("all",),
    )


@dataclass(frozen=True, kw_only=True)
class MutationReadOptions(_MatrixOptions, _SampleOptions):
    """Reading files"""

    class_column: str | None = option(None, "Column of variant classes, if its name is unusual.")
    curated: bool = option(
        False, "Every column or gene is a driver event: there are no passengers."
    )
    panel: tuple[str, ...] | None = option(None, "Files that say which genes were assayed.")
    variant_classes: tuple[str, ...] | None = option(
        None, "Variant classes to keep, or 'all', instead of those that change the protein."
    )
    alterations: tuple[str, ...] | None = option(
        None,
        "Kinds of alteration to keep, instead of all that a study has.",
        published=("mutations",),
        choices=(
            *("mutations", "amplifications", "deletions", "fusions"),
            *("missense", "truncating", "splice", "inframe"),
        ),
    )
    copy_number: str | None = option(
        None, "Table of discrete copy number, in which 2 is amplified and -2 deeply deleted."
    )
    fusions: str | None = option(None, "Table of fusions or other structural variants.")
    gene_list: tuple[str, ...] | None = option(
        None, "Keep only the alterations of these genes, or of those in this file."
    )
    patient_list: tuple[str, ...] | None = option(
        None, "Keep only these patients, or those in this file, such as those of one cancer type."
    )
    filter: tuple[str, ...] | None = option(
        None, "Keep only variants whose FILTER holds nothing but these, such as PASS or PASS,wga."
    )


@dataclass(frozen=True, kw_only=True)
class NetworkReadOptions(_PairOptions):
    """Reading files"""

    min_score: float | None = option(
        None, "Keep the network's edges that score at least this, such as 700 in STRING."
    )
    organism: str | None = option(
        None, "Taxon to keep in a file of BioGRID or IntAct, such as 9606 for human, or 'all'."
    )


@dataclass(frozen=True, kw_only=True)
class ClinicalReadOptions(_SampleOptions):
    """Reading files"""

    endpoint: str | None = option(
        None, "Survival endpoint, such as PFS or DSS, instead of overall survival."
    )
    time_column: str | None = option(None, "Clinical column of times to the event or censoring.")
    event_column: str | None = option(None, "Clinical column that says whether the event occurred.")
    event_value: tuple[str, ...] | None = option(
        None, "Values of the event column that mean that the event occurred."
    )
    entry_column: str | None = option(
        None, "Clinical column of the times at which patients entered the study."
    )
    start_column: str | None = option(
        None, "Clinical column of the dates from which survival counts, if it is given by dates."
    )
    date_order: str | None = option(
        None,
        "Order of dates that, like 01/02/2020, do not show it.",
        choices=("day-first", "month-first"),
        per_file=True,
    )
    time_unit: str | None = option(
        None,
        "Unit of the times, if their column's name does not say.",
        choices=("days", "weeks", "months", "years"),
        per_file=True,
    )


@dataclass(frozen=True, kw_only=True)
class CohortReadOptions(ClinicalReadOptions, NetworkReadOptions, MutationReadOptions):
    """Reading files"""


@dataclass(frozen=True, kw_only=True)
class GroupReadOptions(_PatientOptions):
    """Reading files"""

    group_column: str | None = option(None, "Column of groups, if the table has several.")


@dataclass(frozen=True, kw_only=True)
class PathwayReadOptions(GroupReadOptions, NetworkReadOptions, MutationReadOptions):
    """Reading files"""


@dataclass(frozen=True, kw_only=True)
class ExpressionReadOptions(_PairOptions, _MatrixOptions):
    """Reading files"""

    layer: str | None = option(
        None,
        "Layer of an AnnData or loom file (or 'raw'), genome of a 10x matrix, or measure of a "
        "table that has several, such as TPM.",
    )
    missing: str = option(
        "auto",
        "Missing expression: auto fills in the gene's mean, and leaves out genes and samples that "
        "lack over half their values. Or refuse it, drop the gene, or always use the mean.",
        choices=("auto", "refuse", "drop", "mean"),
    )
    keep_columns: tuple[str, ...] | None = option(
        None, "Columns of a matrix that are samples, though they look like annotation."
    )


@dataclass(frozen=True, kw_only=True)
class ReadOptions(ExpressionReadOptions, PathwayReadOptions, CohortReadOptions):
    """Reading files"""
