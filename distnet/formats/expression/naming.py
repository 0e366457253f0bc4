"""Which features of a matrix are genes, and which of their names to use, in any format."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from distnet.arrays import Array, Arrays
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.labels import Names, as_names, match
from distnet.formats.layouts import declared, is_word, normalised, words
from distnet.formats.tables import as_text
from distnet.formats.words import are_placeholders

MOST_PARTS = 8  # of a joint name
_PREFIX = r"^([^_]+)_+(?=.)"  # Cell Ranger pads the names of genomes to one width


def text(names: Any) -> Names:
    """Names of any type as text."""
    values = names.tolist() if hasattr(names, "tolist") else names
    return as_names(
        (n if type(n) is str else n.decode() if isinstance(n, bytes) else as_text(n)).strip()
        for n in values
    )


def gene_names(
    var: Arrays, no_genes: Arrays, known: set[str], genome: str | None, account: Account
) -> Names:
    """Each feature's name as a gene, or "" if it is left out and accounted for.

    `var` has the columns that describe the features, and under "" their own names. Of those, and of
    the parts of joint names, the one that has the most `known` genes is used. `no_genes` marks the
    features that a format's reader has reasons against.
    """
    columns = {title: text(cells) for title, cells in var.items() if cells.dtype.kind not in "fb"}
    is_gene = account.kept_despite(no_genes | _other_features(columns))
    columns, is_gene = _of_one_genome(columns, is_gene, known, genome, account)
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
            is_other = ~is_gene & (kinds != "")
            is_other &= is_gene.any() | is_word(kinds, "feature_types_of_others")
            found |= {f"features of the type {shown(k)}": kinds == k for k in set(kinds[is_other])}
    patterns = declared()["identifiers"]
    return dict(sorted(found.items())) | {
        "peaks": match(columns[""], patterns["peak"]),
        "antibodies": match(columns[""], patterns["antibody"]),
        "totals of the read counter": is_word(columns[""], "matrix_counters"),
    }


def _of_one_genome(
    columns: dict[str, Names], is_gene: Array, known: set[str], genome: str | None, account: Account
) -> tuple[dict[str, Names], Array]:
    """Names such as `GRCh38_TP53` lose their prefix, and the genes of other genomes go."""
    prefixes = _genomes(columns, is_gene)
    genomes = [] if prefixes is None else sorted(set(prefixes[is_gene]))
    if genome and genome not in genomes:
        raise no_layer(account.source, genome, genomes)
    if prefixes is None:
        return columns, is_gene
    bare = {t: as_names(re.sub(_PREFIX, "", name) for name in n) for t, n in columns.items()}

    def n_known(names: dict[str, Names], is_own: Array) -> int:
        return max(len(known.intersection(cells[is_own])) for cells in names.values())

    best = max(genomes, key=lambda one: n_known(bare, prefixes == one))
    if not genome and n_known(bare, prefixes == best) <= n_known(columns, is_gene):
        choices = " or ".join(f"--layer {shown(one)}" for one in genomes)
        account.note(f"The names of genes begin with their genome. In 10x, {choices} reads one.")
        return columns, is_gene
    is_own = prefixes == (genome := genome or best)
    account.note(f"The genes of the genome {shown(genome)} were read, in all cells.")
    account.leave_out("genes of other genomes", (is_gene & ~is_own).sum())
    return bare, is_gene & is_own


def _genomes(columns: dict[str, Names], is_gene: Array) -> Names | None:
    """Each name's prefix, if all have one that is a listed genome's, or their identifier's too."""
    names = columns[""]
    if not is_gene.any() or not match(names[is_gene], "^[^_]+_+.").all():
        return None
    own, of_id = (
        pd.Series(cells).str.extract(_PREFIX, expand=False).fillna("").to_numpy(object)
        for cells in (names, columns.get("id", columns.get("gene_ids", names)))
    )
    is_twice = (own == of_id)[is_gene].all() and len(set(own[is_gene])) in (2, 3)
    is_twice &= "id" in columns or "gene_ids" in columns
    return own if is_twice or match(own, declared()["identifiers"]["genome"]).any() else None
