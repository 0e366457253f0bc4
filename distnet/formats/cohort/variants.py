"""What a variant does to its gene, from an annotator's class or from the protein's change."""

import enum
import functools
import operator
import re
import string
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.labels import Coded, match
from distnet.formats.layouts import declared, normalised
from distnet.formats.read_options import MutationReadOptions
from distnet.omics.alterations import ANY_KIND, Alteration, Effect

ZERO = r"^[+-]?0+([.,]0*)?([eE][+-]?\d+| ?%)?$"
SILENT_CHANGE = r"([A-Z*]\d+)?(=|%3D)|" + "|".join(
    rf"[{letter}]\d+[{letter}]" for letter in "ACDEFGHIKLMNPQRSTVWXY*"
)
_KINDS = {
    "mutations": Alteration.SMALL_VARIANT,
    "amplifications": Alteration.AMPLIFICATION,
    "deletions": Alteration.DEEP_DELETION,
    "fusions": Alteration.FUSION,
    "missense": Alteration.MISSENSE,
    "truncating": Alteration.TRUNCATING,
    "splice": Alteration.SPLICE,
    "inframe": Alteration.INFRAME,
}


class Class(enum.IntFlag):
    """The lists of `[classes]`. Where a variant has several, the earlier says more."""

    FRAMESHIFT = enum.auto()
    NONSENSE = enum.auto()
    SPLICE = enum.auto()
    INFRAME = enum.auto()
    MISSENSE = enum.auto()
    OTHER = enum.auto()
    AMPLIFICATION = enum.auto()
    DELETION = enum.auto()
    FUSION = enum.auto()
    UNKNOWN = enum.auto()  # a word that no list has, or none
    SILENT = enum.auto()
    PROMOTER = enum.auto()
    NONCODING = enum.auto()
    SLIGHT = enum.auto()
    WILD_TYPE = enum.auto()
    UNDETERMINED = enum.auto()
    UNSPECIFIED = enum.auto()


VAGUE = (Class.UNKNOWN | Class.UNDETERMINED | Class.UNSPECIFIED).value
_CHANGING = Class.UNKNOWN.value - 1
_MEANINGS = {
    Class.FRAMESHIFT: (Alteration.TRUNCATING, Effect.FRAMESHIFT),
    Class.NONSENSE: (Alteration.TRUNCATING, Effect.NONSENSE),
    Class.SPLICE: (Alteration.SPLICE, Effect.SPLICE),
    Class.INFRAME: (Alteration.INFRAME, Effect.INFRAME),
    Class.MISSENSE: (Alteration.MISSENSE, Effect.MISSENSE),
    Class.OTHER | Class.UNSPECIFIED: (Alteration.OTHER_MUTATION, Effect.UNKNOWN),
    Class.AMPLIFICATION: (Alteration.AMPLIFICATION, Effect.UNKNOWN),
    Class.DELETION: (Alteration.DEEP_DELETION, Effect.UNKNOWN),
    Class.FUSION: (Alteration.FUSION, Effect.UNKNOWN),
    Class.SILENT: (Alteration(0), Effect.SILENT),
}
# HGVS's forms of a change in the protein, with one letter for a residue. The first that fits holds.
_CHANGES = {
    Class.SILENT: f"^({SILENT_CHANGE})$",
    Class.SPLICE: r"^[A-Z*-]+\d+.*splice",
    Class.FRAMESHIFT: r"^[A-Z*-]+\d+.*fs",
    Class.NONSENSE: r"^([A-Z]\d+([*X]$|.*ext|.*ins[A-Z]*\*$)|M1[A-Z?]$|[*X]\d+\D)",
    Class.INFRAME: r"^([A-Z]+\d+|\d+_\d+).*(del|ins|dup|>)",
    Class.MISSENSE: r"^[A-Z]\d+[A-Z]$",
}
_CHANGE = r"^(?P<allele>(?:[A-Z*%-]+\d+[^\s\d,;:|)]|\d+_\d|=)[^\s,;:|)]*)(?:$|[\s,;|)])"
_COUNT_OR_BASES = r"\+?\d*[.,]?\d+([eE][+-]?\d+)?|\+|[cg]\.[\d*-].*"
_RESIDUES = (  # each one's three letters, and its one
    "AlaA CysC AspD GluE PheF GlyG HisH IleI LysK LeuL MetM AsnN ProP GlnQ ArgR SerS ThrT ValV "
    "TrpW TyrY Ter*"
)


