"""What is known of a human gene before any tumour is seen: its length and its constraint.

The figures in driver_genes.tsv.xz are gnomAD 2.1.1's (Karczewski et al. 2020; CC0). They come from
healthy people, and owe nothing to any list of cancer genes.
"""

import functools
from importlib import resources

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from distnet.arrays import Array
from distnet.omics.kernels.passengers import Genes

# Slopes of a driver's log odds, fitted by marginal likelihood on eleven cohorts, without labels.
BY_MISSENSE_Z, BY_LOG_LENGTH, BY_LOG_LOEUF = 1.2, -0.7, -2.0
FLANKS = 200  # splice sites and the like add as many passengers as this many codons
_LENGTHS = np.geomspace(40, 40_000, 48)


def gene_facts(names: pd.Index, codons: sparse.csr_array) -> Genes:
    """The facts of these genes, given their carriers at each codon (gene, codon).

    A gene outside the table has an average prior, and the length that its variants suggest.
    """
    table = _table()
    own = table.reindex(names)
    is_listed, length = own["codons"].notna().to_numpy(), own["codons"].to_numpy(copy=True)
    hit, last = np.diff(codons.indptr), codons.sign().multiply(np.arange(codons.shape[1])).max(1)
    last, doubt = last.toarray(), np.zeros(len(names))
    # Variants fall evenly along a protein, whose length is log-normal like those of the table.
    logs, outside = np.log(table["codons"]), ~is_listed
    fit = -(((np.log(_LENGTHS) - logs.mean()) / logs.std()) ** 2) / 2
    fit = fit - hit[outside, None] * np.log(_LENGTHS)
    chance = softmax(np.where(last[outside, None].clip(max=39_000) <= _LENGTHS, fit, -np.inf), 1)
    length[outside] = chance @ _LENGTHS
    doubt[outside] = chance @ _LENGTHS**2 / length[outside] ** 2 - 1
    return Genes(
        size=(length + FLANKS) / (table["codons"] + FLANKS).sum(),
        codons=np.maximum(length, last),  # the file may follow a longer transcript
        doubt=doubt,
        is_listed=is_listed,
        log_prior=own[["oncogene", "suppressor"]].fillna(0).to_numpy(),
    )


def listed_symbols() -> pd.Index:
    """The symbols of the human genes in the table."""
    return _table().index


def listed_length(gene: str) -> int:
    """The codons of a gene in the table, or 0."""
    return int(_table()["codons"].get(gene, 0))


@functools.cache
def _table() -> pd.DataFrame:
    with resources.as_file(resources.files(__package__) / "driver_genes.tsv.xz") as path:
        table = pd.read_csv(path, sep="\t", index_col="gene", keep_default_na=False, na_values=[""])
    # Length alone raises z, since a long gene gives more power to see constraint.
    by_length = BY_LOG_LENGTH * np.log(table["codons"])
    return table.assign(
        oncogene=_relative(BY_MISSENSE_Z * table["mis_z"].clip(-2, 5) + by_length),
        suppressor=_relative(BY_LOG_LOEUF * np.log(table["loeuf"] + 0.05)),
    )


def _relative(log_odds: "pd.Series[float]") -> Array:
    return (log_odds - np.log(np.exp(log_odds).mean())).to_numpy()
