"""Whether a matrix has its genes in rows or in columns."""

from collections.abc import Iterable

from distnet.formats.account import examples
from distnet.formats.gene_table import in_symbols
from distnet.formats.labels import Names, match
from distnet.formats.layouts import declared, is_word
from distnet.formats.matrices.columns import has_word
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
    # Each sign is above 0 for the rows, and below 0 for the columns.
    by_identifiers = _identified(sides[0]) - _identified(sides[1])
    by_known = bool(shared[0]) - bool(shared[1])  # samples may be named after perturbed genes
    by_common = _has_common_genes(sides[0]) - _has_common_genes(sides[1])
    by_corner = int(has_word([matrix.corner], "matrix_of_genes")[0])
    by_corner -= int(has_word([matrix.corner], "matrix_of_samples")[0])
    sign = by_identifiers or by_known or by_common or by_corner or shared[0] - shared[1]
    # Xena calls its column of genes "sample", but no tool calls a column of samples "gene".
    is_contested = not (by_identifiers or by_known) and by_corner > 0 > by_common
    if is_contested or (not sign and default is None):
        cause = "It does not show whether its genes are the rows ({}) or the columns ({})."
        cause = cause.format(*(examples(side, 3) for side in sides))
        raise table.refusal(cause, {"genes_in": "rows"}, {"genes_in": "columns"})
    return sign > 0 if sign else bool(default)


def _identified(names: Names) -> int:
    """1 if most names are identifiers of genes, -1 if of samples, and otherwise 0."""
    gene, sample = (match(names, declared()["identifiers"][of]).mean() for of in ("gene", "sample"))
    return int(gene > 0.5) - int(sample > 0.5)


def _has_common_genes(names: Names) -> int:
    count = is_word(names, "matrix_common_genes").sum()
    return int(count >= FEWEST_COMMON_GENES or 2 * count > len(names))
