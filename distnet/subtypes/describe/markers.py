"""The genes that are altered more or less often in a subtype than elsewhere.

No p-values are reported: subtypes that were learned from mutations were chosen to differ in them.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse, special

from distnet.arrays import Array, Arrays
from distnet.omics.kernels.discoveries import false_discovery_rates
from distnet.omics.network import adjacency
from distnet.scheduler import loaded
from distnet.subtypes.describe import subnetwork
from distnet.subtypes.describe.counts import Counts, reported_k, shown_rows
from distnet.subtypes.describe.describe_tables import with_tables
from distnet.subtypes.describe.labels import labels_of

TABLES = ["marker", "difference", "subnetwork", "naming"]
NOISE_LEVEL = 0.05  # the false discovery rate, had the labels been given beforehand
MIN_EFFECT = 0.2  # Cohen's small effect
MIN_ALTERED = 3
_MAX_STABILITY_PATIENTS = 3000


def contrast(counts: Counts) -> Arrays:
    """Each (subtype, gene) against the other subtypes. `is_clear` marks the differences to report.

    z must hold both for the frequencies as they are and beyond the passengers that burden brings,
    so it is the smaller of the two, and 0 where they disagree.
    """
    inside = np.array([counts.altered, counts.assayed, counts.passengers])
    outside = inside.sum(axis=1, keepdims=True) - inside
    no_passengers = np.array([1, 1, 0])[:, None, None]
    plain = _signed_root(inside * no_passengers, outside * no_passengers)
    beyond_burden = _signed_root(inside, outside)
    z = np.where(plain * beyond_burden > 0, np.fmin(abs(plain), abs(beyond_burden)), 0)
    z *= np.sign(plain)
    n, n_elsewhere = (np.where(side[1] > 0, side[1], np.nan) for side in (inside, outside))
    effect = z * np.sqrt(1 / n + 1 / n_elsewhere)
    is_clear = np.zeros(z.shape, bool)
    is_recurrent = counts.altered.sum(axis=0) >= MIN_ALTERED
    # The few drivers are not made to pay for the thousands of other genes.
    for family in (is_recurrent & counts.is_driver, is_recurrent & ~counts.is_driver):
        for row, p in enumerate(2 * special.ndtr(-abs(z[:, family]))):
            is_clear[row, family] = false_discovery_rates(p) < NOISE_LEVEL
    is_clear &= (abs(effect) >= MIN_EFFECT) & (
        np.where(z > 0, inside[0], outside[0]) >= MIN_ALTERED
    )
    return {
        "score": (inside[0] - inside[2]) / n,
        "score_elsewhere": (outside[0] - outside[2]) / n_elsewhere,
        "effect_size": effect,
        "frequency": inside[0] / n,
        "frequency_elsewhere": outside[0] / n_elsewhere,
        "z": z,
        "is_clear": is_clear,
    }


def _signed_root(inside: Array, outside: Array) -> Array:
    """√deviance from one driver frequency θ on both sides, which are (altered, n, passengers)."""
    altered, n, passengers = inside + outside
    theta = np.maximum(0, altered - passengers) / np.maximum(1e-9, n - passengers)
    scale = np.minimum(1, altered / np.maximum(1e-9, passengers))  # no more than there are
    deviance, excess = 0, []
    for altered, n, passengers in (inside, outside):
        expected = np.clip(scale * passengers + theta * (n - passengers), 0, n)
        deviance += 2 * special.kl_div(altered, expected + 1e-9)
        deviance += 2 * special.kl_div(n - altered, n - expected + 1e-9)
        excess.append((altered - expected) / np.maximum(1, n))
    is_compared = (inside[1] > 0) & (outside[1] > 0)
    return is_compared * np.sign(excess[0] - excess[1]) * np.sqrt(np.maximum(0, deviance))


def leading(scores: Arrays, row: int, top: int, sign: int = 1) -> Array:
    """The positions of a subtype's `top` genes that are clearly altered more (1) or less (-1)."""
    z = sign * scores["z"][row]
    (clear,) = np.nonzero(scores["is_clear"][row] & (z > 0))
    return clear[np.argsort(-z[clear], kind="stable")][:top]


