"""Print the accuracy table of docs/grn.md: `python -m benchmarks.grn_accuracy DATA`."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

import distnet
from benchmarks import grnboost2

CASES = {
    "mouse ESC": ("mesc", "prior.tsv"),
    "yeast": ("yeast", "prior.tsv"),
    "B. subtilis, noisy prior": ("bsubtilis", "prior_noisy.tsv"),
    "B. subtilis, other genes' prior": ("bsubtilis", "prior_other_targets.tsv"),
}
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "default, L1/2": {"penalty": "l1/2"},
    "default, L1": {"penalty": "l1"},
    "default without activities": {"activity_weight": 0},
    "default without a prior": {"prior": None},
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
    boosted: dict[Path, pd.DataFrame] = {}
    columns = {}
    for case, (organism, prior) in CASES.items():
        folder = arguments.data / "grn" / organism
        if BOOSTING in chosen and folder not in boosted:
            boosted[folder] = boost(folder)
        models = infer(folder, prior, [name for name in chosen if name != BOOSTING])
        models |= {BOOSTING: boosted[folder]} if boosted else {}
        columns[case] = {
            model: f"{metrics['auroc']:.3f} / {metrics['aupr']:.3f}"
            for model, metrics in score(models, folder, prior).items()
        }
    print(f"| | {' | '.join(CASES)} |\n{'| --- ' * (len(CASES) + 1)}|")
    for model, cells in pd.DataFrame(columns).iterrows():
        print(f"| {model} | {' | '.join(cells)} |")


def infer(folder: Path, prior: str, variants: Iterable[str]) -> dict[str, Any]:
    inputs = {
        "expression": distnet.read_expression(folder / "expression.tsv.gz", genes_in="rows"),
        "regulators": folder / "regulators.txt",
        "targets": folder / "scored_targets.txt",
        "prior": folder / prior,
    }
    return {
        name: distnet.infer_grn(
            **inputs | VARIANTS[name], shuffled_control=name == "default", quiet=True
        )
        for name in variants
    }


def boost(folder: Path) -> pd.DataFrame:
    expression = distnet.read_expression(folder / "expression.tsv.gz", genes_in="rows")
    table = expression["expression"].to_pandas()
    regulators, targets = (
        table.columns.intersection((folder / name).read_text().split())
        for name in ("regulators.txt", "scored_targets.txt")
    )
    importances = {target: grnboost2.importances(table, regulators, target) for target in targets}
    edges = pd.concat(importances, names=["target", "TF"]).swaplevel()
    return edges.reset_index(name="importance")


def score(models: dict[str, Any], folder: Path, prior: str) -> dict[str, dict[str, float]]:
    evaluation = distnet.evaluate_grn(
        models,
        folder / "gold.tsv",
        targets=folder / "scored_targets.txt",
        regulators=folder / "regulators.txt",
        expression=folder / "expression.tsv.gz",
        prior=folder / prior,
        bootstraps=0,
        quiet=True,
    )
    return evaluation.attrs["findings"]["metrics"]


if __name__ == "__main__":
    main()
