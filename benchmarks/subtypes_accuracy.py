"""How well the default subtypes recover published classes, beside the simplest baseline.

    python -m benchmarks.subtypes_accuracy FOLDER [--cohorts tuning held-out curated] [--halves]

FOLDER holds known_subtypes/, curated/ and stratify/. Scores are adjusted mutual information, and
finding no subtypes scores 0. `--networks` compares networks instead, and `--nulls` counts the
shuffled cohorts that get subtypes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import distnet

GROUPS = {
    "tuning": [
        *("LGG", "UCEC", "BRCA", "COAD", "HNSC"),
        *("ESCA", "PCPG", "LAML", "kidney", "five_tissues"),
    ],
    "held-out": ["ACC", "LIHC", "LUAD", "STAD", "THCA", "PRAD", "lung", "squamous", "low_burden"],
    "curated": ["aml_amlsg", "dlbcl_chapuy", "mds_ipssm", "dlbcl_reddy"],
}
NETWORKS = {"cancer-subnetwork": "CancerSubnetwork.txt.gz", "humannet": "HumanNet90_Symbol.txt.gz"}


def read(data: Path, name: str) -> tuple[xr.Dataset, pd.Series]:
    """A cohort's mutations, and the classes of those patients who have one."""
    is_curated = name in GROUPS["curated"]
    stem = f"{data}/curated/{name}/" if is_curated else f"{data}/known_subtypes/{name}."
    path = stem + ("alterations.tsv.xz" if is_curated else "maf.xz")
    mutations = distnet.read_mutations(path, curated=is_curated, quiet=True)
    known = pd.read_csv(f"{stem}labels.tsv", sep="\t", index_col=0)["known"]
    return mutations, known[known.index.isin(mutations.indexes["patient"])]


def score(subtypes: xr.DataArray, known: pd.Series) -> float:
    return adjusted_mutual_info_score(known, subtypes.to_series()[known.index])


def burden_explained(log_burden: pd.Series, groups: pd.Series) -> float:
    """The share of the variance of log burden that lies between groups."""
    values = log_burden[groups.index]
    return values.groupby(groups).transform("mean").var() / values.var()


def k_means_on_commonest(mutations: xr.Dataset, k: int, genes: int = 20) -> xr.DataArray:
    mutated = mutations["mutated"].compute()
    counts = mutated.sum("patient").to_numpy().astype(int)
    commonest = mutated[:, np.argsort(-counts, kind="stable")[:genes]]
    groups = KMeans(k, n_init=50, random_state=0).fit_predict(commonest.to_numpy())
    return xr.DataArray(groups, {"patient": mutations["patient"]})


def halves_agree(mutations: xr.Dataset, k: int, seed: int = 0) -> float:
    """The adjusted Rand index between models of two halves, drivers and all, on every patient."""
    order = np.random.default_rng(seed).permutation(mutations.sizes["patient"])
    labels = []
    for half in order[::2], order[1::2]:
        fit = distnet.fit_subtypes(
            distnet.subtype_features(mutations.isel(patient=np.sort(half))), k
        )
        labels.append(distnet.place_patients(mutations, fit)["subtype"])
    return adjusted_rand_score(*labels)


def fits(mutations: xr.Dataset, network: xr.Dataset | None, k: int) -> list[xr.Dataset]:
    """The default's fit at this k, and at the k that it chooses."""
    features = distnet.subtype_features(mutations, network=network)
    fit = distnet.fit_subtypes(features)
    at_k = fit if k in fit["k"] else distnet.fit_subtypes(features, k)
    return [at_k.sel(k=k), fit.sel(k=distnet.choose_k(fit))]


def measure(mutations: xr.Dataset, known: pd.Series, halves: bool) -> dict[str, float]:
    k, log_burden = known.nunique(), np.log1p(distnet.burden(mutations).to_series())
    at_k, chosen = fits(mutations, None, k)
    row = {
        "at the true k": score(at_k["subtype_at_k"], known),
        "at the chosen k": score(chosen["subtype_at_k"], known),
        "k-means, 20 genes": score(k_means_on_commonest(mutations, k), known),
        "true k": k,
        "chosen k": int(chosen["k"]),
        "burden by subtype": burden_explained(log_burden, at_k["subtype_at_k"].to_series()),
        "burden by class": burden_explained(log_burden, known),
    }
    return row | ({"halves agree": halves_agree(mutations, k)} if halves else {})


def compare_networks(
    mutations: xr.Dataset, known: pd.Series, networks: dict[str, xr.Dataset]
) -> dict[str, float]:
    return {
        f"{name}, {where}": score(fit["subtype_at_k"], known)
        for name, network in networks.items()
        for where, fit in zip(
            ("true k", "chosen k"), fits(mutations, network, known.nunique()), strict=True
        )
    }


def shuffled(mutations: xr.Dataset, keep_burdens: bool, seed: int = 0) -> xr.Dataset:
    """A cohort with the same gene frequencies and no subtypes."""
    rng, mutated = np.random.default_rng(seed), mutations["mutated"].to_numpy() > 0
    if keep_burdens:  # Strona's curveball: two patients deal out the genes that only one has
        for first, second in rng.integers(len(mutated), size=(10 * len(mutated), 2)):
            (differing,) = np.nonzero(mutated[first] != mutated[second])
            dealt = rng.permutation(mutated[first, differing])
            mutated[first, differing], mutated[second, differing] = dealt, ~dealt
    else:
        mutated = rng.permuted(mutated, axis=0)
    kept = mutations[[name for name in ("mutated", "curated") if name in mutations]]
    return kept.assign(mutated=kept["mutated"].copy(data=mutated.astype(np.uint8)))


def count_nulls(mutations: xr.Dataset, network: xr.Dataset) -> dict[str, float]:
    burdens = distnet.burden(mutations).to_numpy()
    passengers = distnet.simulate_mutations(patients=300, genes=6000, drivers=0, burdens=burdens)
    nulls = {
        "genes shuffled": (shuffled(mutations, False), None),
        "within margins": (shuffled(mutations, True), network),
        "passengers": (passengers.mutations, passengers.network),
    }
    return {
        name: distnet.choose_k(distnet.fit_subtypes(distnet.subtype_features(null, network=own)))
        > 1
        for name, (null, own) in nulls.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cohorts", nargs="+", default=GROUPS, help="groups, or single cohorts")
    for flag in "--halves", "--networks", "--nulls":
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    networks = {
        name: distnet.read_network(given.data / "stratify" / file, quiet=True)
        for name, file in NETWORKS.items()
    }
    for group in given.cohorts:
        rows = {}
        for name in GROUPS.get(group, [group]):
            mutations, known = read(given.data, name)
            if given.nulls:
                rows[name] = count_nulls(mutations, networks["humannet"])
            elif given.networks:
                rows[name] = compare_networks(mutations, known, networks)
            else:
                rows[name] = measure(mutations, known, given.halves)
        table = pd.DataFrame(rows, dtype=float)
        print(table.assign(mean=table.mean(axis=1)).round(3).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
