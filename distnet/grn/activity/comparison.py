"""Comparing the regulators' activities between groups of samples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.lazy import spans_of
from distnet.compute.steps import compute, share
from distnet.errors import InputError
from distnet.grn.activity.contrasts import CONFOUNDED, Contrast, Units
from distnet.grn.activity.scores import EACH, OF_CELLS, combine_evidence
from distnet.grn.covariates import Labels, compared_groups, covariate_matrix, groups_of
from distnet.grn.findings import ActivityFindings
from distnet.omics.kernels.discoveries import false_discovery_rates

# So many samples are rarely as many donors, whatever their values look like.
MOST_ASSUMED_REPLICATES = 1000
COMPARED = "group", "compared_group", "regulator"


def compare_activities(
    activity: xr.DataArray,
    groups: Labels,
    *,
    replicate: Labels | None = None,
    regress_out: str | Sequence[str] = (),
    split_by: Labels | None = None,
) -> xr.Dataset:
    """Compare each group's activities with those of all the other samples that have a group.

    Each replicate counts once on each side, as the mean of its samples. The test is a moderated t
    test, which is paired if most replicates of the smaller side are on both.

    Parameters
    ----------
    activity
        Activities (sample, regulator), as from `regulator_activities`.
    groups
        The name of a coordinate on `sample`, or labels indexed by sample.
    replicate
        Each sample's donor or animal, given in the same way. Without it, each bulk sample is a
        replicate, and cells get differences but no p-values.
    regress_out
        Coordinates, such as a batch, that are fitted beside the groups.
    split_by
        Labels within each of which the groups are compared. They become the dimension `group`.

    Returns
    -------
    xarray.Dataset
        `activity_difference`, `activity_p` and Benjamini and Hochberg's `activity_q`
        (compared_group, regulator), and `replicate_activity` (unit, regulator). With
        `regulator_expression`, the same three of `expression`, and the `combined_difference`.

    Examples
    --------
    >>> import pandas as pd
    >>> coords = {"sample": list("abcd"), "regulator": ["X"]}
    >>> activity = xr.DataArray([[0.0], [0.2], [1.0], [1.2]], coords)
    >>> groups = pd.Series(["rest", "rest", "stim", "stim"], list("abcd"))
    >>> compare_activities(activity, groups)["activity_difference"].values.round(2).tolist()
    [[-1.0], [1.0]]
    """
    are_cells = activity.attrs.get(OF_CELLS, False)
    comparison = Comparison(activity, groups, replicate, regress_out, split_by, are_cells)
    comparison.require_distinct_groups()
    (sums,) = compute(comparison.sums(activity))
    return comparison.findings().added_to(comparison.tested(sums, activity["regulator"].values))


class Comparison:
    """Each group's contrast within each split. The labels alone decide them."""

    def __init__(
        self,
        labelled: xr.DataArray,
        groups: Labels,
        replicate: Labels | None,
        regress_out: str | Sequence[str],
        split_by: Labels | None,
        are_cells: bool,
    ) -> None:
        self.n_samples = n_samples = labelled.sizes["sample"]
        group, self.names = compared_groups(labelled, groups)
        self.is_split = split_by is not None
        split, self.splits = np.zeros(n_samples), [""]
        if split_by is not None:
            split, self.splits = compared_groups(labelled, split_by)
        self.has_replicates = replicate is not None or are_replicates(n_samples, are_cells)
        donor, self.donors = np.zeros(n_samples, int), [""]  # all as one, which allows no test
        if self.has_replicates:
            donor, self.donors = groups_of(
                labelled, labelled["sample"] if replicate is None else replicate
            )
        # As the unit, the replicate is allowed for already.
        unit = replicate if isinstance(replicate, str) else None
        self.regressed = [name for name in np.atleast_1d(regress_out).tolist() if name != unit]
        covariates = covariate_matrix(labelled, self.regressed)[:, 1:]
        self.units: dict[int, Units] = {}
        self.contrasts: dict[tuple[int, int], Contrast] = {}
        for number in range(len(self.splits)):
            own = np.where((split == number) & (donor >= 0), group, -1)
            if len(present := np.unique(own[own >= 0])) > 1:
                units = self.units[number] = Units(own, donor, covariates)
                self.contrasts |= {(number, g): Contrast.of(units, g) for g in present.tolist()}
        if not self.contrasts:
            raise InputError(
                "There is nothing to compare: no two groups have samples"
                f"{' with a replicate' * (replicate is not None)}"
                f"{' within one group of --split-by' * self.is_split}."
            )

    def require_distinct_groups(self) -> None:
        if all(contrast.kind == CONFOUNDED for contrast in self.contrasts.values()):
            raise InputError(
                f"The groups cannot be told apart from {' and '.join(self.regressed)}: regressing "
                "that out would remove their whole difference. If it names the donors or animals, "
                "give it as --replicate instead."
            )

    def sums(self, activity: xr.DataArray) -> dict[str, da.Array]:
        """What `tested` needs of the samples. Lazy."""
        kinds = {"activity": activity}
        if "regulator_expression" in activity.coords:
            kinds["expression"] = activity["regulator_expression"]
        return {
            name: self._summed(da.asarray(kind.transpose(*EACH).data), None)
            for name, kind in kinds.items()
        }

    def differences(self, values: da.Array) -> da.Array:
        """Each contrast's difference (contrast, column), in sparse or dense blocks. Lazy."""
        weights: dict[int, list[Array]] = {number: [] for number in self.units}
        for (number, _), contrast in self.contrasts.items():
            weights[number].append(self.units[number].on_sums(contrast.effect @ contrast.rows))
        blocks = [sparse.coo_array(np.array(own, ndmin=2)) for own in weights.values()]
        return self._summed(values, sparse.block_diag(blocks, "csc"))

    def _summed(self, values: da.Array, mixing: Any) -> da.Array:
        summing = sparse.vstack([units.summing for units in self.units.values()])
        if mixing is None:
            mixing = sparse.eye_array(summing.shape[0])
        shared = share(summing=sparse.csr_array(summing.T), mixing=sparse.csr_array(mixing.T))
        values = values.rechunk({1: -1}, method="tasks")
        chunks = (1,) * values.numblocks[0], mixing.shape[:1], values.shape[1:]
        layout = {"chunks": chunks, "new_axis": 1, "meta": np.empty((0, 0, 0))}
        return values.map_blocks(_block_sums, shared, spans_of(values, 0), **layout).sum(axis=0)

    def tested(self, sums: dict[str, Array], regulators: Array) -> xr.Dataset:
        """The comparison, from the computed `sums`."""
        if np.isnan(sums["activity"]).all() and np.isnan(sums.get("expression", np.nan)).all():
            raise InputError("No regulator has a value in all the samples that are compared.")
        found = xr.Dataset(coords={"regulator": regulators})
        ends = np.cumsum([units.summing.shape[0] for units in self.units.values()])
        for kind, values in sums.items():
            parts = zip(self.units.items(), np.split(values, ends), strict=False)
            means = {number: units.adjusted(own) for (number, units), own in parts}
            tests = [contrast.test(means[key[0]]) for key, contrast in self.contrasts.items()]
            difference, p = np.stack(tests, axis=1)
            q = false_discovery_rates(p.ravel()).reshape(p.shape)
            for name, own in {"difference": difference, "p": p, "q": q}.items():
                found[f"{kind}_{name}"] = self.laid_out(own, np.nan)
            if kind == "activity" and self.has_replicates:
                found.update(self._by_replicate(np.vstack(list(means.values()))))
        if "expression" in sums:
            both = found["activity_difference"], found["expression_difference"]
            found["combined_difference"] = combine_evidence(*both)
        return found

    def laid_out(self, values: Array, missing: Any) -> xr.DataArray:
        """Values (contrast, regulator) by split and group."""
        grid = np.full((len(self.splits), len(self.names), values.shape[1]), missing, values.dtype)
        grid[tuple(np.transpose(list(self.contrasts)))] = values
        labels = {"group": self.splits, "compared_group": self.names}
        laid = xr.DataArray(grid, {k: np.array(v, object) for k, v in labels.items()}, COMPARED)
        return laid if self.is_split else laid.isel(group=0, drop=True)

    def _by_replicate(self, means: Array) -> dict[str, Any]:
        labels = [
            (self.splits[number], self.names[group], self.donors[donor])
            for number, units in self.units.items()
            for group, donor in zip(units.group, units.replicate, strict=True)
        ]
        names = "unit_group", "unit_compared_group", "unit_replicate"
        columns = dict(zip(names, np.array(labels, object).T, strict=True))
        found = {name: ("unit", columns[name]) for name in names[not self.is_split :]}
        return found | {"replicate_activity": (("unit", "regulator"), means.astype(np.float32))}

    def findings(self) -> ActivityFindings:
        donors = np.concatenate([units.replicate for units in self.units.values()])
        n_compared = sum(int(units.sizes.sum()) for units in self.units.values())
        return ActivityFindings(
            replicates=len(np.unique(donors)) * self.has_replicates,
            comparisons=dict(Counter(contrast.kind for contrast in self.contrasts.values())),
            uncompared_samples=self.n_samples - n_compared,
        )


def are_replicates(n_samples: int, are_cells: bool) -> bool:
    """Whether each sample is taken for an experiment of its own, where nobody has said."""
    return not are_cells and n_samples < MOST_ASSUMED_REPLICATES


def _block_sums(block: Any, shared: dict[str, Any], spans: Array, block_id: Any) -> Array:
    summing = shared["summing"][spans[block_id[0]]]
    used = np.unique(summing.indices)
    sums = summing[:, used].T.tocsr() @ block
    return (shared["mixing"][used].T @ (sums.toarray() if sparse.issparse(sums) else sums))[None]
