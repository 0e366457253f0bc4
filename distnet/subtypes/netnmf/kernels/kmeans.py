"""k-means, and the principal components that it is run on.

With scikit-learn's, a consensus takes four times as long and moves patients at k above 5.
"""

import numpy as np

from distnet.arrays import Array
from distnet.jit import kernel

_MAX_STEPS = 100
_CANDIDATES = 3  # for each new centre, as in greedy k-means++
_POWER_STEPS = 4


@kernel(fastmath=True)
def _distances(columns: Array, centre: Array, out: Array) -> None:
    """Squared distances from a centre to the points, which are columns."""
    for point in range(len(out)):
        out[point] = 0
    for axis in range(len(columns)):
        for point in range(len(out)):
            out[point] += (columns[axis, point] - centre[axis]) ** 2


@kernel
def _draw(weights: Array, draw: float) -> int:
    """The point in whose share of the total weight a uniform draw falls."""
    remaining = 0.0
    for weight in weights:
        remaining += weight
    remaining *= draw
    for point in range(len(weights)):
        remaining -= weights[point]
        if remaining <= 0:
            return point
    return len(weights) - 1


@kernel
def _start(points: Array, columns: Array, draws: Array, chosen: Array, scratch: Array) -> None:
    """Draw points in proportion to their squared distance, and keep the one that helps most."""
    nearest, trial, best = scratch[0], scratch[1], scratch[2]
    chosen[0] = int(draws[0, 0] * len(points))
    _distances(columns, points[chosen[0]], nearest)
    for group in range(1, len(chosen)):
        lowest = np.inf
        for draw in draws[group]:
            point, cost = _draw(nearest, draw), 0.0
            _distances(columns, points[point], trial)
            for other in range(len(trial)):
                trial[other] = min(trial[other], nearest[other])
                cost += trial[other]
            if cost < lowest:
                lowest, trial, best, chosen[group] = cost, best, trial, point
        nearest, best = best, nearest


@kernel
def _move_centres(points: Array, groups: Array, centres: Array, sums: Array) -> bool:
    """To their groups' means. The last column of `sums` counts the points. True if one moved."""
    (k, width), has_moved = centres.shape, False
    for group in range(k):
        for axis in range(width + 1):
            sums[group, axis] = 0
    for point in range(len(points)):
        sums[groups[point], width] += 1
        for axis in range(width):
            sums[groups[point], axis] += points[point, axis]
    for group in range(k):
        for axis in range(width if sums[group, width] else 0):
            mean = sums[group, axis] / sums[group, width]
            has_moved |= mean != centres[group, axis]
            centres[group, axis] = mean
    return has_moved


@kernel
def _settle(
    points: Array, columns: Array, centres: Array, groups: Array, sums: Array, scratch: Array
) -> None:
    """Lloyd's steps. The squared distances to the centres are left in `scratch[0]`."""
    nearest, distance = scratch[0], scratch[1]
    for _ in range(_MAX_STEPS):
        for group in range(len(centres)):
            _distances(columns, centres[group], distance)
            for point in range(len(points)):
                is_nearer = (group == 0) | (distance[point] < nearest[point])
                groups[point] = group if is_nearer else groups[point]
                nearest[point] = distance[point] if is_nearer else nearest[point]
        if not _move_centres(points, groups, centres, sums):
            break


def k_means(
    points: Array, k: int, starts: int, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """The best of several starts: each point's group, the centres, and the squared distances' sum.

    With fewer than k distinct points, some groups are empty.
    """
    points = np.ascontiguousarray(points, np.float64)
    columns, found = points.T.copy(), []
    scratch, sums = np.empty((3, len(points))), np.empty((k, points.shape[1] + 1))
    for draws in rng.random((starts, k, _CANDIDATES)):
        groups, chosen = np.zeros(len(points), np.int64), np.zeros(k, np.int64)
        _start(points, columns, draws, chosen, scratch)
        centres = points[chosen]
        _settle(points, columns, centres, groups, sums, scratch)
        found.append((groups, centres, float(scratch[0].sum())))
    # Costs that differ by rounding are equal, so that the first start wins on any processor.
    lowest = min(cost for *_, cost in found)
    return next(fit for fit in found if fit[2] <= lowest * (1 + 1e-6))


def principal_axes(centred: Array, count: int, rng: np.random.Generator) -> Array:
    """The leading right singular vectors, as rows, by subspace iteration."""
    axes = rng.standard_normal((centred.shape[1], count + 8)).astype(centred.dtype)
    for _ in range(_POWER_STEPS):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    scores = (centred @ axes).astype(np.float64)
    return (axes @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count]).T
