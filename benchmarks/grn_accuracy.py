"""Print the accuracy table of docs/grn.md: `python -m benchmarks.grn_accuracy DATA`."""

import argparse
import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

import distnet
from benchmarks import grnboost2


class Case(NamedTuple):
    folder: str
    prior: str | None
    gold: str = "gold.tsv"
    targets: str | None = None


SOME = "scored_targets.txt"
CASES = {
    "mouse ESC": Case("grn/mesc", "prior.tsv", targets=SOME),
    "mouse ESC, perturbations": Case("grn/mesc", "prior.tsv", "gold_logof.tsv", SOME),
    "yeast": Case("grn/yeast", "prior.tsv", targets=SOME),
    "yeast, knockouts": Case("grn/yeast", "prior.tsv", "gold_knockout_kemmeren.tsv", SOME),
    "yeast, motifs as the prior": Case("grn/yeast", "prior_motif.tsv", targets=SOME),
    "B. subtilis, noisy prior": Case("grn/bsubtilis", "prior_noisy.tsv", targets=SOME),
    "B. subtilis, others' prior": Case("grn/bsubtilis", "prior_other_targets.tsv", targets=SOME),
    "lymphoblasts, knockdowns": Case("grn_more/lcl", "prior.tsv", "gold_knockdown.tsv"),
    "mouse ESC cells, perturbations": Case("grn_more/mesc_cells", "prior.tsv", "gold_logof.tsv"),
    "E. coli": Case("grn_more/ecoli", None, "gold_dream5.tsv.xz"),
    **{
        f"{cells}, {kind}": Case(f"grn_more/{cells}", "prior.tsv", f"gold_{kind.lower()}.tsv")
        for cells in ("mDC", "hESC", "hHep", "mESC")
        for kind in ("ChIP", "STRING")
    },
    "DREAM4": Case("grn_more/dream4", None, "gold_dream4.tsv"),
}
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "default, L1/2": {"penalty": "l1/2"},
    "default, L1": {"penalty": "l1"},
    "without a prior": {"prior": None},
    "published L0": {"preset": "published"},
    "published L1/2": {"preset": "published", "penalty": "l1/2"},
    "published L1": {"preset": "published", "penalty": "l1"},
}
BOOSTING = "GRNBoost2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data")
    parser.add_argument("--only", nargs="+", choices=[*VARIANTS, BOOSTING], metavar="MODEL")
    arguments = parser.parse_args()
    chosen = arguments.only or [*VARIANTS, BOOSTING]
    rows = {name: measure(arguments.data, case, chosen) for name, case in CASES.items()}
    print(pd.DataFrame(rows).T.round(3).to_csv(sep="|"))


def measure(data: Path, case: Case, chosen: Iterable[str]) -> dict[str, float]:
    """The AUPR of each model, and of each baseline."""
    folder, given = data / case.folder, (case.prior, case.targets)
    models = {
        name: boost(folder, case.targets) if name == BOOSTING else infer(folder, *given, name)
        for name in chosen
    }
    inputs = inputs_in(folder, *given)
    evaluation = distnet.evaluate_grn(
        models, folder / case.gold, **inputs, bootstraps=0, quiet=True
    )
    return {model: own["aupr"] for model, own in evaluation.attrs["findings"]["metrics"].items()}


@functools.cache
def inputs_in(folder: Path, prior: str | None, targets: str | None) -> dict[str, Any]:
    (matrix,) = folder.glob("expression.tsv.*")
    return {
        "expression": distnet.read_expression(matrix, genes_in="rows", quiet=True),
        "regulators": folder / "regulators.txt",
        "targets": folder / targets if targets else None,
        "prior": folder / prior if prior else None,
    }


@functools.cache
def infer(folder: Path, prior: str | None, targets: str | None, variant: str) -> xr.Dataset:
    return distnet.infer_grn(**inputs_in(folder, prior, targets) | VARIANTS[variant], quiet=True)


@functools.cache
def boost(folder: Path, listed: str | None) -> pd.DataFrame:
    inputs = inputs_in(folder, None, listed)
    table = inputs["expression"]["expression"].to_pandas()
    regulators, targets = (
        table.columns.intersection(path.read_text().split()) if path else table.columns
        for path in (inputs["regulators"], inputs["targets"])
    )
    importances = {target: grnboost2.importances(table, regulators, target) for target in targets}
    edges = pd.concat(importances, names=["target", "TF"]).swaplevel()
    return edges.reset_index(name="importance")


if __name__ == "__main__":
    main()
