"""From rows of variants, be they a list's or a melted matrix's, to calls."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.account import Account
from distnet.formats.cohort import variants
from distnet.formats.cohort.calls import Calls
from distnet.formats.cohort.variants import Class
from distnet.formats.labels import Coded, match
from distnet.formats.layouts import normalised
from distnet.formats.obeying import Mark, mark_passed_over
from distnet.formats.read_options import ReadOptions
from distnet.formats.tables import Table
from distnet.omics.alterations import Alteration, Effect

CLASS_ROLES = ("class", "type", "change")  # each speaks where those before it are vague
_WHY_UNCHANGED = {
    Class.UNKNOWN: "of unknown class",
    Class.UNDETERMINED: "whose class the annotator left open",
    Class.SILENT | Class.PROMOTER | Class.NONCODING: "that leave the protein unchanged",
    Class.SLIGHT: "that are gains, shallow losses or changes of expression",
    Class.WILD_TYPE: "that are not somatic calls",
}


@dataclass(frozen=True)
class Reading:
    """How every table of one input is read."""

    options: ReadOptions
    known_genes: set[str] | None
    kinds: Alteration
    is_study: bool = False
    is_one_of_several: bool = False


@dataclass
class TableCalls:
    """A table's calls, and what is judged only once all the tables of an input are read."""

    parts: list[Calls]
    account: Account
    has_classes: bool = False
    is_matrix: bool = False
    symbols: dict[str, str] = field(default_factory=dict)  # of Entrez numbers and former symbols
    entrez: set[tuple[str, str]] = field(default_factory=set)  # each symbol with its number
    unknown: Counter[tuple[str, str]] = field(default_factory=Counter)  # by class and gene

    def joined(self, others: list["TableCalls"]) -> "TableCalls":
        """This, once it has taken in further pieces or tables."""
        for other in others:
            self.parts += other.parts
            self.account.add(other.account)
            self.has_classes |= other.has_classes
            self.entrez |= other.entrez
            self.unknown.update(other.unknown)
        return self


@dataclass(frozen=True)
class Variants:
    """A row for each variant. `cells` has a column of text for each role that the file has."""

    samples: Coded
    genes: Coded
    cells: pa.Table
    patients: Coded | None = None


def coded(cells: pa.Table, role: str) -> Coded:
    return Coded.of(cells[role].chunks)


def calls_of(
    rows: Variants, is_called: Array, table: Table, reading: Reading, found: TableCalls
) -> Calls:
    """The calls among the rows that `is_called`. The others still show who was sequenced."""
    if set(CLASS_ROLES).intersection(rows.cells.column_names):
        kind, effect = _kinds(rows, is_called, table, reading, found)
    elif table.obey("variant_classes") in (None, ("all",)):
        kind, effect = is_called * np.uint8(Alteration.OTHER_MUTATION & reading.kinds), None
    else:
        raise table.refusal("It gives no classes, which --variant-classes needs.")
    what = "cells" if found.is_matrix else "rows"
    table.account.keep(what, table.account.kept.get(what, 0) + np.count_nonzero(kind))
    allele, codon = _places(rows.cells, (kind > 0) | (effect == Effect.SILENT))
    samples, genes, patients = rows.samples, rows.genes, rows.patients
    return Calls.of(
        samples, genes, kind, effect=effect, codon=codon, allele=allele, patients=patients
    )


