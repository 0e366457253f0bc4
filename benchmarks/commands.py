"""Whole default commands on cohorts, with their reports, beside an earlier release's.

`python -m benchmarks.commands DATA CHECKOUT` runs `stratify`, `assign`, `describe` and `pathways`
on real cohorts. Each side has the best of `--repeats` runs, after one that compiles the kernels.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.launcher import HERE, usage

AT_LEAST = {"stratify": 2.0, "assign": 1.6, "describe": 1.6, "pathways": 1.6}
_CDR = "files/clinical/TCGA-CDR.tsv.gz"
# Mutations, and a clinical table unless they bring their own.
COHORTS = {
    "BLCA": ("stratify/BLCA_mutations.txt.gz", "stratify/BLCA_survival.txt"),
    "OV": ("stratify/OV_mutations.txt.gz", "stratify/OV_survival.txt"),
    "LGG": ("known_subtypes/LGG.maf.xz", _CDR),
    "UCEC": ("known_subtypes/UCEC.maf.xz", _CDR),
    "HNSC": ("drivers/cohorts/HNSC.maf.gz", _CDR),
    "NSCLC": ("studies/nsclc_pd1_msk_2018", None),
}


def commands(data: Path, cohort: str, model: Path, groups: Path) -> dict[str, list[str | Path]]:
    """Each command's arguments. `stratify` writes the `model`; the `groups` are a table."""
    mutations, table = data / COHORTS[cohort][0], COHORTS[cohort][1]
    clinical: list[str | Path] = ["--clinical", data / table] if table else []
    network: list[str | Path] = ["--network", data / "stratify/CancerSubnetwork.txt.gz"]
    sets: list[str | Path] = ["--gene-sets", data / "pathways/kegg.gmt"]
    return {
        "stratify": [mutations, *network, *clinical],
        "assign": [mutations, "--model", model, *clinical],
        "describe": [groups, "--mutations", mutations, *network, *clinical],
        "pathways": [mutations, "--groups", groups, *network, *sets],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data")
    parser.add_argument("checkout", type=Path, help="a checkout of the earlier release")
    parser.add_argument("--cohorts", nargs="+", choices=COHORTS, default=list(COHORTS))
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="distnet-benchmark-") as scratch:
        for cohort in given.cohorts:
            _compare(given.data.resolve(), given.checkout, cohort, given.repeats, Path(scratch))


def _compare(data: Path, checkout: Path, cohort: str, repeats: int, scratch: Path) -> None:
    # Both sides describe the same groups, which the earlier release finds.
    groups = scratch / "earlier/stratify/subtypes.tsv"

    def line(side: str, name: str) -> list[str | Path]:
        arguments = commands(data, cohort, scratch / side / "stratify", groups)[name]
        return [name, *arguments, "-o", scratch / side / name, "--overwrite", "--quiet"]

    for name, bound in AT_LEAST.items():
        runs = [
            (usage(checkout, line("earlier", name)), usage(HERE, line("now", name)))
            for _ in range(1 + repeats)
        ]
        earlier, now = map(min, zip(*runs[1:], strict=True))
        print(
            f"{cohort} {name}: {earlier} earlier, {now} now: {earlier.seconds / now.seconds:.2f}×"
            f" ({earlier.cpu_seconds / now.cpu_seconds:.2f}× by CPU; at least {bound})",
            flush=True,
        )


if __name__ == "__main__":
    main()
