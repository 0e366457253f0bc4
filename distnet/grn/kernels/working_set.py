"""The regulators that an iteration looks at: the K kept ones, and the nearest candidates.

Each member has a slot, and the set holds its own small copy of the Gram matrix. Regulators rank
by |z|, and ties go to the lowest index.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from distnet import simd
from distnet.arrays import Array
from distnet.jit import inlined
from distnet.simd import LINE_BYTES, aligned_zeros

SPARE_SLOTS = 16
SLOTS_AT_ONCE = 16  # whole cache lines of either precision


class WorkingSet(NamedTuple):
    """`members`, `x` and `z` end at the last slot. The others may be longer."""

    members: NDArray[np.uint32]  # (slot) the regulator in each slot
    kept: NDArray[np.uint32]  # (K) the slots where x is not held at zero
    is_kept: Array  # (slot) 1 or 0
    gram: Array  # (slot, slot) AᵀA
    cross: Array  # (slot) Aᵀb
    x: Array  # (slot)
    gradient: Array  # (slot) Aᵀ(b - Ax)
    z: Array  # (slot) x + gradient


def room_for(k: int, dtype: DTypeLike) -> WorkingSet:
    """Arrays that serve any K up to this one."""
    n = simd.padded(k + SPARE_SLOTS, SLOTS_AT_ONCE)
    is_kept, cross, x, gradient, z = aligned_zeros((5, n), dtype)
    members, kept = np.zeros((2, n), np.uint32)
    # Rows an odd number of lines apart spread over the whole cache.
    line = LINE_BYTES // np.dtype(dtype).itemsize
    gram = aligned_zeros((n, (n // line | 1) * line), dtype)
    return WorkingSet(members, kept, is_kept, gram, cross, x, gradient, z)


@inlined
def start_working_set(
    room: WorkingSet,
    k: int,
    ranking: NDArray[np.uint32],
    ranked_gram: Array,
    cross: Array,
    z: Array,
) -> WorkingSet:
    """The first regulators of a ranking, with K of them kept."""
    n = -(-(k + SPARE_SLOTS) // SLOTS_AT_ONCE) * SLOTS_AT_ONCE
    for slot in range(n):
        member = room.members[slot] = ranking[slot]
        room.kept[slot], room.is_kept[slot] = slot, 1.0 if slot < k else 0.0
        room.cross[slot], room.z[slot] = cross[member], z[member]
        for j in range(0, n, simd.lanes(z)):
            simd.store(room.gram, (slot, j), simd.load(ranked_gram, (slot, j)))
    members, kept, is_kept, gram, own_cross, x, gradient, own_z = room
    return WorkingSet(members[:n], kept[:k], is_kept, gram, own_cross, x[:n], gradient, own_z[:n])


@inlined
def find_gradient(work: WorkingSet) -> None:
    """The members' Aᵀb - AᵀAx. Two to four cache lines of it stay in registers."""
    gram, cross, first = work.gram, work.cross, 0
    n = simd.lanes(simd.load_line(cross, 0))
    while first < len(work.x):
        left = (len(work.x) - first) // n
        count = 3 if left == 5 else min(left, 4)
        a = c = d = simd.load_line(cross, first)
        b = simd.load_line(cross, first + n)
        if count > 2:
            c = simd.load_line(cross, first + 2 * n)
        if count > 3:
            d = simd.load_line(cross, first + 3 * n)
        for i in range(len(work.kept)):
            slot = work.kept[i]
            factor = simd.splat(a, -work.x[slot])
            a = simd.fma(factor, simd.load_line(gram, (slot, first)), a)
            b = simd.fma(factor, simd.load_line(gram, (slot, first + n)), b)
            if count > 2:
                c = simd.fma(factor, simd.load_line(gram, (slot, first + 2 * n)), c)
            if count > 3:
                d = simd.fma(factor, simd.load_line(gram, (slot, first + 3 * n)), d)
        simd.store(work.gradient, first, a)
        simd.store(work.gradient, first + n, b)
        if count > 2:
            simd.store(work.gradient, first + 2 * n, c)
        if count > 3:
            simd.store(work.gradient, first + 3 * n, d)
        first += count * n