def _kinds(
    rows: Variants, is_called: Array, table: Table, reading: Reading, found: TableCalls
) -> tuple[Array, Array | None]:
    """Each row's kind, or 0 if it is left out; and its effect."""
    classes, reasons = _classes(rows.cells), {}
    found.has_classes |= bool((classes & ~(Class.UNSPECIFIED | Class.WILD_TYPE).value).any())
    kind, effect = variants.kinds_and_effects(classes, rows.genes)
    is_unknown = classes == Class.UNKNOWN.value
    if reading.options.curated:
        kind[is_unknown] = Alteration.OTHER_MUTATION
    if wanted := table.options.values_for("variant_classes", table.name):
        is_named = _named(rows.cells, classes, wanted, table.account)
        kind[is_named & (kind == 0)] = Alteration.OTHER_MUTATION
        if all(normalised(name) != "default" for _, name in wanted):
            reasons["of other classes"] = ~is_named
    is_unchanged = kind == 0
    reasons |= {why: is_unchanged & (classes & c.value > 0) for c, why in _WHY_UNCHANGED.items()}
    kind &= np.uint8(reading.kinds)
    reasons["of kinds that --alterations does not name"] = kind == 0
    what = "cells" if found.is_matrix else "rows"
    reasons = {f"{what} {why}": applies & is_called for why, applies in reasons.items()}
    is_kept = table.account.kept_despite(reasons) & is_called
    at = np.flatnonzero(is_unknown & is_unchanged & is_called)
    said = rows.cells[next(role for role in CLASS_ROLES if role in rows.cells.column_names)]
    names = said.take(at).to_pylist(), rows.genes.take(at).cells.to_pylist()
    found.unknown.update(zip(*names, strict=True))
    return kind * is_kept, effect * is_called


def _classes(cells: pa.Table) -> Array:
    """By the column of classes. Where that says little, by a vaguer column or the change."""
    roles, classes = cells.column_names, np.full(len(cells), Class.UNSPECIFIED.value, np.int32)
    if "class" in roles:
        classes = variants.classes_of(coded(cells, "class"))
    elif "change" in roles:  # A blank one may be a splice site's, or stand for no mutation.
        classes[coded(cells, "change").matches(r"^(|\.|-|NA)$")] = Class.UNKNOWN.value
    for role in filter(roles.__contains__, CLASS_ROLES[1:]):
        rows = np.flatnonzero(classes & variants.VAGUE)
        other = variants.classes_of(Coded.of(cells[role].take(rows).chunks))
        may_deny = role == "change" and "class" not in roles  # else its 0 is about something else
        is_telling = other & (variants.VAGUE | (0 if may_deny else Class.WILD_TYPE.value)) == 0
        classes[rows[is_telling]] = other[is_telling]
    return classes


def _named(
    cells: pa.Table, classes: Array, wanted: list[tuple[Mark, str]], account: Account
) -> Array:
    """The rows that --variant-classes names, by a term of theirs or by its list in `[classes]`."""
    names = {normalised(name) for _, name in wanted}
    lists = {name.replace("_", "").lower(): own for name, own in Class.__members__.items()}
    is_named = classes & sum(lists[name] for name in names & lists.keys() - {"unknown"}) > 0
    possible = {"all", "default", *lists, *variants.vocabulary()}
    for role in {"class", "type"}.intersection(cells.column_names):
        said = coded(cells, role)
        terms = [set(map(normalised, variants.terms_of(cell))) for cell in said.words.to_pylist()]
        is_named |= np.array([bool(names & own) for own in terms], bool)[said.codes]
        possible.update(*terms)
    for mark, name in wanted:
        mark_passed_over(mark, f"It is no class of {account.source}.")
        if normalised(name) in possible:
            account.obey(mark)
    return (is_named | ("all" in names)) & (classes != Class.WILD_TYPE.value)


def _places(cells: pa.Table, is_held: Array) -> tuple[Coded | None, Array | None]:
    """Each row's allele and codon. Without a change in the protein, bases name it: 7578406C>T."""
    roles, allele, codon = cells.column_names, None, None
    if "change" in roles:
        allele, codon = variants.changes_in(cells["change"].combine_chunks())
    elif "codon" in roles:
        codon = variants.codons_in(cells["codon"].combine_chunks())
    if "position" in roles and "alt" in roles:
        allele = pa.repeat("", len(cells)) if allele is None else allele
        is_open = pc.and_(pc.equal(allele, ""), is_held)
        position, ref, alt = (
            cells[role].filter(is_open).combine_chunks() if role in roles else ""
            for role in ("position", "ref", "alt")
        )
        bases = pc.binary_join_element_wise(position, ref, ">", alt, "")
        bases = pc.if_else(match(bases, r"^\d[^\t\n]*$"), bases, "")
        allele = pc.replace_with_mask(allele, is_open, bases)
    return None if allele is None else Coded(allele, np.arange(len(allele), dtype=np.int32)), codon
