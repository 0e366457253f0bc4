"""Explaining names that do not match, before any computing."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from distnet.errors import InputError
from distnet.formats.account import examples
from distnet.formats.labels import Names, as_names

SAMPLED_NAMES = 2000
_IDENTIFIERS = {
    "Entrez numbers": r"\d+",
    "Ensembl gene identifiers": r"ENS[A-Z]*G\d+(\.\d+)?",
    "STRING's protein identifiers": r"\d+\.[A-Za-z].*",
    "Ensembl transcript or protein identifiers": r"ENS[A-Z]*[TP]\d+(\.\d+)?",
    "RefSeq accessions": r"[NX][MRP]_\d+(\.\d+)?",
    "microarray probes": r".*_at|ILMN_\d+|A_\d\d_P\d+",
    "yeast ORF names": r"Y[A-P][LR]\d{3}[WC](-[A-Z])?",
    "UniProt accessions": r"[OPQ]\d[A-Z0-9]{3}\d(-\d+)?",
    "TCGA barcodes": r"TCGA-.*",
    "sample names": r"GSM\d+|[SED]RR\d+|(?i:sample|patient|cell|s|p)[-_ ]?\d+|.*[ACGT]{12}.*",
}
_SYMBOLS = "gene symbols"
_GENE_TABLES = {
    "STRING's protein identifiers": "STRING's protein.info file",
    "microarray probes": "the table of each probe's gene",
}
_NEAR_MISSES: dict[str, Callable[[str], str]] = {
    "They differ in letter case": str.casefold,
    "They differ in punctuation, which R changes": lambda name: re.sub(r"^X(?=\d)|[\W_]", "", name),
    "One side has leading zeros, which spreadsheets remove": lambda name: name.lstrip("0"),
    "One side adds a version or another suffix": lambda name: re.split(r"[.|_ ]", name)[0],
}


def require_overlap(
    first: Iterable[str],
    first_is: str,
    second: Iterable[str],
    second_is: str,
    *,
    minimum: int = 1,
    share: float = 0.05,
    what: str = "genes",
) -> Names:
    """The names on both sides, sorted: at least `minimum`, and `share` of the smaller side.

    Too few raise an `InputError` with examples and the likely cause. `first_is` and `second_is`
    describe the sides, as in "the genes of network.tsv".
    """
    left, right = set(map(str, first)), set(map(str, second))
    shared = left & right
    if len(shared) >= max(minimum, share * min(len(left), len(right))):
        return as_names(sorted(shared))
    count = f"only {len(shared):,}" if shared else "no"
    lines = [f"{first_is[:1].upper()}{first_is[1:]} and {second_is} have {count} {what} in common."]
    for description, names in ((first_is, left), (second_is, right)):
        unmatched = examples(_spread(names - shared or names, 5))
        lines.append(f"  {description} ({len(names):,}): {unmatched}")
    raise InputError("\n".join([*lines, _likely_cause(left, right, what)]))


def identifier_type(names: Iterable[str]) -> str:
    """What most of these names are."""
    kinds = Counter(
        next((kind for kind, form in _IDENTIFIERS.items() if re.fullmatch(form, name)), _SYMBOLS)
        for name in _spread(names, SAMPLED_NAMES)
    )
    return max(kinds, key=kinds.__getitem__, default=_SYMBOLS)


def _spread(names: Iterable[str], count: int) -> list[str]:
    """Names from all over the alphabet; the first few are often untypical."""
    ordered = sorted(names)
    return ordered[:: max(1, len(ordered) // count)][:count]


def _likely_cause(left: set[str], right: set[str], what: str) -> str:
    enough = 2 * len(left & right) + 0.2 * min(len(left), len(right))
    for cause, simplified in _NEAR_MISSES.items():
        if len(set(map(simplified, left)) & set(map(simplified, right))) > enough:
            if simplified is str.casefold and what != "patients":
                cause += ", as the symbols of two species do (human SOX2, mouse Sox2)"
            return f"{cause}. Use files that write their {what} alike."
    if what == "patients":
        return (
            "They may be different cohorts, or one side may name samples and the other their "
            "patients. Choose a column with --patient-column, or give a cBioPortal study as its "
            "whole folder."
        )
    kinds = identifier_type(left), identifier_type(right)
    if {"TCGA barcodes", "sample names"} & set(kinds):
        return (
            "One side looks like samples, so a matrix may be transposed: --genes-in rows or "
            "--genes-in columns says where its genes are."
        )
    if kinds[0] != kinds[1]:
        tables = (_GENE_TABLES[kind] for kind in kinds if kind in _GENE_TABLES)
        table = next(tables, "a table such as HGNC's hgnc_complete_set.txt")
        return f"The first are {kinds[0]} and the second are {kinds[1]}. Give --gene-table {table}."
    return "They may be from different species. If one has old symbols, --gene-table updates them."
