"""Finding the regulators, the targets and the prior among the genes of the expression matrix."""

import dataclasses
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.grn.grn_options import GrnOptions, usable_sparsities
from distnet.omics.network import pair_positions

MIN_SAMPLES = 3
PAIR = "regulator", "target"
GRAM = "regulator", "other_regulator"

Names = xr.Dataset | xr.DataArray | Iterable[str]
LeftOut = dict[str, dict[str, int]]  # for each input, a count for each reason


class Genes(NamedTuple):
    """Each gene's part in the problem. Genes are indices into the expression matrix."""

    regulators: Array
    targets: Array
    rank: Array  # (gene) its place among the sorted names, which no reordering changes
    prior_gene: Array  # (pair)
    prior_regulator: Array  # (pair) index among the regulators
    prior_sign: Array  # (pair) 0 where unknown

    def prior(self) -> sparse.csr_array:
        """2 + the sign for each pair (gene, regulator), whether or not the gene is a target."""
        pairs = self.prior_gene, self.prior_regulator
        return sparse.csr_array(
            (2 + self.prior_sign, pairs), (len(self.rank), len(self.regulators))
        )


def align(
    expression: xr.Dataset | xr.DataArray,
    regulators: Names,
    targets: Names | None = None,
    prior: xr.Dataset | None = None,
) -> tuple[Genes, LeftOut]:
    """The genes' parts, and what was left out."""
    names = expression.indexes["gene"]
    if names.has_duplicates:
        raise InputError(f"The gene {names[names.duplicated()][0]} is named twice.")
    places, left_out = {}, {}
    for role, listed in (("regulators", regulators), ("targets", targets)):
        wanted = names if listed is None else _distinct(listed)
        places[role] = np.flatnonzero(names.isin(wanted))
        left_out[role] = {f"{role} without expression": len(wanted) - len(places[role])}
    gene = regulator = sign = np.empty(0, np.intp)
    if prior is not None:
        regulator, gene = pair_positions(prior, names[places["regulators"]], names)
        is_known = (gene >= 0) & (regulator >= 0)
        is_usable = is_known.copy()
        is_usable[is_known] = places["regulators"][regulator[is_known]] != gene[is_known]
        left_out["prior"] = {
            "prior pairs whose regulator or gene is absent": int((~is_known).sum()),
            "prior pairs of a gene with itself": int((is_known & ~is_usable).sum()),
        }
        if not is_usable.any():
            raise InputError(
                "No pair of the prior joins a listed regulator to another gene of the expression "
                "matrix. Check that its first column is the regulator and its second the target."
            )
        keys = gene[is_usable].astype(np.intp) * len(names) + regulator[is_usable]
        keys, pair = np.unique(keys, return_inverse=True)
        gene, regulator = np.divmod(keys, len(names))
        stated = prior["sign"].fillna(0).values if "sign" in prior else np.zeros(len(is_usable))
        sign = np.sign(np.bincount(pair, stated[is_usable]))
    rank = np.argsort(names.argsort())
    genes = Genes(
        places["regulators"], places["targets"], rank, gene, regulator, sign.astype(np.int8)
    )
    left_out = {name: {why: n for why, n in own.items() if n} for name, own in left_out.items()}
    return genes, {name: own for name, own in left_out.items() if own}


def _distinct(listed: Names) -> pd.Index:
    if isinstance(listed, xr.Dataset | xr.DataArray):
        return pd.Index((listed["gene"] if "gene" in listed.coords else listed).values).unique()
    return pd.Index([listed] if isinstance(listed, str) else list(listed)).unique()


def own_regulators(pairs: xr.Dataset) -> Array:
    """Each target's index among the regulators, or -1."""
    return pairs.indexes["regulator"].get_indexer(pairs["target"].values)


def require_enough(genes: Genes, n_samples: int) -> None:
    if n_samples < MIN_SAMPLES:
        raise InputError(f"A network needs at least {MIN_SAMPLES} samples, not {n_samples}.")
    if not len(genes.regulators) or not len(genes.targets):
        role = "target" if len(genes.regulators) else "regulator"
        raise InputError(f"No {role} is among the genes of the expression matrix.")


def settle_options(
    options: GrnOptions, given: Collection[str], genes: Genes, n_samples: int
) -> GrnOptions:
    """Fit the preset to the inputs, and refuse any value that the user gave and that cannot."""
    n_regulators, has_prior = len(genes.regulators), len(genes.prior_gene) > 0
    require_enough(genes, n_samples)
    if n_regulators < 2:
        raise InputError("Only one regulator is in the expression matrix. List at least two.")
    for name in ("sparsities", "at_k", "bootstrap_k"):
        if name in given and (k := np.max(getattr(options, name) or 0)) >= n_regulators:
            raise InputError(
                f"K must be below the number of regulators in the expression matrix, which is "
                f"{n_regulators}, but {name} asks for {k}. Lower it, or list more regulators."
            )
    if "start" in given and options.start == "prior" and not has_prior:
        raise InputError("start is prior, but there is none. Give --prior, or another start.")
    sparsities = tuple(k for k in options.sparsities if k < n_regulators)
    if options.preset == "default" and "sparsities" not in given:
        sparsities = usable_sparsities(n_regulators, n_samples)
    options = dataclasses.replace(
        options,
        sparsities=sparsities,
        settling=None if "iterations" in given and "settling" not in given else options.settling,
        bootstrap_k=min(options.bootstrap_k, n_regulators - 1),
    )
    if has_prior:
        return options
    start = "zero" if options.start == "prior" else options.start
    return dataclasses.replace(options, start=start, prior_weight=0.0)
