"""What cells say in any kind of table: nothing at all, or several genes."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.account import Account, examples
from distnet.formats.labels import Coded, Names, as_arrow, as_index, match

NO_GENE = r"^(|-+|\.|\?|#NAME\?|#REF!|<NA>|(?i:#?n/a|nan|none|null|unknown))$"
# A MAF writes 0 for no Entrez gene, and people write what they found instead.
_WILD_TYPE = r"[\w.\-]+(:? |:| ?\()(?i:wt|wild.?type|negative)\b\)?"  # TP53 WT
NO_MUTATED_GENE = rf"{NO_GENE}|^(0|WT|{_WILD_TYPE}|(?i:wild.?type|negative|(no|none|not) .*))$"
_NO_TEXT = r"^(NA|N/A|n/a|NaN|nan|<NA>|#N/A|'?--|\[.*\])$"  # "None" and "Unknown" are categories
MOST_ROWS_OF_NA = 2  # in more, it is R's missing value, and no gene

_MAY_BE_SEVERAL = r"[;,|/:&(\[\\ ]|--|^\d+\.0$"
_ALWAYS_JOINS = r"\s*(?:;|\\x3b|///?|::)\s*"
_MAY_JOIN = r"\s*(?:[,|/&]|--)\s*"  # also within one name: ADE5,7 in yeast, or TP53|7157
# ANNOVAR's transcripts, DepMap's Entrez number, and a change in the protein, which S100B is not.
_DETAIL = (
    r"\(([NX][MR]_|ENST|dist=|uc\d)[^()]*\)| \(\d+\)$"
    r"|[ :]\(?(p\.[^ ,;]+|(?!S100|F13B)[A-Z]\d\d+([A-Z]\b|\*|fs[*\d]*)\)?)"
)
_SYMBOL = r"(?!([DR]NA|I+V?)$)[A-Z][A-Z\d]*(orf\d+)?[A-Z\d.\-]*(?<=..)"


def categories(cells: Names) -> Names:
    """Text as a reader sees it: empty where it is missing, and with one kind of space."""
    codes, distinct = pd.factorize(cells)
    text = pc.replace_substring(as_arrow(distinct), "\xa0", " ")
    return np.where(match(text, _NO_TEXT), "", text.to_numpy(zero_copy_only=False))[codes]


def genes_in(cell: str) -> list[str]:
    """The genes of `A;B`, `A /// B`, `A--B`, `A B` or `A(NM_1:exon2,NM_2:exon3),B`."""
    if re.fullmatch(r"""(\[|c\()['"].*[\])]""", cell):  # as Python and R print a list
        cell = ";".join(re.findall(r"""['"]([^'"]+)['"]""", cell))
    cell = re.sub(r"^(\d+)\.0$", r"\1", re.sub(_DETAIL, "", cell))  # as pandas writes Entrez genes
    cell = re.sub(_WILD_TYPE, "", cell).strip()
    parts = re.split(_ALWAYS_JOINS, cell)
    further = [piece for part in parts for piece in re.split(_MAY_JOIN, part) if piece]
    further = [gene for piece in further for gene in _between_spaces(piece)]
    if all(re.fullmatch(r"[A-Za-z][\w.\-]+", g) for g in further) or "".join(further).isdecimal():
        parts = further
    genes = (gene for part in parts for gene in _between_spaces(part))
    return [gene for gene in dict.fromkeys(genes) if not re.match(NO_GENE, gene)]


def _between_spaces(name: str) -> list[str]:
    """`TP53 ATM` and `Sox2 Klf4` are two genes. `Cyclin D1` and `RNA POL II` are one name."""
    words = name.split()
    forms = [_SYMBOL, r"\d+"] + [r"[A-Z][a-z][a-z\d.\-]*"] * bool(re.search(r"\d", name))
    return (
        words if any(all(re.fullmatch(form, word) for word in words) for form in forms) else [name]
    )


def are_placeholders(names: Names, n_rows: Array | None = None) -> Array:
    """Which of the names stand for no gene. Each is in one row, or in `n_rows`."""
    is_na = names == "NA"
    n_na = is_na.sum() if n_rows is None else n_rows[is_na].sum()
    return match(names, NO_GENE) | (is_na & (n_na > MOST_ROWS_OF_NA))


def may_need_rewriting(names: pa.Array) -> bool:
    return bool(match(names, f"{_MAY_BE_SEVERAL}|{NO_GENE}|^NA$").any())


def rewritings(
    names: Names, n_rows: Array, account: Account, what: str, known: Collection[str] = ()
) -> dict[str, list[str]]:
    """The genes of each name that is not simply one gene's. A `known` name is."""
    is_free = ~as_index(names).isin(known)
    is_blank = are_placeholders(names, n_rows) & is_free
    account.leave_out(f"{what} with a placeholder for a gene", n_rows[is_blank].sum())
    marked = names[match(names, _MAY_BE_SEVERAL) & is_free & ~is_blank]
    read = {name: genes_in(name) for name in marked}
    if joined := [name for name, genes in read.items() if len(genes) > 1]:
        account.note(f"{len(joined):,} names of several genes were split: {examples(joined, 3)}.")
    if spaced := sorted({gene for genes in read.values() for gene in genes if " " in gene}):
        account.note(f"{len(spaced):,} names with spaces are one gene each: {examples(spaced, 3)}.")
    changed = {name: genes for name, genes in read.items() if genes != [name]}
    return changed | {name: [] for name in names[is_blank]}


def single_genes(
    names: Names, cells: Array, account: Account, what: str = "rows"
) -> tuple[Names, Array, Array]:
    """The genes' names, and for each gene that a cell names, its position and that cell's index."""
    genes_of = rewritings(names, np.bincount(cells, minlength=len(names)), account, what)
    if not genes_of:
        return names, cells, np.arange(len(cells))
    single, index = Coded(as_arrow(names), cells).split(lambda name: genes_of.get(name, [name]))
    return single.words.to_numpy(zero_copy_only=False), single.codes, index
