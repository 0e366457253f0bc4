"""Driver genes in 17 TCGA cohorts beside MutSig2CV and 20/20+, and in cohorts of passengers.

Run as `python -m benchmarks.drivers DATA`, where DATA is the folder of test data. A gene is known
if IntOGen lists it as a driver in other patients than TCGA's, of any tumour type.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import distnet
from distnet.omics.network import edge_positions, network_from

# Every second cohort by name. Constants are chosen on these alone.
TUNING = ["ACC", "BRCA", "DLBC", "HNSC", "KIRP", "LGG", "PCPG", "TGCT", "THYM"]
OTHERS = ["BLCA", "CESC", "ESCA", "KICH", "LAML", "PAAD", "PRAD", "THCA"]
CUT = 0.1
GENE, PATIENT, CLASS = "Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification"
CODING = "Missense|Nonsense|Frame|Splice_Site"
_EARLIER = """
import pathlib, sys, distnet
for path in map(pathlib.Path, sys.argv[1:]):
    q = distnet.find_drivers(distnet.read_mutations(path))["q"].to_series()
    for gene in q.index[q < 0.1]:
        print(path.name.split(".")[0], gene)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", nargs="?", choices=["known", "nulls"], default="known")
    parser.add_argument("--earlier", type=Path, help="a checkout of another release, to compare")
    arguments = parser.parse_args()
    if arguments.part == "known":
        print(known_genes(arguments.data, arguments.earlier).round(2).to_string())
        return
    calls = {(kind, name): called(cohort) for kind, name, cohort in nulls(arguments.data)}
    print(*(f"{kind}, {name}: {' '.join(c)}" for (kind, name), c in calls.items() if c), sep="\n")
    print(pd.Series(calls).map(bool).groupby(level=0).agg(cohorts="size", with_a_call="sum"))


def called(mutations: xr.Dataset, network: xr.Dataset | None = None) -> list[str]:
    table = distnet.driver_table(distnet.find_drivers(mutations, network))
    return table["gene"][table["q"] < CUT].tolist()


def known_genes(data: Path, earlier: Path | None) -> pd.DataFrame:
    """Each method's mean calls and known genes a cohort, and its pooled precision."""
    paths = {name: data / f"drivers/cohorts/{name}.maf.gz" for name in TUNING + OTHERS}
    network = distnet.read_network(data / "stratify/HumanNet90_Symbol.txt.gz", quiet=True).compute()
    shuffled, calls, seconds = rewired(network), [], []
    for name, path in paths.items():
        whole = distnet.read_mutations(path, quiet=True).compute()
        pairs, unknown = whole[["mutated"]], {"gene": whole.indexes["gene"] + "?"}
        start = time.process_time()
        calls += [("distnet", name, gene) for gene in called(whole)]
        seconds.append(time.process_time() - start)
        for method, inputs in {
            "with HumanNet": (whole, network),
            "with HumanNet rewired": (whole, shuffled),
            "without positions": (whole[["mutated", "alteration"]],),
            "pairs alone": (pairs,),
            "pairs of unknown genes": (pairs.assign_coords(unknown),),
        }.items():
            calls += [(method, name, gene.removesuffix("?")) for gene in called(*inputs)]
    print(f"CPU seconds a cohort: {np.median(seconds):.2f} usually, {max(seconds):.2f} at most")
    tables = [pd.DataFrame(calls, columns=["method", "cohort", "gene"])]
    for peer in ("MutSig2CV", "2020plus"):
        table = pd.read_csv(data / f"drivers/peers/{peer}.tsv.xz", sep="\t")
        tables.append(table[table["q"] < CUT].assign(method=peer))
    if earlier is not None:
        command = [sys.executable, "-c", _EARLIER, *(path.resolve() for path in paths.values())]
        lines = io.StringIO(subprocess.check_output(command, cwd=earlier, text=True))
        table = pd.read_csv(lines, sep=" ", names=["cohort", "gene"])
        tables.append(table.assign(method="the other release"))
    return scored(pd.concat(tables), data)


def scored(calls: pd.DataFrame, data: Path) -> pd.DataFrame:
    renamed = pd.read_csv(data / "drivers/truth/renamed.tsv", sep="\t", index_col="old")["gene"]
    truth = pd.read_csv(data / "drivers/truth/intogen_outside_tcga.tsv", sep="\t")["gene"]
    current = renamed.to_dict()
    known = {current.get(gene, gene) for gene in truth}
    calls = calls.assign(known=[current.get(gene, gene) in known for gene in calls["gene"]])
    parts = {}
    for part, names in {"tuning": TUNING, "others": OTHERS, "all": TUNING + OTHERS}.items():
        own = calls[calls["cohort"].isin(names)].groupby("method", sort=False)["known"]
        means = own.agg(called="size", known="sum") / len(names)
        parts[part] = means.assign(precision=own.mean())
    return pd.concat(parts, axis=1)


def rewired(network: xr.Dataset) -> xr.Dataset:
    """Each gene keeps about its number of edges."""
    ends = np.random.default_rng(0).permutation(np.concatenate(edge_positions(network)))
    return network_from(network["gene"], *ends.reshape(2, -1))


def nulls(data: Path) -> Iterator[tuple[str, str, xr.Dataset]]:
    """Each cohort's real silent variants, with their genes and codons, given other classes.

    Then with four times as many patients on a panel of 400 genes, and with ten hypermutated
    tumours. The added patients' variants are silent ones of the other cohorts.
    """
    random, silent = np.random.default_rng(0), {}
    for name in sorted([*TUNING, *OTHERS, "LUAD", "STAD"]):
        table = pd.read_csv(data / f"drivers/cohorts/{name}.maf.gz", sep="\t", dtype=str)
        classes, own = table[CLASS][table[CLASS].str.contains(CODING)], table[CLASS] == "Silent"
        silent[name] = table[own].assign(**{CLASS: random.choice(classes, own.sum())})
    for name, own in silent.items():
        yield "exomes", name, _read(own)
        pool = pd.concat(silent[other] for other in TUNING + OTHERS if other != name)
        added = pool.sample(15_000, random_state=random)
        added[PATIENT] = [f"added{i}" for i in random.integers(10, size=len(added))]
        yield "with hypermutated tumours", name, _read(pd.concat([own, added]))

        panel = random.choice(pool[GENE].unique(), 400, replace=False)
        burdens = np.tile(own[PATIENT].value_counts(), 4)
        added = pool[pool[GENE].isin(panel)].copy()
        patients = random.choice(len(burdens), len(added), p=burdens / burdens.sum())
        added[PATIENT] = [f"added{i}" for i in patients]
        cohort = _read(pd.concat([own, added]))
        is_added = cohort.indexes["patient"].str.startswith("added")
        covered = (("panel_name", "gene"), [cohort.indexes["gene"].isin(panel)])
        cohort = cohort.assign(panel=("patient", np.where(is_added, "panel", "")), assayed=covered)
        yield "with a panel", name, cohort.assign_coords(panel_name=["panel"])


def _read(table: pd.DataFrame) -> xr.Dataset:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "null.maf", sep="\t", index=False)
        return distnet.read_mutations(path, quiet=True).compute()


if __name__ == "__main__":
    main()
