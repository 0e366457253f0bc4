"""From the variants of one table, be it a list or a matrix, to its calls."""

import functools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.data.alterations import Alteration, Effect
from distnet.formats.account import Account
from distnet.formats.cohort import variants
from distnet.formats.cohort.calls import Calls
from distnet.formats.cohort.variants import Class
from distnet.formats.labels import Coded, as_arrow, match
from distnet.formats.layouts import normalised
from distnet.formats.read_options import ReadOptions
from distnet.formats.tables import Table

BLANK = r"^(|\.|-|NA)$"
_WHY_UNCHANGED = {
    Class.UNKNOWN: "of unknown class",
    Class.UNDETERMINED: "whose class the annotator left open",
    Class.SILENT | Class.PROMOTER | Class.NONCODING: "that leave the protein unchanged",
    Class.SLIGHT: "that are gains, shallow losses or changes of expression",
    Class.WILD_TYPE: "that say wild type",
}


@dataclass(frozen=True)
class Reading:
    """How every table of one input is read."""

    options: ReadOptions
    known_genes: set[str] | None
    kinds: Alteration
    is_study: bool = False
    is_one_of_several: bool = False

    @functools.cached_property
    def gene_form(self) -> str | None:
        """Whether the other inputs name their genes as "entrez" or as "ensembl" does."""
        known = as_arrow(list(self.known_genes or ()))
        forms = {"entrez": r"^\d+$", "ensembl": r"^ENS[A-Z]*G\d"}.items()
        return next(
            (name for name, form in forms if 2 * match(known, form).sum() > len(known)), None
        )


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
    terms: set[str] = field(default_factory=set)  # of the classes, if some are asked for
    flags: set[str] = field(default_factory=set)  # for which FILTER rejected rows

    def add(self, other: "TableCalls") -> None:
        self.parts += other.parts
        self.has_classes |= other.has_classes
        self.entrez |= other.entrez
        self.unknown.update(other.unknown)
        self.terms |= other.terms
        self.flags |= other.flags


@dataclass(frozen=True)
class Variants:
    """A row for each variant. `said` holds what gives its class: "class", "type" or "change"."""

    samples: Coded
    genes: Coded
    said: dict[str, Coded]
    patients: Coded | None = None
    places: pa.Table | None = None  # "codon", and "bases" such as 7578406C>T


def paired(first: Coded, second: Coded) -> Array:
    """One number for each row's two cells, with the code of the first in its upper 32 bits."""
    return first.codes.astype(np.int64) << 32 | second.codes


def are_human_genes(names: Any) -> Array:
    from distnet.data.driver_genes import listed_symbols  # slow to import, and seldom needed

    return np.asarray(pc.is_in(as_arrow(names), as_arrow(listed_symbols().tolist())))


def calls_of(
    rows: Variants, is_called: Array, table: Table, reading: Reading, found: TableCalls
) -> Calls:
    """The calls among the rows that `is_called`. The others still show who was sequenced."""
    if not rows.said:
        kind = is_called * np.uint8(Alteration.OTHER_MUTATION & reading.kinds)
        effect = None
    else:
        kind, effect = _kinds(rows, is_called, table, reading, found)
    what = "cells" if found.is_matrix else "rows"
    table.account.keep(what, table.account.kept.get(what, 0) + np.count_nonzero(kind))
    is_held = kind > 0 if effect is None else (kind > 0) | (effect == Effect.SILENT)
    codon, allele = _places(rows, is_held)
    return Calls.of(
        rows.samples,
        rows.genes,
        kind,
        effect=effect,
        codon=codon,
        allele=allele,
        patients=rows.patients,
    )


def _classes(said: dict[str, Coded]) -> Array:
    """By the column of classes. Where that says little, by a vaguer column or the change."""
    if "class" in said:
        classes = variants.classes_of(said["class"])
    else:  # A blank change may be a splice site's, or stand for no mutation.
        is_blank = said["change"].matches(BLANK) if "change" in said else said["type"].codes < 0
        classes = np.where(is_blank, Class.UNKNOWN.value, Class.UNSPECIFIED.value).astype(np.uint32)
    for role in filter(said.__contains__, ("type", "change")):
        rows = np.flatnonzero(classes & variants.VAGUE)
        used, codes = np.unique(said[role].codes[rows], return_inverse=True)
        other = variants.classes_of(Coded(said[role].words.take(used), codes))
        may_deny = role == "change" and "class" not in said  # else its 0 is about something else
        is_telling = other & (variants.VAGUE | (0 if may_deny else Class.WILD_TYPE.value)) == 0
        classes[rows[is_telling]] = other[is_telling]
    return classes


def _kinds(
    rows: Variants, is_called: Array, table: Table, reading: Reading, found: TableCalls
) -> tuple[Array, Array | None]:
    """Each row's kind, or 0 if it is left out; and its effect."""
    classes, cells = _classes(rows.said), next(iter(rows.said.values()))
    found.has_classes |= bool((classes & ~np.uint32(Class.UNSPECIFIED | Class.WILD_TYPE)).any())
    kind, effect = variants.kinds_and_effects(classes, rows.genes)
    is_unknown, what = classes == Class.UNKNOWN.value, "cells" if found.is_matrix else "rows"
    if reading.options.curated:
        kind[is_unknown] = Alteration.OTHER_MUTATION
    reasons = {}
    if wanted := table.obey("variant_classes"):
        found.terms.update(
            normalised(t) for c in cells.words.to_pylist() for t in variants.terms_of(c)
        )
        is_named = variants.are_named(cells, classes, wanted) & (classes != Class.WILD_TYPE.value)
        kind[is_named & (kind == 0)] = Alteration.OTHER_MUTATION
        if "default" not in map(normalised, wanted):
            reasons[f"{what} of other classes"] = ~is_named
    is_unchanged = kind == 0
    reasons |= {
        f"{what} {why}": is_unchanged & (classes & own.value > 0)
        for own, why in _WHY_UNCHANGED.items()
    }
    kind &= np.uint8(reading.kinds)
    reasons[f"{what} of kinds that --alterations does not name"] = kind == 0
    kind *= (
        table.account.kept_despite({why: on & is_called for why, on in reasons.items()}) & is_called
    )
    at = np.flatnonzero(is_unknown & is_unchanged & is_called)
    names = (column.take(at).cells.to_pylist() for column in (cells, rows.genes))
    found.unknown.update(zip(*names, strict=True))
    return kind, effect * is_called


def _places(rows: Variants, is_held: Array) -> tuple[Array | None, Coded | None]:
    """Each row's codon and allele. Without a change in the protein, its bases name the allele."""
    codon = allele = None
    if (changes := rows.said.get("change")) is not None:
        short = Coded.of([variants.short_changes(changes.words)])
        allele = Coded(short.words, short.codes[changes.codes])
        codon = variants.codons_of(allele.words)[allele.codes]
    roles = [] if rows.places is None else rows.places.column_names
    if codon is None and rows.places is not None and "codon" in roles:
        own = Coded.of(rows.places["codon"].chunks)
        codon = variants.codons_of(own.words)[own.codes]
    if rows.places is not None and "bases" in roles:
        allele = allele or Coded(as_arrow([""]), np.zeros(len(is_held), np.int32))
        is_open = is_held & allele.matches("^$")
        bases = Coded.of(rows.places["bases"].filter(is_open).chunks)
        allele.codes[is_open] = len(allele.words) + bases.codes
        allele = Coded(pa.concat_arrays([allele.words, bases.words]), allele.codes)
    return codon, allele
