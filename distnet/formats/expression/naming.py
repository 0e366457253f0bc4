"""What every format is read into, which of its features are genes, and which names those go by."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.labels import Names, as_names, match
from distnet.formats.layouts import declared, is_word, normalised, words
from distnet.formats.tables import as_text
from distnet.formats.words import are_placeholders

MOST_PARTS = 8  # of a joint name
MOST_GENOMES = 3
_TYPES = {"boolean": bool, "integer": np.int64, "floating": float, "mixed-integer-float": float}


@dataclass
class Annotated:
    """A matrix with the columns that describe its samples and genes. "" is that of the names."""

    account: Account
    values: Any  # as `arranged` takes them
    obs: dict[str, Array]
    var: dict[str, Array]
    genes_in_rows: bool = False  # as `values` has them
    genome: str | None = None  # that is asked for
    no_genes: dict[str, Array] = field(default_factory=dict)  # by the reason

    def __post_init__(self) -> None:
        self.account.leave_out("samples without a name", (self.obs[""] == "").sum())


def text(names: Any) -> Names:
    """Names of any type as text."""
    values = names.tolist() if hasattr(names, "tolist") else names
    return as_names((n.decode() if isinstance(n, bytes) else as_text(n)).strip() for n in values)


def as_column(values: Any) -> Array:
    """Numbers and truths keep their type, or have NaN for gaps. The rest is text, with ""."""
    column = pd.Series(values)
    categories = column.cat.categories if column.dtype == "category" else None
    dtype = _TYPES.get(pd.api.types.infer_dtype(column if categories is None else categories))
    if categories is not None and dtype is not bool:  # even the numbers of clusters are text
        return as_names([*text(categories), ""])[column.cat.codes]
    if dtype is None:
        return text(column)
    return (column.astype(float) if column.hasnans else column.astype(dtype)).to_numpy()


def gene_names(matrix: Annotated, known: set[str]) -> Names:
    """Each feature's name as a gene, or "" if it is left out and accounted for.

    Of the columns of `var`, and the parts of joint names, the one with most `known` genes is used.
    """
    var, account = matrix.var, matrix.account
    columns = {title: text(cells) for title, cells in var.items() if cells.dtype.kind not in "fb"}
    is_gene = account.kept_despite(matrix.no_genes | _other_features(columns))
    columns, is_gene = _of_one_genome(matrix, columns, is_gene, known)
    candidates = ((title, n) for title in ["", *columns] for n in namings(columns[title], known))
    title, names = max(candidates, key=lambda one: len(known.intersection(one[1][is_gene])))
    if title:
        account.note(f"Genes are named by the column {shown(title)}, which has the regulators.")
    is_blank = are_placeholders(names) & is_gene
    account.leave_out("genes without a name", is_blank.sum())
    return np.where(is_gene & ~is_blank, names, "")


def namings(names: Names, known: set[str]) -> Iterator[Names]:
    """The names, and if they join several as `TP53|7157` does and it matters, each part."""
    yield names
    joint = declared()["identifiers"]["joint"]
    if known and match(names, joint).mean() > 0.5:
        parts = [[part for part in re.split(joint, name) if part is not None] for name in names]
        for at in range(min(MOST_PARTS, max(map(len, parts)))):
            yield as_names(own[at] if at < len(own) else own[0] for own in parts)


def no_layer(source: str, layer: str | None, layers: list[str]) -> InputError:
    others = f"--layer can name {examples(layers, 10)}" if layers else "It has no other layer"
    return InputError(f"{source} has no {f'layer {shown(layer)}' if layer else 'X'}. {others}.")


def _other_features(columns: dict[str, Names]) -> dict[str, Array]:
    """The features that are no genes: by their declared type, or else by their name."""
    found: dict[str, Array] = {}
    for title, kinds in columns.items():
        if normalised(title) in words("feature_type_columns"):
            is_gene = is_word(kinds, "feature_types_of_genes")
            is_other = ~is_gene & (is_gene.any() | is_word(kinds, "feature_types_of_others"))
            for kind in sorted(set(kinds[is_other]) - {""}):
                found[f"features of the type {shown(kind)}"] = kinds == kind
    return found | {
        "peaks": match(columns[""], declared()["identifiers"]["peak"]),
        "antibodies": match(columns[""], declared()["identifiers"]["antibody"]),
        "totals of the read counter": is_word(columns[""], "matrix_counters"),
    }


def _of_one_genome(
    matrix: Annotated, columns: dict[str, Names], is_gene: Array, known: set[str]
) -> tuple[dict[str, Names], Array]:
    """Names such as `GRCh38_TP53` lose their prefix, and the genes of other genomes go."""
    account, prefixes = matrix.account, as_names(name.partition("_")[0] for name in columns[""])
    genomes = sorted(set(prefixes[is_gene])) if match(columns[""][is_gene], "._.").all() else []
    if (genome := matrix.genome) and genome not in genomes:
        raise no_layer(account.source, genome, genomes)
    is_listed = (match(n, declared()["identifiers"]["genome"]).any() for n in columns.values())
    if not genome and not (0 < len(genomes) <= MOST_GENOMES and any(is_listed)):
        return columns, is_gene
    # Cell Ranger pads the names of genomes to one width.
    bare = {t: as_names(re.sub("^[^_]+_+", "", name) for name in n) for t, n in columns.items()}
    n_known = {g: max(len(known & {*n[prefixes == g]}) for n in bare.values()) for g in genomes}
    if not genome and max(n_known.values()) <= max(len(known & {*n}) for n in columns.values()):
        choices = " or ".join(f"--layer {shown(one)}" for one in genomes)
        account.note(f"The names of genes begin with their genome. In 10x, {choices} reads one.")
        return columns, is_gene
    genome = genome or max(genomes, key=n_known.__getitem__)
    account.note(f"The genes of the genome {shown(genome)} were read, in all cells.")
    account.leave_out("genes of other genomes", (is_gene & (prefixes != genome)).sum())
    return bare, is_gene & (prefixes == genome)
