"""Whether a matrix has its genes in rows or in columns."""

from collections.abc import Iterable
from typing import Any

from distnet.formats.account import examples
from distnet.formats.gene_table import in_symbols
from distnet.formats.labels import Names, match
from distnet.formats.layouts import declared, is_word, words
from distnet.formats.matrices.columns import parts_of
from distnet.formats.matrices.matrix import Matrix
from distnet.formats.tables import Table

# One or two samples may be named after a gene, as knockouts are, by chance.
FEWEST_COMMON_GENES = 3


def genes_in_rows(
    table: Table, matrix: Matrix, known: Iterable[str] | None, default: bool | None = None
) -> bool:
    """Whether the rows are the genes.

    The first that tells the two sides apart decides: `--genes-in`, a side without names, declared
    identifiers, another input's genes, common genes, and the word in the corner.

    Parameters
    ----------
    table, matrix
        The table, and what was read from it.
    known
        The genes of another input.
    default
        The answer if nothing decides. Without one, the file is refused.

    Returns
    -------
    bool
    """
    if given := table.obey("genes_in"):
        return bool(given == "rows")
    if matrix.unnamed:
        return matrix.unnamed == "columns"
    sides, genes = (matrix.row_names[0], matrix.columns), set(() if known is None else known)
    shared = [len(genes and genes & set(in_symbols(side, table.options))) for side in sides]
    corner = parts_of(matrix.corner)
    by_corner = bool(corner & words("matrix_of_genes")) - bool(corner & words("matrix_of_samples"))
    by_common = _has_common_genes(sides[0]) - _has_common_genes(sides[1])
    # Samples may be named after the genes that were perturbed, so a side wins only if it is alone.
    evidence = _identified(sides[0]) - _identified(sides[1]) or bool(shared[0]) - bool(shared[1])
    # Xena calls its column of genes "sample", but no tool calls a column of samples "gene".
    is_contested = not evidence and by_corner > 0 > by_common
    evidence = evidence or by_common or by_corner or shared[0] - shared[1]
    if is_contested or (not evidence and default is None):
        rows, columns = (examples(side, 3) for side in sides)
        cause = (
            f"It does not show whether its genes are the rows ({rows}) or the columns ({columns})."
        )
        raise table.refusal(cause, {"genes_in": "rows"}, {"genes_in": "columns"})
    return evidence > 0 if evidence else bool(default)


def _identified(names: Names) -> int:
    """1 if most names are identifiers of genes, -1 if of samples, and otherwise 0."""
    gene, sample = (match(names, declared()["identifiers"][of]).mean() for of in ("gene", "sample"))
    return int(gene > 0.5) - int(sample > 0.5)


def _has_common_genes(names: Names) -> int:
    count = is_word(names, "matrix_common_genes").sum()
    return int(count >= FEWEST_COMMON_GENES or 2 * count > len(names))


_GENE_IDENTIFIER = (
    r"(?i)^(ENS[A-Z]*[GTP]\d{6}|Y[A-P][LR]\d{3}[WC]|FBgn\d|WBGene\d|AT[1-5]G\d{5}|BSU_?\d{5}"
    r"|ILMN_\d|HGNC:\d|[NX][MR]_\d|(gene|g|tf|target)[-_ ]?\d+$)|_at$"
)
# Genes that nearly any list of mutated or expressed genes includes, in a vertebrate.
_COMMON_GENE = (
    r"(?i)^(TP53|TRP53|[KNH]RAS|PIK3CA|PTEN|BRAF|EGFR|APC|TTN|MUC16|RB1|ATM|NF1|BRCA[12]|IDH[12]"
    r"|ARID1A|CTNNB1|FLT3|NPM1|VHL|MYC|ACTB|GAPDH|B2M|FOS|JUN|SOX2|STAT[13]|GATA[1-4]|CD74"
    r"|RP[LS]\d\d?|ZNF\d+|ZFP\d+|SLC\d+A\d+|C\d+orf\d+)$"
)
SAMPLE_IDENTIFIER = (
    r"(?i)^((TCGA|GTEX|TARGET)[-._]\w+[-._]|GSM\d|[SED]R[RSX]\d|P-\d{7}|ACH-\d{6}"
    r"|(sample|patient|pat|pt|cell|case|donor|subject|tumou?r|s|p)[-_. ]?\d+$)|[ACGT]{12}"
)


def gene_evidence(first: Names, second: Names, known: Iterable[str] | None, options: Any) -> int:
    """Positive if the first list looks more like genes, negative if the second, else zero.

    `known` genes, from another input, count for more than how the names look.
    """
    if known is not None:
        genes = set(known)
        in_first, in_second = (len(genes & set(in_symbols(n, options))) for n in (first, second))
        if max(in_first, in_second) > 2 * min(in_first, in_second):
            return in_first - in_second
    return gene_likeness(first) - gene_likeness(second)


def gene_likeness(names: Names) -> int:
    """1 if the names look like genes, -1 if like samples, and otherwise 0."""

    def mostly(pattern: str) -> bool:
        return bool(2 * match(names, pattern).sum() > len(names))

    if mostly(SAMPLE_IDENTIFIER):
        return -1
    return int(mostly(_GENE_IDENTIFIER) or match(names, _COMMON_GENE).any())
