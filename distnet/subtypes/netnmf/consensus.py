"""The subtypes at each k: a consensus of the runs' labels, applied to the whole cohort."""

from collections.abc import Sequence

import dask
import dask.array as da
import numpy as np
import xarray as xr

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import delayed_blocks, whole
from distnet.compute.memory import require_memory
from distnet.compute.steps import compute, fan_out, share
from distnet.errors import InputError
from distnet.options import resolve
from distnet.subtypes.netnmf import votes
from distnet.subtypes.netnmf.kernels.labels import NO_LABEL
from distnet.subtypes.stratify_options import NetnmfOptions
from distnet.subtypes.streams import MAX_SAMPLE, Stream, at_most


def find_consensus(runs: xr.Dataset, *, linkage: str | None = None, seed: int = 0) -> xr.Dataset:
    """The subtypes on which the runs of `fit_runs` agree, at each k.

    k-means divides the first 2k principal components of the one-hot `run_label` of at most 5,000
    `fitted` patients, and everyone joins the nearest centre. A `linkage` cuts a tree of the
    patients × patients consensus matrix instead.

    Parameters
    ----------
    runs
        `run_label` (k, run, patient), and perhaps `fitted` (patient).
    linkage, seed
        As for `stratify`.

    Returns
    -------
    xarray.Dataset
        `subtype_at_k` (k, patient), from 1 with the largest first and 0 for none;
        `confidence_at_k`; `stability` and `reproducibility` (k); and the rule for new patients,
        `vote` and `composition`.

    Examples
    --------
    >>> labels = [[[0, 0, 0, 1, 1], [1, 1, 1, 0, 0]]]
    >>> runs = xr.Dataset({"run_label": (("k", "run", "patient"), labels)}, {"k": [2]})
    >>> find_consensus(runs)["subtype_at_k"].values.tolist()
    [[1, 1, 1, 2, 2]]
    """
    resolve({"linkage": linkage, "seed": seed}, NetnmfOptions)
    given = runs["run_label"]
    given = (given if "k" in given.dims else given.expand_dims("k")).transpose(
        "k", "run", "patient"
    )
    ks = given["k"].to_numpy().tolist()
    labels = da.asarray((given.fillna(NO_LABEL) if given.dtype.kind == "f" else given).data)
    labels = labels.astype(np.int8).rechunk({0: -1, 1: -1}, method="tasks")
    n_runs, n_patients = labels.shape[1:]
    fitted = np.flatnonzero(runs["fitted"] == 1) if "fitted" in runs else np.arange(n_patients)
    sample = at_most(fitted, MAX_SAMPLE, Stream.SAMPLE.generator(seed))
    task_bytes = require_room(n_patients, n_runs, max(ks), linkage)
    sampled = whole(labels[:, :, sample])
    shared = whole(labels) if linkage else sampled, sampled, linkage, seed
    results = fan_out("consensus", _consensus_at, enumerate(ks), *shared, task_bytes=task_bytes)
    rules = compute(*map(dask.delayed(dict), results))
    if linkage:
        groups, confidence = ([rule[name] for rule in rules] for name in ("groups", "confidence"))
    else:
        groups, confidence = place(labels, rules)
    at_each_k = [
        _numbered_by_size(*of_one_k, most=max(ks))
        for of_one_k in zip(rules, groups, confidence, strict=True)
    ]
    return xr.concat(at_each_k, "k").assign_coords(given.coords)


def require_room(n_patients: int, n_runs: int, k: int, linkage: str | None) -> int:
    """The bytes of one consensus, if a task may have them."""
    n_clustered = n_patients if linkage else min(n_patients, MAX_SAMPLE)
    n_bytes, what = 2 * 4 * n_clustered * n_runs * k, "the consensus of these runs"
    if linkage:
        n_bytes += votes.TREE_BYTES_PER_PAIR * n_patients**2
        what = (
            f"the consensus matrix of {n_patients:,} patients (without --preset published and "
            "--linkage, the methods are linear in patients)"
        )
    require_memory(n_bytes, what)
    return n_bytes


def place(labels: da.Array, rules: Sequence[Arrays]) -> tuple[list[Array], list[Array]]:
    """Everyone's group from 0, and confidence, under each k's `vote` and `composition`."""
    tables = [share(vote=rule["vote"], composition=rule["composition"]) for rule in rules]
    placed = compute(
        *(dask.delayed(_place_block)(block, *tables) for block in delayed_blocks(labels))
    )
    groups, confidence = zip(*placed, strict=True)
    return list(np.concatenate(groups, axis=1)), list(np.concatenate(confidence, axis=1))


def _consensus_at(
    item: tuple[int, int], labels: Array, sampled: Array, linkage: str | None, seed: int
) -> Arrays:
    index, k = item
    if labels[index].min() < NO_LABEL or labels[index].max() >= k:
        raise InputError(f"At k = {k}, run_label must be from 0 to {k - 1}, or -1 for none.")
    found = votes.consensus_of(labels[index], k, linkage, seed)
    return found | {"stability": np.array(votes.stability(sampled[index], k))}


def _place_block(run_label: Array, *rules: Arrays) -> tuple[Array, Array]:
    groups, confidence = [], []
    for labels, rule in zip(run_label, rules, strict=True):
        groups.append(votes.place(labels, rule["vote"]))
        confidence.append(votes.confidence(labels, groups[-1], rule["composition"]))
    return np.stack(groups), np.stack(confidence)


def _numbered_by_size(rule: Arrays, groups: Array, confidence: Array, most: int) -> xr.Dataset:
    """Subtypes from 1, the largest first, and the rule's tables padded to `most` factors."""
    k = rule["vote"].shape[1]
    by_size = np.argsort(-np.bincount(groups[groups != NO_LABEL], minlength=k), kind="stable")
    numbers = np.where(groups == NO_LABEL, 0, np.argsort(by_size)[groups] + 1)
    padding = (0, 0), (0, most - k), (0, most - k)
    tables = {
        name: (("run", "factor", "group"), np.pad(rule[name][:, :, by_size], padding))
        for name in ("vote", "composition")
    }
    return xr.Dataset(
        {
            "subtype_at_k": ("patient", numbers.astype(np.int8)),
            "confidence_at_k": ("patient", confidence),
            "stability": rule["stability"],
            "reproducibility": rule["reproducibility"],
            **tables,
        }
    )