def wanted_kinds(options: MutationReadOptions) -> Alteration:
    if not options.alterations:
        return Alteration(ANY_KIND)
    return functools.reduce(operator.or_, (_KINDS[name] for name in options.alterations))


@functools.cache
def vocabulary() -> dict[str, Class]:
    """The class of every listed word, `normalised`."""
    lists = declared()["classes"].items()
    return {normalised(word): Class[name.upper()] for name, words in lists for word in words}


def terms_of(cell: str) -> list[str]:
    """An annotator joins all the consequences of one variant, and cBioPortal adds remarks."""
    if normalised(cell) in vocabulary():
        return [cell]
    terms = re.split(r"[,;&|+/]|\\x3b", re.sub(r"\([^()]*\)", "", cell))
    return [term.strip() for term in terms if normalised(term)] or ["blank"]


def classes_of(cells: Coded) -> Array:
    """The `Class` of each cell, which holds classes, a change in the protein, or a count."""
    changes, _ = changes_in(cells.words)
    found = np.select([match(changes, form) for form in _CHANGES.values()], list(_CHANGES))
    found[found == 0] = [_class_of(cell) for cell in cells.words.filter(found == 0).to_pylist()]
    return found.astype(np.int32)[cells.codes]


def kinds_and_effects(classes: Array, genes: Coded) -> tuple[Array, Array]:
    """Each variant's bits of `Alteration`, 0 if it leaves the protein alone, and its `Effect`."""
    codes, distinct = pd.factorize(classes)
    has = [distinct & own.value > 0 for own in _MEANINGS]
    kinds, effects = np.array(list(_MEANINGS.values()), np.uint8).T
    kind = np.bitwise_or.reduce(has * kinds[:, None])[codes]
    effect = np.select(has, list(effects))[codes]
    # cBioPortal's one exception, since these are among the commonest drivers.
    is_promoter = classes == Class.PROMOTER.value
    is_promoter[is_promoter] = genes.take(is_promoter).matches("(?i)^(TERT|7015|ENSG00000164362)$")
    kind[is_promoter], effect[is_promoter] = Alteration.OTHER_MUTATION, Effect.PROMOTER
    return kind, effect


def changes_in(cells: pa.Array) -> tuple[pa.Array, Array]:
    """R175H and 175, for p.Arg175His or TP53:NM_000546:exon5:c.G524A:p.R175H; else empty and 0."""
    short = pc.ascii_ltrim(cells, "p.")
    is_long = ~match(short, r"^([A-Z]\d{1,6}[A-Z*=])?$")  # most are not, which spares them the rest
    long = pc.replace_substring_regex(
        cells.filter(is_long), r"^.*?\bp\.\(?", "", max_replacements=1
    )
    for residue in _RESIDUES.split() if match(long, "[A-Z][a-z]{2}").any() else ():
        long = pc.replace_substring(long, residue[:3], residue[3])
    long = _extracted(long, _CHANGE)
    codons = _numbers(pc.if_else(is_long, "", pc.ascii_trim(short, f"{string.ascii_uppercase}*=")))
    codons[is_long] = codons_in(long)
    return pc.replace_with_mask(short, pa.array(is_long), long), codons


def codons_in(cells: pa.Array) -> Array:
    """The first number in each cell, as in G12Vfs*3 or VEP's 175/393; or 0."""
    return _numbers(_extracted(cells, r"^\D*(?P<codon>\d{1,6})(?:\D|$)"))


def _numbers(digits: pa.Array) -> Array:
    return np.array(pc.cast(pc.ascii_lpad(digits, 1, "0"), pa.int32()))


def _extracted(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(cells, pattern), 0).fill_null("")


def _class_of(cell: str) -> int:
    """All of a cell's classes that change the protein, or else its first."""
    cell = unicodedata.normalize("NFKC", cell)
    if re.fullmatch(_COUNT_OR_BASES, cell):
        return (Class.WILD_TYPE if re.match(ZERO, cell) else Class.UNSPECIFIED).value
    if cell == "NULL":  # a database's missing value, whereas null is MutSigCV's truncation
        return Class.UNKNOWN.value
    found = {vocabulary().get(normalised(term), Class.UNKNOWN).value for term in terms_of(cell)}
    return sum(found) & _CHANGING or min(found)
