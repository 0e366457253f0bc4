"""Two ways to run the solver's steps: in one task, or as a Dask array graph over blocks of sets."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import delayed_blocks, reduced
from distnet.compute.memory import choose_execution
from distnet.compute.steps import State, collect, compute, fan_out, iterate, persist, share
from distnet.pathways import solver
from distnet.pathways.kernels.panels import Panels, aligned, peaks, width
from distnet.pathways.pathway_options import FactorisationOptions

BLOCK_BYTES = 32 * 2**20
COPIES_OF_A_BLOCK = 4  # that a task may hold at its peak
Step = Callable[[Arrays, Arrays, Arrays, FactorisationOptions], tuple[Arrays, Arrays]]

_MAPPINGS = np.empty((0, 0), object)  # the type of an array whose blocks are mappings of arrays
_TOTALS = ("fitted", "sums")
_GATHERED = ("association", *_TOTALS)
_SMALL = ("association", "is_vanishing", "gained_set", "gained_gene", "gained_weight")


@dataclass(frozen=True)
class Solution:
    """The concluded blocks, which stay with the tasks, and the objective at each iteration."""

    sets: list[range]
    blocks: list[Delayed]
    history: Array
    execution: str

    def scores_and_gains(self) -> tuple[Array, Array, Arrays]:
        """S; where it heads for zero; and the `set`, `gene` and `weight` of what joined a set."""
        blocks = compute(*map(dask.delayed(_small_arrays), self.blocks))
        for sets, block in zip(self.sets, blocks, strict=True):
            block["gained_set"] = block["gained_set"] + sets.start
        found = {name: np.hstack([block[name] for block in blocks]) for name in _SMALL}
        order = np.lexsort((-found["gained_weight"], found["gained_set"]))
        gained = {name: found[f"gained_{name}"][order] for name in ("set", "gene", "weight")}
        return found["association"], found["is_vanishing"], gained


def split_sets(n_genes: int, n_sets: int, precision: str) -> list[range]:
    """Blocks of whole panels."""
    panel_bytes = n_genes * width(precision) * np.dtype(precision).itemsize
    size = max(1, BLOCK_BYTES // panel_bytes) * width(precision)
    return [range(n_sets)[first : first + size] for first in range(0, n_sets, size)]


def solve(problem: Arrays, options: FactorisationOptions) -> Solution:
    """Factorise, on the schedule that memory allows if every gene may enter every set."""
    n_genes, n_sets = len(problem["data"]) - 1, len(problem["prior_sums"])
    membership = n_genes * n_sets * np.dtype(options.precision).itemsize
    fixed = 8 * 8 * len(problem["mixing"]) * n_genes + 60 * len(problem["neighbour"])
    one_block = fixed + COPIES_OF_A_BLOCK * min(membership, BLOCK_BYTES)
    execution = choose_execution(
        options.execution, one_block + 1.5 * membership, one_block, "the factorisation"
    )
    sets, shared = split_sets(n_genes, n_sets, options.precision), share(**problem)
    if execution == "blocked":
        return Solution(sets, *_solve_blocked(sets, problem, shared, options), execution)
    solved = fan_out("whole", _solve_in_one_task, [sets], shared, options, label="Factorising")
    blocks = [dask.delayed(_Block)(solved[0], index) for index in range(len(sets))]
    return Solution(sets, blocks, collect(solved, "history")[0], execution)


def solve_whole(
    sets: list[range], problem: Arrays, options: FactorisationOptions
) -> tuple[list[Arrays], Array]:
    """The concluded blocks and the objective's history, all in this process."""
    solved: list[Arrays] = []

    def begin(span: range) -> Arrays:
        block, part = solver.start(span, problem, options)
        solved.append(block)
        return part

    def advance(step: Step, block: Arrays, totals: Arrays) -> Arrays:
        changed, part = step(block, totals, problem, options)
        block.update(changed)
        return part

    totals, history = _added_up(map(begin, sets)), np.empty((0, len(solver.TERMS)))
    while not solver.is_finished(history, options):
        for step in (solver.update_association, solver.update_genes):
            totals = _added_up(advance(step, block, totals) for block in solved)
        history = _extended(history, totals, problem, options)
    for index, block in enumerate(solved):  # one at a time, so that V is not held twice
        solved[index] = solver.conclude(block, totals, problem, options)
    return solved, history


def _added_up(parts: Iterator[Arrays]) -> Arrays:
    totals = next(parts)
    for part in parts:
        for name, total in totals.items():
            total += part[name]
    return totals


def _solve_in_one_task(sets: list[range], problem: Arrays, options: FactorisationOptions) -> Arrays:
    solved, history = solve_whole(sets, problem, options)
    arrays = {f"{name}_{i}": a for i, block in enumerate(solved) for name, a in block.items()}
    return arrays | {"history": history}


@dataclass(frozen=True)
class _Block:
    """One block among the arrays of `_solve_in_one_task`, each read only when it is wanted."""

    arrays: Mapping[str, Array]
    index: int

    def __getitem__(self, name: str) -> Array:
        return self.arrays[f"{name}_{self.index}"]


