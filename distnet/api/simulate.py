"""Simulated data with a known truth."""

import dataclasses
from typing import Any

from numpy.typing import ArrayLike

from distnet.api.outputs import write_folder
from distnet.compute.progress import note, quietly, stage
from distnet.options import Options, documents, resolve
from distnet.simulate import expression
from distnet.simulate.cohort import SimulatedCohort, simulate_cohort
from distnet.simulate.cohort_options import CohortOptions, SavingOptions
from distnet.simulate.expression_options import ExpressionSimulation
from distnet.simulate.files import Files, cohort_files, expression_files
from distnet.store.address import Address

# The largest matrices that are written as tables unless a store is asked for.
MAX_MUTATION_CELLS = 10**8
MAX_EXPRESSION_CELLS = 10**7


@documents(CohortOptions, SavingOptions)
def simulate_mutations(
    *, output: Address | None = None, burdens: ArrayLike | None = None, **options: Any
) -> SimulatedCohort:
    """Simulate a cohort with planted subtypes and pathways, its network and its gene sets.

    Parameters
    ----------
    output
        A folder in which to write the cohort as ordinary files.
    burdens
        Numbers of passenger mutations to resample, such as those of a real cohort.

    Returns
    -------
    SimulatedCohort
        The lazy Datasets `mutations`, `network`, `gene_sets` and `clinical`, and the truth:
        `groups` and `pathways`.

    Examples
    --------
    >>> cohort = simulate_mutations(patients=1_000_000, genes=2300)
    >>> cohort.mutations["mutated"].shape
    (1000000, 2300)
    """
    design, saving = resolve(options, CohortOptions, SavingOptions)
    cohort = simulate_cohort(design, burdens)
    if output is not None:
        as_store = _wants_store(saving, design.patients * design.genes > MAX_MUTATION_CELLS)
        _write(output, "simulated mutations", cohort_files(cohort, as_store), design, saving)
    return cohort


@documents(ExpressionSimulation, SavingOptions)
def simulate_expression(
    *, output: Address | None = None, **options: Any
) -> expression.SimulatedExpression:
    """Simulate expression from a planted regulatory network, with a noisy prior.

    Parameters
    ----------
    output
        A folder in which to write the data as ordinary files.

    Returns
    -------
    SimulatedExpression
        The Datasets `expression` (lazy), `regulators` and `prior`, and the planted edges, `truth`.
    """
    design, saving = resolve(options, ExpressionSimulation, SavingOptions)
    simulated = expression.simulate_expression(**dataclasses.asdict(design))
    if output is not None:
        as_store = _wants_store(saving, design.samples * design.genes > MAX_EXPRESSION_CELLS)
        files = expression_files(simulated, as_store)
        _write(output, "simulated expression", files, design, saving)
    return simulated


def _wants_store(saving: SavingOptions, is_large: bool) -> bool:
    return is_large if saving.matrix == "auto" else saving.matrix == "store"


def _write(
    output: Address, kind: str, files: Files, design: Options, saving: SavingOptions
) -> None:
    summary = {"parameters": dataclasses.asdict(design)}
    with quietly(saving.quiet):
        with stage("Simulating", None):
            write_folder(output, kind, files, summary, saving.overwrite)
        note(f"Wrote {', '.join(files)} in {output}")
