"""The role of each column in a list of variants, and the cells that cast doubt on it."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.formats.account import examples, shown
from distnet.formats.cohort import variants
from distnet.formats.cohort.calls import Calls
from distnet.formats.cohort.mutation_tables import Reading
from distnet.formats.labels import Coded, as_arrow, match
from distnet.formats.layouts import Layout, declared, is_word, words
from distnet.formats.tables import MISSING, Rows, Table

_OPTIONS = {"sample": "patient_column", "gene": "gene_column", "class": "class_column"}
_GENE_FORMS = {"entrez": r"^\d+$", "ensembl": r"^ENS[A-Z]*G\d"}
_MAY_BE_SAMPLES = (
    r"(?!.*(norm|type|count|site)).*(sample|patient|donor|case|subject|specimen|barcode)"
)
_NO = r"(?i)^(0([.,]0)?|no?|f(alse)?|absent|neg(ative)?|not (tested|done|assessed)|failed)$"
_YES_OR_NO = _NO + r"|^(|na|1([.,]0)?|y(es)?|t(rue)?|present|pos(itive)?)$"
_WILD_TYPE = r"wt|wild.?type|(un|not |non.?)mutated|no mutation|(un|not )detected"


def list_layout(table: Table, reading: Reading) -> Layout | None:
    """A list's layout, by the options, the names of its columns, or their order; else None."""
    given = {role: table.column_of(option) for role, option in _OPTIONS.items()}
    layout = table.layout("mutations", **given)
    if order := layout.facts.get("order"):
        if table.has_header and (len(table.data_columns) > 2 or table.obey("genes_in")):
            return None
        if len(table.data_columns) == 1:
            raise table.refusal("It has one column, where mutations need a patient and a gene.")
        layout = table.layout("mutations", *order, **given)
    details = table.layout("variant_details", **layout.columns)
    ignored = ["type"] * layout.facts.get("fixed", False)
    ignored += ["patient", "other_sample"] * (given["sample"] is not None)
    columns = {role: c for role, c in details.columns.items() if role not in ignored}
    if "sample" not in columns:
        is_one_sample = reading.is_one_of_several or layout.facts.get("of_one_sample", False)
        if not is_one_sample and "class" not in columns:
            return None
        _require_one_sample(table, table.others(*columns.values()), is_one_sample)
    known = as_arrow(list(reading.known_genes or ()))
    for role, form in _GENE_FORMS.items():  # as the other inputs name their genes
        if role in columns and given["gene"] is None and 2 * match(known, form).sum() > len(known):
            columns["gene"] = columns.pop(role)
    return replace(layout, columns=columns)


def _require_one_sample(table: Table, free: list[int], may_be_one: bool) -> None:
    """A table with no column of samples is one sample's, unless a column may yet name them."""
    likely = [table.label(c) for c in free if re.match(_MAY_BE_SAMPLES, table.titles[c])]
    if likely or not may_be_one:
        raise table.refusal(
            f"None of its columns ({table.listed(table.others())}) has a usual name for patients.",
            *({"patient_column": name} for name in (likely or [*map(table.label, free)])[:2]),
            *[{"drop_columns": tuple(likely)}] * may_be_one,
        )


def watched_columns(table: Table, layout: Layout) -> list[int]:
    """The columns that no layout lists remove no row, but their words may stop a reading."""
    columns = layout.columns
    unlisted = table.unread(layout)
    if layout.facts.get("fixed"):
        unlisted = [c for c in unlisted if table.titles[c] in words("doubtful_statuses")]
    elif unlisted:
        table.account.note(f"Columns that were not read: {table.listed(unlisted)}.")
    if table.is_frame:
        return []
    harmless = words("about_variants") | words("about_patients") - {"status", "n"}
    watched = [column for column in unlisted if table.titles[column] not in harmless]
    extras = table.others(columns.get("sample"), columns["gene"])
    if len(extras) == 1 and extras[0] in (*watched, columns.get("status"), columns.get("type")):
        _refuse_no(table, extras[0], among=_YES_OR_NO)
    for column in extras if _is_bare(layout) else ():
        if table.titles[column] in words("result_columns"):
            _refuse_no(table, column, among="")
    return watched


def _is_bare(layout: Layout) -> bool:
    """Whether no listed column says of each row what was found, as a list of tests would not."""
    return layout.columns.keys().isdisjoint(("class", "change", "call", "alt"))