def with_markers(result: xr.Dataset, counts: Counts, top: int) -> xr.Dataset:
    """The result with each subtype's differing genes, markers and, with a network, subnetwork."""
    labels = labels_of(result)
    if len(labels.cat.categories) < 2:
        return result
    scores, stability = contrast(counts), _Stability(result, labels)
    links = adjacency(result) if "source" in result else None
    differences, markers, edges = [], [], []
    for row, subtype in enumerate(labels.cat.categories):
        more, less = (leading(scores, row, top, sign) for sign in (1, -1))
        genes = pd.DataFrame({name: values[row] for name, values in scores.items()}, counts.genes)
        genes.insert(0, "rank", genes["z"].rank(method="first", ascending=False).astype(int))
        differing = genes.iloc[[*more, *less]][["frequency", "frequency_elsewhere", "z"]]
        way = np.array(["more"] * len(more) + ["less"] * len(less), object)
        differences.append(_rows(subtype, differing, direction=way))
        members = counts.genes[more]
        if links is not None:
            members, ends = _subnetwork(links, result.indexes["gene"], members, genes["z"])
            edges.append(pd.DataFrame({"subtype": subtype, **ends}))
        # A linker that the mutations never name has no frequency, and the last rank.
        table = genes.drop(columns="is_clear").reindex(members).fillna({"rank": len(genes) + 1})
        table = table.astype({"rank": int}).assign(**stability.of(row, members))
        role = np.where(np.arange(len(members)) < len(more), "marker", "linker").astype(object)
        markers.append(_rows(subtype, table, role=role))
    tables = {"marker": markers, "difference": differences, "subnetwork": edges}
    stacked = {name: _stacked(parts) for name, parts in tables.items() if parts}
    return with_tables(result, **stacked)


def _rows(subtype: Any, genes: pd.DataFrame, **first: Array) -> pd.DataFrame:
    names = genes.index.to_numpy(object)
    return pd.DataFrame(
        {"subtype": subtype, "gene": names, **first, **genes.reset_index(drop=True)}
    )


def _stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)


def _subnetwork(
    links: sparse.csr_array, names: pd.Index, markers: pd.Index, z: pd.Series
) -> tuple[pd.Index, Arrays]:
    """The markers and then their linkers, and the edges among them."""
    inside = names.get_indexer(markers[markers.isin(names)])
    members = subnetwork.joined(links, inside, z.reindex(names, fill_value=0).to_numpy())
    source, target = (names[end].to_numpy(object) for end in subnetwork.edges_among(links, members))
    return markers.append(names[members[len(inside) :]]), {"source": source, "target": target}


class _Stability:
    """The share of runs in which the cluster most like a subtype keeps half of a gene's gain."""

    def __init__(self, result: xr.Dataset, labels: pd.Series) -> None:
        self.run_labels = None
        if "run_label" not in result:
            return
        rows, codes = shown_rows(result), labels.cat.codes.to_numpy()
        (usable,) = np.nonzero((rows >= 0) & (codes[rows] >= 0))
        usable = usable[:: 1 + len(usable) // _MAX_STABILITY_PATIENTS]
        self.subtype = codes[rows[usable]]
        self.altered = pd.DataFrame(
            result["shown_alteration"].to_numpy()[usable] > 0, columns=result.indexes["shown_gene"]
        )
        run_label = result["run_label"]
        run_label = run_label.sel(k=reported_k(result)) if "k" in run_label.dims else run_label
        self.run_labels = loaded(run_label.isel(patient=rows[usable])).to_numpy()

    def of(self, row: int, genes: pd.Index) -> Arrays:
        if self.run_labels is None:
            return {}
        is_member, is_labelled = self.subtype == row, self.run_labels >= 0
        clusters = self.run_labels == np.arange(1 + max(0, self.run_labels.max()))[:, None, None]
        either = ((clusters | is_member) & is_labelled).sum(axis=2)
        jaccard = (clusters & is_member).sum(axis=2) / np.maximum(1, either)
        inside = self.run_labels == jaccard.argmax(axis=0)[:, None]
        altered = self.altered.reindex(columns=genes, fill_value=False).to_numpy(float)
        gain = (_shares(inside) - _shares(is_labelled & ~inside)) @ altered
        own = (_shares(is_member) - _shares(~is_member)) @ altered
        return {"stability": ((gain >= own / 2) & (own > 0)).mean(axis=0)}


def _shares(is_member: Array) -> Array:
    return is_member / np.maximum(1, is_member.sum(axis=-1, keepdims=True))
