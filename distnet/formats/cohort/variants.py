"""What a variant does to its gene, from an annotator's class or from the protein's change."""

import enum
import functools
import operator
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.data.alterations import Alteration, Effect
from distnet.formats.labels import Coded, match
from distnet.formats.layouts import declared, normalised
from distnet.formats.read_options import MutationReadOptions

EVERY_KIND = Alteration.SMALL_VARIANT | Alteration.COPY_NUMBER | Alteration.FUSION
ZERO = r"^[+-]?0+([.,]0*)?([eE][+-]?\d+| ?%)?$"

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


CHANGING = Class.UNKNOWN.value - 1
VAGUE = (Class.UNKNOWN | Class.UNDETERMINED | Class.UNSPECIFIED).value
_ALTERATIONS = {
    Class.FRAMESHIFT | Class.NONSENSE: Alteration.TRUNCATING,
    Class.SPLICE: Alteration.SPLICE,
    Class.INFRAME: Alteration.INFRAME,
    Class.MISSENSE: Alteration.MISSENSE,
    Class.OTHER | Class.UNSPECIFIED: Alteration.OTHER_MUTATION,
    Class.AMPLIFICATION: Alteration.AMPLIFICATION,
    Class.DELETION: Alteration.DEEP_DELETION,
    Class.FUSION: Alteration.FUSION,
}
# HGVS's forms of a change in the protein, with one letter for a residue. The first that fits holds.
_CHANGES = {
    r"^(([A-Z*]\d+)?(=|%3D)|"
    + "|".join(rf"[{letter}]\d+[{letter}]" for letter in "ACDEFGHIKLMNPQRSTVWXY*")
    + ")$": Class.SILENT,
    r"^[A-Z*-]+\d+.*splice": Class.SPLICE,
    r"^[A-Z*-]+\d+.*fs": Class.FRAMESHIFT,
    r"^([A-Z]\d+([*X]$|.*ext|.*ins[A-Z]*\*$)|M1[A-Z?]$|[*X]\d+\D)": Class.NONSENSE,
    r"^([A-Z]+\d+|\d+_\d+).*(del|ins|dup|>)": Class.INFRAME,
    r"^[A-Z]\d+[A-Z]$": Class.MISSENSE,
}
_CHANGE = r"^(?P<allele>(?:[A-Z*%-]+\d+[^\s\d,;:|)]|\d+_\d|=)[^\s,;:|)]*)(?:$|[\s,;|)])"
_RESIDUES = (  # each one's three letters, and its one
    "AlaA CysC AspD GluE PheF GlyG HisH IleI LysK LeuL MetM AsnN ProP GlnQ ArgR SerS ThrT ValV "
    "TrpW TyrY Ter*"
)


def wanted_kinds(options: MutationReadOptions, default: Alteration = EVERY_KIND) -> Alteration:
    if not options.alterations:
        return default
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
    return [term.strip() for term in terms if normalised(term)]


def classes_of(cells: Coded) -> Array:
    """The `Class` of each cell, which holds classes, a change in the protein, or a count."""
    found = _classes_of_changes(short_changes(cells.words))
    is_open = found == 0
    found[is_open] = [_class_of(cell) for cell in cells.words.filter(is_open).to_pylist()]
    return found[cells.codes]


def are_named(cells: Coded, classes: Array, wanted: tuple[str, ...]) -> Array:
    """Which cells --variant-classes names, by a term of theirs or by their list in `[classes]`."""
    names = set(map(normalised, wanted))
    lists = sum(member.value for member in Class if normalised(member.name or "") in names)
    has_term = cells.map(
        lambda cell: not names.isdisjoint(["all", *map(normalised, terms_of(cell) or ["blank"])]),
        bool,
    )
    return has_term | (classes & (lists & ~Class.UNKNOWN.value) > 0)


def kinds_and_effects(classes: Array, genes: Coded) -> tuple[Array, Array]:
    """Each variant's bits of `Alteration`, 0 if it leaves the protein alone, and its `Effect`."""
    kind, effect = (table[classes] for table in _meanings())
    # cBioPortal's one exception, since these are among the commonest drivers.
    is_promoter = classes == Class.PROMOTER.value
    is_promoter[is_promoter] = genes.take(is_promoter).matches("(?i)^(TERT|7015|ENSG00000164362)$")
    kind[is_promoter], effect[is_promoter] = Alteration.OTHER_MUTATION, Effect.PROMOTER
    return kind, effect


def short_changes(cells: pa.Array) -> pa.Array:
    """R175H for p.Arg175His or TP53:NM_000546:exon5:c.G524A:p.R175H; empty if there is none."""
    short = pc.ascii_ltrim(cells, "p.")
    is_long = ~match(short, r"^[A-Z]\d+[A-Z*=]$")  # most are not, and this spares them the rest
    if not is_long.any():
        return short
    long = pc.replace_substring_regex(
        cells.filter(is_long), r"^.*?\bp\.\(?", "", max_replacements=1
    )
    for residue in _RESIDUES.split() if match(long, "[A-Z][a-z]{2}").any() else ():
        long = pc.replace_substring(long, residue[:3], residue[3])
    return pc.replace_with_mask(short, pa.array(is_long), _extracted(long, _CHANGE))


def codons_of(cells: pa.Array) -> Array:
    """The first number in each cell, as in R175H or VEP's 175/393; or 0."""
    digits = pc.ascii_trim(cells, "ABCDEFGHIJKLMNOPQRSTUVWXYZ*=")
    is_other = ~match(digits, r"^\d{0,6}$")
    found = _extracted(cells.filter(is_other), r"^\D*(?P<codon>\d{1,6})(?:\D|$)")
    digits = pc.replace_with_mask(digits, pa.array(is_other), found)
    return pc.cast(pc.ascii_lpad(digits, 1, "0"), pa.int32()).to_numpy()


def _extracted(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(cells, pattern), 0).fill_null("")


def _classes_of_changes(changes: pa.Array) -> Array:
    fits = [match(changes, form) for form in _CHANGES]
    return np.select(fits, [member.value for member in _CHANGES.values()]).astype(np.uint32)


def _class_of(cell: str) -> int:
    cell = unicodedata.normalize("NFKC", cell)
    if re.fullmatch(
        r"\+?\d*[.,]?\d+([eE][+-]?\d+)?|\+|[cg]\.[\d*-].*", cell
    ):  # a count, or a change of bases
        return (Class.WILD_TYPE if re.match(ZERO, cell) else Class.UNSPECIFIED).value
    if cell == "NULL":  # a database's missing value, whereas null is MutSigCV's truncation
        return Class.UNKNOWN.value
    found = functools.reduce(
        operator.or_,
        (vocabulary().get(normalised(term), Class.UNKNOWN).value for term in terms_of(cell)),
        0,
    )
    return found & CHANGING or found & -found or Class.UNKNOWN.value


@functools.cache
def _meanings() -> tuple[Array, Array]:
    """The kind and the effect of every value that a `Class` can have."""
    classes = np.arange(max(Class) + 1)
    kinds = sum((classes & own.value > 0) * kind.value for own, kind in _ALTERATIONS.items())
    effects = np.zeros(len(classes), np.uint8)
    for member in reversed(Class):
        if member.name in Effect.__members__ and member != Class.PROMOTER:
            effects[classes & member.value > 0] = Effect[str(member.name)]
    return np.asarray(kinds, np.uint8), effects
