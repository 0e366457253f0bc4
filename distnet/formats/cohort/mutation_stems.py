"""The classes that the older readers of copy number and fusions still use."""

import functools
import operator
import re

from distnet.data.alterations import Alteration
from distnet.formats.tables import normalised

UNCHANGED = Alteration(0)
# Stems of a class without its case and punctuation. The first that is found holds.
_STEMS = {
    "denovostart|decay": None,
    "nonsilent|proteinaltering|codingsequencevariant": Alteration.OTHER_MUTATION,
    "missense|^nonsyn|rareaminoacid": Alteration.MISSENSE,
    "synonymous|silent|^syn$|retained|incompleteterminal": UNCHANGED,
    "intron|int(ra|er)genic|^igr$|^exon(ic|variant)$|flank|(up|down)stream|noncoding": UNCHANGED,
    "^(([35]|three|five)(prime)?)?utr[35]?($|variant|premature)": UNCHANGED,
    "^(nc|linc|maturemi)?rna($|exon|splic|var)": UNCHANGED,
    "region(variant)?$|5thbase|polypyrimidine|nmdtranscript|bindingsite|promoter": UNCHANGED,
    "inframe|nonframeshift|^itd$|^codon(ins|del)": Alteration.INFRAME,
    "frameshift|nonsense|nonstop|truncat|stop(gain|los)|startlos|startsite": Alteration.TRUNCATING,
    "(initiator|^start)codon|ablation|exonloss": Alteration.TRUNCATING,
    "splic(e|ing)": Alteration.SPLICE,
    "^amp(lification|lified)?$": Alteration.AMPLIFICATION,
    "^(homdel|deepdel(etion)?|homozygousdeletion)$": Alteration.DEEP_DELETION,
    "^(gene)?fusion$": Alteration.FUSION,
}
# The same for HGVS's p.Arg175His and its short form R175H.
_RESIDUE = r"[A-Z*](?:[a-z]{2})?"
_CHANGES = {
    rf"=|({_RESIDUE})\d+(=|%3D|\1)": UNCHANGED,
    rf"{_RESIDUE}\d+.*splice": Alteration.SPLICE,
    rf"{_RESIDUE}\d+(.*(fs|ext).*|\*|X|Ter)|(M1|Met1|\*\d+)\D+": Alteration.TRUNCATING,
    rf"{_RESIDUE}\d+.*(del|ins|dup).*": Alteration.INFRAME,
    rf"{_RESIDUE}\d+{_RESIDUE}": Alteration.MISSENSE,
}


def terms_of(variant_class: str) -> list[str]:
    """An annotator joins all the consequences of one variant."""
    return list(filter(None, map(normalised, re.split(r"[,;&|+]", variant_class))))


@functools.lru_cache(maxsize=4096)
def kind_of(variant_class: str) -> Alteration | None:
    """`UNCHANGED` if a class leaves the protein as it is, and None if it is not understood."""
    if variant_class.startswith("p."):
        return kind_of_change(variant_class)
    kinds = [
        next((kind for stems, kind in _STEMS.items() if re.search(stems, term)), None)
        for term in terms_of(variant_class)
    ]
    if changes := [kind for kind in kinds if kind]:
        return functools.reduce(operator.or_, changes)
    return UNCHANGED if kinds and None not in kinds else None


def kind_of_change(change: str) -> Alteration | None:
    text = change.removeprefix("p.").strip("()")
    return next((kind for form, kind in _CHANGES.items() if re.fullmatch(form, text)), None)


def kind_kept(variant_class: str, wanted: tuple[str, ...] | None) -> Alteration | None:
    """The kind of a class or a change. `wanted` classes replace those that change the protein."""
    kind = kind_of(variant_class)
    kind = kind_of_change(variant_class) if kind is None else kind
    if wanted is None:
        return kind
    if set(map(normalised, wanted)) & {"all", *terms_of(variant_class)}:
        return kind or Alteration.OTHER_MUTATION
    return UNCHANGED