def _refuse_no(table: Table, column: int, among: str) -> None:
    """Stop at a column that says no, if all its cells fit a pattern."""
    says_no, name = False, table.label(column)
    for rows in table.rows():
        cells = pc.unique(rows.text(column, optional=True))
        if not match(cells, among).all():
            return
        says_no |= bool(match(cells, _NO).any())
    if says_no:
        cause = f"The column {shown(name)} holds yes and no, and may say which rows are mutations."
        raise table.refusal(cause, {"class_column": name}, {"drop_columns": name})


def require_harmless(rows: Rows, watched: list[int], table: Table, layout: Layout) -> None:
    """Stop at `germline`, `Silent` or `WT` in a watched column, unless a listed one tells."""
    alarms = [] if "status" in layout.columns else ["germline", "reject"]
    alarms += [_WILD_TYPE] * _is_bare(layout)
    wanted = table.options.values_for("variant_classes", table.name)
    if "class" not in layout.columns and not wanted:
        classes = declared()["classes"]
        alarms += [re.escape(w) for w in (*classes["silent"], *classes["noncoding"]) if w != "RNA"]
        alarms.append(rf"(?-i:p\.({variants.SILENT_CHANGE}))")
    if not (watched and alarms):
        return
    cells = pa.concat_arrays([rows.text(column, optional=True) for column in watched])
    for at in np.flatnonzero(match(cells, f"(?i)^({'|'.join(alarms)})$"))[:1]:
        column, word = watched[at // len(rows)], cells[at].as_py()
        remedy = {"class_column": (name := table.label(column))}
        if is_word([word], "not_somatic")[0]:
            (own,) = table.whole([column], needed=-1)
            kept = Counter(own[~is_word(own, "not_somatic")]).most_common(5)
            remedy = {"keep_rows": ",".join(f"{name}={cell}" for cell, _ in kept)}
        cause = f"The column {shown(name)} holds '{word}', so some rows may be no mutations."
        raise table.refusal(cause, *[remedy] * all(remedy.values()), {"drop_columns": name})


def require_order(
    names: dict[str, pa.Array], table: Table, layout: Layout, reading: Reading
) -> None:
    """Stop where all the `names` in a column belie the role that only its place gave it."""
    if (genes := names.get("gene")) is None:
        return
    samples, third = (names.get(role, as_arrow([])) for role in ("sample", "type"))
    known = as_arrow([gene for gene in reading.known_genes or () if not gene.isdecimal()])
    common = as_arrow(declared()["words"]["matrix_common_genes"])
    n_known, n_common = (pc.is_in(samples, own).true_count for own in (known, common))
    if n_common > 1 or 2 * n_known > len(samples):
        raise table.refusal(
            f"It has genes ({examples(samples[:4].to_pylist(), 3)}) where patients belong.",
            *({"patient_column": table.label(layout.columns[r])} for r in ("gene", "sample")),
        )
    judged = genes.sort()[:: 1 + len(genes) // 1000]  # each takes a call in Python
    classes = variants.classes_of(Coded.of([judged.filter(~match(judged, r"^\d\d+(\.0)?$"))]))
    if 2 * np.count_nonzero(classes != variants.Class.UNKNOWN.value) > len(judged):
        raise table.refusal(
            f"It has {examples(genes.to_pylist(), 3)} where a list has genes. A matrix needs a "
            "header with the names of its columns.",
            {"genes_in": "columns"} if table.has_header else {"header": 1},
        )
    words_of_third = third.filter(~match(third, rf"{MISSING}|^\d+$"))
    if pc.is_in(words_of_third, pa.concat_arrays([genes, common])).true_count:
        raise table.refusal("It has several genes in a row. Give each a row of its own.")


def require_patients(parts: list[Calls], table: Table, layout: Layout) -> None:
    """A column called `ID` may number the variants."""
    column = layout.columns.get("sample")
    if column is None or table.titles[column] != "id" or table.named_by("patient_column"):
        return
    n_genes = pd.concat(pd.Series(part.gene).groupby(part.sample).nunique() for part in parts)
    if len(table.data_columns) > 2 and len(n_genes) > 1 and n_genes.max() == 1:
        cause = "Each ID has one gene, so it may stand for a variant rather than a patient."
        raise table.refusal(cause, {"patient_column": table.label(column)})
