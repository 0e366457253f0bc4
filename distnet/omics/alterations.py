"""The kinds of alteration in a gene, and what a single variant does to the protein."""

import enum

import numpy as np


class Alteration(enum.IntFlag):
    """The bits of `alteration` (patient, gene) and `profiled` (patient), as stores hold them."""

    MISSENSE = 1
    TRUNCATING = 2
    SPLICE = 4
    INFRAME = 8
    OTHER_MUTATION = 16  # also one whose class the file does not give
    AMPLIFICATION = 32
    DEEP_DELETION = 64
    FUSION = 128

    SMALL_VARIANT = MISSENSE | TRUNCATING | SPLICE | INFRAME | OTHER_MUTATION
    COPY_NUMBER = AMPLIFICATION | DEEP_DELETION


ANY_KIND = int(~Alteration(0))
SMALL_VARIANT = int(Alteration.SMALL_VARIANT)
# The kinds of alteration that are each found by an assay of their own.
ASSAYS = np.array([SMALL_VARIANT, Alteration.COPY_NUMBER, Alteration.FUSION], np.uint8)
FUSED = "::"  # stands between the partners in a fusion's name, as HGNC writes it


class Effect(enum.IntEnum):
    """The class of one small variant. Unlike `Alteration` it tells silent and frameshift apart."""

    UNKNOWN = 0  # it changes the protein, but the file does not say how; or it is no small variant
    SILENT = 1  # a synonymous change of a codon, and no other change outside the protein
    MISSENSE = 2
    NONSENSE = 3  # also a lost start or stop
    SPLICE = 4
    FRAMESHIFT = 5
    INFRAME = 6
    PROMOTER = 7


# A variant in `variants` is a line of these fields between tabs, with its effect as a word.
VARIANT_FIELDS = ("gene", "effect", "codon", "allele")
EFFECT_WORDS = [effect.name.lower() for effect in Effect]