def _small_arrays(block: Arrays) -> Arrays:
    return {name: block[name] for name in _SMALL}


def _solve_blocked(
    sets: list[range], problem: Arrays, shared: Delayed, options: FactorisationOptions
) -> tuple[list[Delayed], Array]:
    """V is a Dask array, so that it is never in one process. S and the totals are one chunk each.

    The index b runs over the blocks of sets, along which V's panels lie end to end.
    """
    peak = COPIES_OF_A_BLOCK * BLOCK_BYTES
    started = fan_out("start", _start, sets, shared, options, task_bytes=peak)
    panels = da.concatenate([da.from_delayed(block, (1, 1), meta=_MAPPINGS) for block in started])
    rows = tuple(int(starts[-1]) for starts in collect(started, "start"))
    shapes = {
        "association": (len(problem["mixing"]), sets[-1].stop),
        "fitted": problem["data"].shape,
        "sums": (len(solver.SUMS),),
    }

    def membership_of(results: da.Array) -> da.Array:
        chunks, meta = (rows, (width(options.precision),)), np.empty((0, 0), options.precision)
        return results.map_blocks(_membership_of, chunks=chunks, meta=meta)

    def gathered(results: da.Array) -> State:
        joined = reduced(_joined, delayed_blocks(results.map_blocks(_part_of, meta=_MAPPINGS)))
        return {name: da.from_delayed(joined[name], shapes[name], float) for name in shapes}

    def sweep(step: Step, state: State) -> da.Array:
        return da.blockwise(
            *(partial(_run_step, step, options), "bw", panels, "bw", state["membership"], "bw"),
            *(_totals_of(state), None, shared, None),
            align_arrays=False,
            meta=_MAPPINGS,
        )

    def update(state: State) -> State:
        # The update of V needs totals over all blocks. In one graph with the sweep that makes
        # them, every block of V would wait in memory.
        scored = gathered(sweep(solver.update_association, state))
        held = persist("scores", *scored.values(), task_bytes=peak)
        results = sweep(solver.update_genes, state | dict(zip(scored, held, strict=True)))
        updated = gathered(results) | {"membership": membership_of(results)}
        before = da.asarray(state["history"])
        history = dask.delayed(_extended)(
            *delayed_blocks(before), _totals_of(updated), shared, options
        )
        shape = len(before) + 1, len(solver.TERMS)
        return updated | {"history": da.from_delayed(history, shape, float)}

    history = np.empty((0, len(solver.TERMS)))
    state = iterate(
        "blocked",
        update,
        gathered(panels) | {"membership": membership_of(panels), "history": history},
        lambda state: solver.is_finished(np.asarray(state["history"]), options),
        label="Factorising",
        total=None if options.tolerance else options.iterations,
        task_bytes=peak,
    )
    totals = _totals_of(state)
    pairs = zip(started, delayed_blocks(state["membership"]), strict=True)
    blocks = [dask.delayed(_block)(*pair, totals) for pair in pairs]
    solved = fan_out("solved", solver.conclude, blocks, totals, shared, options, task_bytes=peak)
    return solved, np.asarray(state["history"])


def _membership_of(results: Mapping[str, Array]) -> Array:
    return results["membership"]


def _part_of(results: Mapping[str, Array]) -> Arrays:
    return {name: results[name] for name in _GATHERED}


def _joined(*parts: Arrays) -> Arrays:
    totals = {name: np.sum([part[name] for part in parts], axis=0) for name in _TOTALS}
    return totals | {"association": np.hstack([part["association"] for part in parts])}


def _totals_of(state: State) -> Delayed:
    """The totals, with all of S."""
    return dask.delayed(_totals)(*(delayed_blocks(state[name])[0] for name in _GATHERED))


def _totals(*arrays: Array) -> Arrays:
    return dict(zip(_GATHERED, arrays, strict=True))


def _block(started: Mapping[str, Array], membership: Array, totals: Arrays) -> Arrays:
    block = {name: started[name] for name in Panels._fields}
    block["membership"] = membership
    block["association"] = totals["association"][:, slice(*started["span"])]
    return block | solver.listed_rows(block, peaks(membership))


def _start(sets: range, problem: Arrays, options: FactorisationOptions) -> Arrays:
    block, part = solver.start(sets, problem, options)
    kept = {name: block[name] for name in (*Panels._fields, "membership", "association")}
    return kept | part | {"span": np.array([sets.start, sets.stop])}


def _run_step(
    step: Step,
    options: FactorisationOptions,
    started: Mapping[str, Array],
    membership: Array,
    totals: Arrays,
    problem: Arrays,
) -> Arrays:
    if step is solver.update_genes:  # it works in place, and a task may have to run again
        membership = aligned(membership)
    changed, part = step(_block(started, membership, totals), totals, problem, options)
    return {name: changed[name] for name in changed.keys() & {"membership", "association"}} | part


def _extended(
    history: Array, totals: Arrays, problem: Arrays, options: FactorisationOptions
) -> Array:
    return np.vstack([history, solver.objective(totals, problem, options)])
