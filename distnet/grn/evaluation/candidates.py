"""The pairs that are scored, and networks laid out on them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.grn.alignment import PAIR
from distnet.grn.evaluation.evaluation_options import EvaluationOptions
from distnet.omics.network import pair_positions

MAX_PAIRS = 2**31 - 1  # counts are 32-bit


def is_result(model: xr.Dataset) -> bool:
    """Whether a model is a result of `infer_grn`, and not an edge list."""
    return "score" in model


@dataclass(frozen=True)
class Candidates:
    """Pairs of a regulator and a target other than itself. Matrices are (regulator, target)."""

    regulators: pd.Index
    targets: pd.Index
    listed: Array | None = None  # rising flat positions, if only these pairs are scored

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.regulators), len(self.targets)

    @property
    def n_pairs(self) -> int:
        if self.listed is not None:
            return len(self.listed)
        return len(self.regulators) * len(self.targets) - len(self._self_pairs())

    def count(self, edges: xr.Dataset) -> int:
        """How many pairs of an edge list are scored."""
        places = self.places(edges)
        return int(np.sum(places >= 0 if self.listed is None else np.isin(places, self.listed)))

    def places(self, edges: xr.Dataset) -> Array:
        """Each pair's flat position, or -1 for a self pair or one with an end outside."""
        rows, columns = pair_positions(edges, self.regulators, self.targets)
        places = rows.astype(np.int64) * len(self.targets) + columns
        itself = np.append(self.targets.get_indexer(self.regulators), -1)[rows]
        return np.where((rows >= 0) & (columns >= 0) & (columns != itself), places, -1)

    def is_scored(self) -> da.Array:
        if self.listed is None:
            return ~self._scattered(self._self_pairs(), np.array(True))
        return self._scattered(self.listed, np.array(True))

    def scores(self, model: xr.Dataset) -> da.Array:
        """A result's scores, or the size of an edge list's weights. Other pairs score zero."""
        if is_result(model):
            return self.matrix(model["score"].fillna(0))
        if "weight" not in model:
            return self.members(model)
        return self._scattered(self.places(model), abs(model["weight"].fillna(0).data))

    def members(self, edges: xr.Dataset) -> da.Array:
        """Which pairs an edge list holds, whatever their weights."""
        return self._scattered(self.places(edges), np.array(True))

    def matrix(self, values: xr.DataArray) -> da.Array:
        """A labelled matrix, cut or padded with zeros to these pairs."""
        rows = values.indexes["regulator"].get_indexer(self.regulators)
        columns = values.indexes["target"].get_indexer(self.targets)
        found = da.asarray(values.transpose(*PAIR).data)[rows][:, columns]
        is_present = da.asarray(rows >= 0)[:, None] & da.asarray(columns >= 0)
        return da.where(is_present, found, values.dtype.type(0))

    def _self_pairs(self) -> Array:
        columns = self.targets.get_indexer(self.regulators)
        return (np.arange(len(columns)) * len(self.targets) + columns)[columns >= 0]

    def _scattered(self, places: Array, values: Array) -> da.Array:
        matrix = dask.delayed(_scatter)(places, values, self.shape)
        return da.from_delayed(matrix, self.shape, values.dtype)


def _scatter(places: Array, values: Array, shape: tuple[int, int]) -> Array:
    matrix = np.zeros(shape[0] * shape[1] + 1, values.dtype)  # the last takes the place -1
    matrix[places] = values
    return matrix[:-1].reshape(shape)


def choose_candidates(
    models: Sequence[xr.Dataset], inputs: Mapping[str, xr.Dataset], options: EvaluationOptions
) -> Candidates:
    """The pairs that a gold standard with negatives lists. For any other, all pairs of genes.

    The genes are those that the user lists, else those the results considered, else all that are
    named. An edge list does not say what its tool considered, so it never narrows the candidates:
    predicting little would then pay.
    """
    gold = inputs["gold"]
    is_listed = "negative" in gold.dims and not options.all_pairs
    listed = [gold, _negatives(gold)] if is_listed else []
    sources = listed or [model for model in models if is_result(model)] or [gold, *models]
    regulators, targets = (
        names_in([inputs[f"{end}s"]], "gene") if f"{end}s" in inputs else names_in(sources, end)
        for end in PAIR
    )
    if not (is_listed or options.all_regulators):
        named = Candidates(regulators, gold.indexes["target"])
        places = named.places(gold)
        regulators = regulators[np.unique(places[places >= 0] // named.shape[1])]
    candidates = Candidates(regulators, targets)
    if is_listed:
        places = np.unique(np.concatenate([candidates.places(edges) for edges in listed]))
        candidates = Candidates(regulators, targets, places[places >= 0])
    _require_scorable(candidates, candidates.count(gold))
    return candidates


def names_in(sources: Iterable[xr.Dataset], dim: str) -> pd.Index:
    """Every name that any of the sources has along a dimension, in order."""
    return pd.Index(sorted({name for s in sources for name in s[dim].values}), dtype=object)


def edge_table(edges: xr.Dataset) -> pd.DataFrame:
    """An edge list's pairs by name."""
    return pd.DataFrame({end: edges[f"pair_{end}"].values for end in PAIR})


def _negatives(gold: xr.Dataset) -> xr.Dataset:
    """The pairs that are listed as no edge, as an edge list."""
    ends = {end: gold[f"negative_{end}"].to_numpy() for end in PAIR}
    return xr.Dataset(
        {f"pair_{end}": ("pair", names) for end, names in ends.items()},
        {end: pd.unique(names) for end, names in ends.items()},
    )


def _require_scorable(candidates: Candidates, n_true: int) -> None:
    n_regulators, n_targets = candidates.shape
    genes = f"{n_regulators:,} regulators, {n_targets:,} targets"
    if not 0 < n_true < candidates.n_pairs:
        raise InputError(
            f"{n_true:,} of the {candidates.n_pairs:,} candidate pairs ({genes}) are gold edges, "
            "and scoring needs both true and false pairs. Check that the gold standard has "
            "regulators first and targets second, or widen --targets or --regulators."
        )
    if n_regulators * n_targets > MAX_PAIRS:
        raise InputError(
            f"There are {n_regulators * n_targets:,} candidate pairs ({genes}), and at most "
            f"{MAX_PAIRS:,} can be scored. Narrow them with --regulators or --targets."
        )
