"""Repeat the comparisons of Qin et al. (2014, Methods 67:294) on your own files.

Each of the three penalties is fitted as published, starting from the prior, from zero and from the
least-norm solution. Given peaks and an annotation, it also sweeps the window of the prior.
"""

import argparse
from pathlib import Path

import pandas as pd
import xarray as xr

import distnet

PENALTIES = ("l0", "l1/2", "l1")
STARTS = ("prior", "zero", "least-norm")


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("expression", help="expression matrix")
    parser.add_argument("--regulators", required=True, help="list of candidate regulators")
    parser.add_argument("--gold", required=True, help="true regulator-target pairs")
    parser.add_argument("--targets", help="list of targets (default: every gene)")
    parser.add_argument("--prior", help="edge list (default: the peaks within 10 kb)")
    parser.add_argument("--peaks", help="manifest of peak files")
    parser.add_argument("--annotation", help="GTF or refGene of the peaks' assembly")
    parser.add_argument("--windows", type=int, nargs="+", default=[200, 1000, 10_000, 50_000])
    parser.add_argument("--sparsities", default="1-100", help="each K (default: 1-100)")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder")
    arguments = parser.parse_args(argv)
    if bool(arguments.peaks) != bool(arguments.annotation):
        parser.error("--peaks and --annotation go together")
    if not (arguments.prior or arguments.peaks):
        parser.error("give --prior, or --peaks and --annotation")
    if arguments.output.exists():
        parser.error(f"{arguments.output} already exists")
    return arguments


def compare(
    arguments: argparse.Namespace,
    expression: xr.Dataset,
    prior: str | pd.DataFrame,
    starts: tuple[str, ...],
    folder: str,
) -> pd.DataFrame:
    """Fit each penalty from each start, write their evaluation, and return its metrics."""
    models = {
        f"{penalty.upper()} from {start}": distnet.infer_grn(
            expression,
            arguments.regulators,
            targets=arguments.targets,
            prior=prior,
            preset="published",
            penalty=penalty,
            start=start,
            sparsities=arguments.sparsities,
            quiet=True,
        )
        for start in starts
        for penalty in PENALTIES
    }
    output = arguments.output / folder
    evaluation = distnet.evaluate_grn(models, arguments.gold, output=output, quiet=True)
    metrics = evaluation["value"].sel(subset="all").to_pandas()
    print(f"\n{output / 'report.html'}\n{metrics.round(3).to_string()}", flush=True)
    return metrics


def main(argv: list[str] | None = None) -> None:
    arguments = parse_arguments(argv)
    regulators = distnet.read_names(arguments.regulators)["gene"].values
    expression = distnet.read_expression(arguments.expression, regulators=regulators)
    priors = {
        window: distnet.build_prior(
            arguments.peaks, arguments.annotation, window=window, quiet=True
        )
        for window in (arguments.windows if arguments.peaks else [])
    }
    prior = arguments.prior or distnet.build_prior(arguments.peaks, arguments.annotation)
    compare(arguments, expression, prior, STARTS, "starts")
    if priors:
        sweep = {
            window: compare(arguments, expression, pairs, ("prior",), f"window-{window}")
            for window, pairs in priors.items()
        }
        pd.concat(sweep, names=["window"]).to_csv(arguments.output / "windows.tsv", sep="\t")


if __name__ == "__main__":
    try:
        main()
    except distnet.InputError as error:
        raise SystemExit(f"Error: {error}") from None
