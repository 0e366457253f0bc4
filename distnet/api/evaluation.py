"""Scoring networks against a gold standard."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import xarray as xr

from distnet.api.inputs import Inputs, announce
from distnet.api.job import check_output, run_job
from distnet.compute.run_options import RunOptions
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.datasets import computed
from distnet.formats.expression.reader import read_expression
from distnet.formats.networks.edges import read_edges
from distnet.formats.networks.names import read_names
from distnet.formats.overlap import require_overlap
from distnet.formats.read_options import ExpressionReadOptions
from distnet.formats.source import Source, as_dataset, is_path
from distnet.grn.evaluation.analysis import evaluate
from distnet.grn.evaluation.candidates import Candidates, choose_candidates, is_result, names_in
from distnet.grn.evaluation.evaluation_options import EvaluationOptions
from distnet.grn.evaluation.metric_tables import evaluation_tables
from distnet.options import chosen, documents, resolve
from distnet.report.sentences.evaluation import notes
from distnet.store.address import Address, absolute
from distnet.store.reading import RESULT

_OPTIONS = EvaluationOptions, ExpressionReadOptions, RunOptions


@documents(*_OPTIONS)
def evaluate_grn(
    results: Source | Sequence[Source] | Mapping[str, Source],
    gold: Source,
    *,
    targets: Source | None = None,
    regulators: Source | None = None,
    expression: Source | None = None,
    prior: Source | None = None,
    known_regulators: Source | None = None,
    output: Address | None = None,
    # Evaluation
    bootstraps: int = 1000,
    confidence: float = 0.95,
    false_positive_rate: float = 0.05,
    all_regulators: bool = False,
    all_pairs: bool = False,
    edges_per_target: int | None = None,
    busiest: int | None = None,
    seed: int = 0,
    # Reading files
    gene_table: Address | Iterable[Address] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    header: str | None = None,
    keep_rows: str | Iterable[str] | None = None,
    drop_columns: str | Iterable[str] | None = None,
    gene_column: str | None = None,
    genes_in: str | None = None,
    weight_column: str | None = None,
    layer: str | None = None,
    missing: str = "auto",
    keep_columns: str | Iterable[str] | None = None,
    # Running
    threads: int | None = None,
    workers: int | None = None,
    memory: str | None = None,
    scheduler: str | None = None,
    cluster: Address | None = None,
    overwrite: bool = False,
    report: bool = True,
    quiet: bool = False,
) -> xr.Dataset:
    """Score networks against a gold standard, beside baselines and with paired intervals.

    Parameters
    ----------
    results
        A result of `infer_grn`, any tool's edge list or a DataArray of scores (regulator, target);
        a list of these, or a dict that names them.
    gold
        The true regulator-target pairs. If it lists false ones too, only its pairs are scored.
    targets, regulators
        The genes to score, instead of those that the results considered or the edge lists name.
    expression, prior
        What the baselines are made from, instead of a result's correlations and prior.
    known_regulators
        A list against which to test each model's busiest regulators.
    output
        A folder for the result, its tables and its report.

    Returns
    -------
    xarray.Dataset
        `value`, `low` and `high` (subset, model, metric), the paired `difference` of each two
        models, and the curves. `attrs["findings"]["metrics"]` has each model's metrics over all
        pairs.
    """
    method, reading, running = resolve(chosen(locals(), *_OPTIONS), *_OPTIONS)
    check_output(output, running)
    given = vars(reading)
    models = {name: _read_model(source, given) for name, source in _named(results).items()}
    lists = {"targets": targets, "regulators": regulators, "known_regulators": known_regulators}
    inputs = {
        role: read_names(names, **given) for role, names in lists.items() if names is not None
    }
    # The models' regulators show which way round a matrix is.
    given = given | {"regulators": names_in(models.values(), "regulator")}
    inputs["gold"] = read_edges(gold, **given)
    if prior is not None:
        inputs["prior"] = read_edges(prior, **given)
    if expression is not None:
        inputs["expression"] = read_expression(expression, **given)
    keys = {name: f"model_{index}" for index, name in enumerate(models, 1)}
    try:
        _check_names(models, inputs)
        candidates = choose_candidates(list(models.values()), inputs, method)
        models = {name: _accounted(model, candidates) for name, model in models.items()}
        for role in inputs.keys() & {"gold", "prior", "regulators"}:
            inputs[role] = _accounted(inputs[role], candidates, is_gold=role == "gold")
    finally:  # how the inputs were read often explains a refusal
        inputs = {keys[name]: model for name, model in models.items()} | inputs
        announce(inputs, running.quiet)
    if expression is not None:
        _check_expression(inputs["expression"], candidates)

    def analyse(staged: Inputs) -> xr.Dataset:
        named = {name: staged[key] for name, key in keys.items()}
        return evaluate(named, staged, candidates, method)

    return run_job(
        "evaluation", inputs, [method], running, output, analyse, evaluation_tables, notes
    )


def _named(results: Any) -> dict[str, Source]:
    """Files and folders go by the shortest ends of their paths that differ, others by number."""
    if isinstance(results, Mapping) and not isinstance(results, xr.Dataset):
        named = {str(name): source for name, source in results.items()}
    else:
        sources = results if isinstance(results, list | tuple) else [results]
        paths = [_path_parts(source, index) for index, source in enumerate(sources, 1)]
        if len(set(paths)) < len(paths):
            raise InputError("A result is given twice. Give each once.")
        names = [_distinct_end(path, paths) for path in paths]
        named = dict(zip(names, sources, strict=True))
    if not named:
        raise InputError("There is nothing to evaluate. Give at least one result or edge list.")
    return named


def _path_parts(source: Source, index: int) -> tuple[str, ...]:
    if not is_path(source):
        return (f"model {index}",)
    return PurePosixPath(absolute(source).removesuffix(f"/{RESULT}")).parts


def _distinct_end(path: tuple[str, ...], paths: Sequence[tuple[str, ...]]) -> str:
    ends = (path[-length:] for length in range(1, len(path) + 1))
    distinct = (end for end in ends if sum(other[-len(end) :] == end for other in paths) == 1)
    return str(PurePosixPath(*next(distinct, path)))


def _read_model(source: Source, given: Mapping[str, Any]) -> xr.Dataset:
    """A result, a labelled matrix of scores, or else an edge list."""
    if isinstance(source, xr.DataArray):
        source = source.to_dataset(name="score").chunk()
    model = as_dataset(source)
    if model is None or not is_result(model):
        return read_edges(source, ranked=True, **given)
    if "group" in model["score"].dims:
        raise InputError(
            'This result has a network for each group. Choose one: result.sel(group="NAME").'
        )
    model = model.drop_vars([name for name in model.coords if name not in model.dims])
    if not set(model["score"].dims) == {"regulator", "target"} <= model.indexes.keys():
        raise InputError("Scores need the dimensions regulator and target, each with its names.")
    account = Account(model.encoding.get("source", "the Dataset"), "scores of all pairs")
    account.keep("regulators", model.sizes["regulator"])
    account.keep("targets", model.sizes["target"])
    return model.assign_attrs(account=account.as_dict())


def _accounted(dataset: xr.Dataset, candidates: Candidates, is_gold: bool = False) -> xr.Dataset:
    """The input, with what is not scored added to its account."""
    account = Account(**deepcopy(dataset.attrs.get("account", {"source": "the Dataset"})))
    regulators = dataset.indexes["regulator" if "regulator" in dataset.dims else "gene"]
    if len(dropped := regulators.difference(candidates.regulators)):
        account.leave_out("regulators that are not scored", len(dropped))
        account.note(f"Regulators that are not scored: {examples(dropped, 10)}.")
    if is_gold and candidates.listed is not None:
        account.left_out.pop("pairs marked 0 or no", None)
        account.keep("negatives", candidates.n_pairs - candidates.count(dataset))
    if "pair" in dataset.dims:
        n_dropped = dataset.sizes["pair"] - candidates.count(dataset)
        account.leave_out("pairs that are not scored", n_dropped)
    elif "in_prior" in dataset:
        in_prior = dataset["in_prior"].fillna(0).astype(bool)
        n_scored = (candidates.matrix(in_prior) & candidates.is_scored()).sum()
        n_dropped = int(computed(in_prior.sum() - xr.DataArray(n_scored), dataset))
        account.leave_out("prior pairs that are not scored", n_dropped)
    return dataset.assign_attrs(account=account.as_dict())


def _check_names(models: Inputs, inputs: Inputs) -> None:
    """One gene in common is enough, since a gold standard may cover very few."""
    require_any = partial(require_overlap, share=0)
    for end in ("regulator", "target"):
        gold = inputs["gold"][end].values, f"the {end}s of the gold standard"
        for name, model in models.items():
            require_any(model[end].values, f"the {end}s of {name}", *gold)
        if f"{end}s" in inputs:
            require_any(inputs[f"{end}s"]["gene"].values, f"the listed {end}s", *gold)
        if "prior" in inputs:
            scored = names_in([inputs["gold"], *models.values()], end), f"the scored {end}s"
            require_any(inputs["prior"][end].values, f"the {end}s of the prior", *scored)
    for name, model in models.items() if "known_regulators" in inputs else ():
        known = inputs["known_regulators"]["gene"].values, "the known regulators"
        require_any(*known, model["regulator"].values, f"the regulators of {name}")


def _check_expression(expression: xr.Dataset, candidates: Candidates) -> None:
    genes = expression["gene"].values, "the genes of the expression matrix"
    require_overlap(*genes, candidates.regulators, "the scored regulators")
    require_overlap(*genes, candidates.targets, "the scored targets")