@inlined
def find_full_gradient(work: WorkingSet, gram: Array, cross: Array, out: Array) -> None:
    """Every regulator's Aᵀb - AᵀAx, from K rows of the whole Gram matrix."""
    source = cross
    # Four rows at a time: each is read in order, and `out` is rewritten a quarter as often.
    for i in range(0, len(work.kept), 4):
        a, row_a = _term(work, i)
        b, row_b = _term(work, i + 1)
        c, row_c = _term(work, i + 2)
        d, row_d = _term(work, i + 3)
        for j in range(0, len(out), simd.lanes(out)):
            total = simd.fma(a, simd.load(gram, (row_a, j)), simd.load(source, j))
            total = simd.fma(b, simd.load(gram, (row_b, j)), total)
            total = simd.fma(c, simd.load(gram, (row_c, j)), total)
            simd.store(out, j, simd.fma(d, simd.load(gram, (row_d, j)), total))
        source = out


@inlined
def _term(work: WorkingSet, i: int) -> tuple[simd.Vector, int]:
    """The i-th kept coefficient, negated, and its regulator. Past the K-th, the first is 0."""
    is_past = i >= len(work.kept)
    slot = work.kept[np.uintp(0 if is_past else i)]
    return simd.splat(work.x, 0.0 if is_past else -work.x[slot]), work.members[slot]


@inlined
def keep_largest(work: WorkingSet) -> float:
    """Mend the kept slots by swaps until they rank first. Returns τ, the next largest |z|."""
    while True:
        weakest, strongest = sizes_at_the_cut(work)
        if not weakest <= strongest:
            return strongest
        leaving, entering = _slots_at_the_cut(work, weakest, strongest)
        if weakest == strongest and work.members[leaving] < work.members[entering]:
            return strongest
        work.is_kept[leaving], work.is_kept[entering] = 0, 1
        for i in range(len(work.kept)):
            if work.kept[i] == leaving:
                work.kept[i] = entering
                break


@inlined
def sizes_at_the_cut(work: WorkingSet) -> tuple[float, float]:
    """The smallest |z| that is kept, and the largest that is not."""
    zero, infinity = simd.splat(work.z, 0), simd.splat(work.z, np.inf)
    weakest, strongest = infinity, zero
    for j in range(0, len(work.z), simd.lanes(work.z)):
        size, is_kept = simd.absolute(simd.load(work.z, j)), simd.load(work.is_kept, j) > zero
        weakest = simd.minimum(simd.select(is_kept, size, infinity), weakest)
        strongest = simd.maximum(simd.select(is_kept, zero, size), strongest)
    return simd.smallest(weakest), simd.largest(strongest)


@inlined
def _slots_at_the_cut(work: WorkingSet, weakest: float, strongest: float) -> tuple[int, int]:
    """The last in rank of the kept, and the first of the others, given their sizes."""
    leaving = entering = -1
    low, high = simd.splat(work.z, weakest), simd.splat(work.z, strongest)
    for j in range(0, len(work.z), simd.lanes(work.z)):
        is_kept = simd.load(work.is_kept, j) > simd.splat(work.z, 0)
        hits = simd.bits(simd.absolute(simd.load(work.z, j)) == simd.select(is_kept, low, high))
        while hits:
            slot = j + simd.first_lane(hits)
            hits &= hits - 1
            if work.is_kept[slot] > 0:
                if leaving < 0 or work.members[slot] > work.members[leaving]:
                    leaving = slot
            elif entering < 0 or work.members[slot] < work.members[entering]:
                entering = slot
    return leaving, entering


@inlined
def last_in_rank(z: Array, members: NDArray[np.uint32]) -> int:
    """The slot of the weakest member."""
    least, last = simd.splat(z, np.inf), -1
    for j in range(0, len(z), simd.lanes(z)):
        least = simd.minimum(simd.absolute(simd.load(z, j)), least)
    least = simd.splat(z, simd.smallest(least))
    for j in range(0, len(z), simd.lanes(z)):
        hits = simd.bits(simd.absolute(simd.load(z, j)) == least)
        while hits:
            slot = j + simd.first_lane(hits)
            hits &= hits - 1
            if last < 0 or members[slot] > members[last]:
                last = slot
    return last
