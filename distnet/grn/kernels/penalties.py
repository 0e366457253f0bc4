"""What each penalty does to the K largest entries of z, given the next largest size τ."""

from typing import Any

from distnet import simd
from distnet.jit import inlined

L0, L_HALF, L1 = range(3)
CODES = {"l0": L0, "l1/2": L_HALF, "l1": L1}

_ROOT_96_BY_36 = 96**0.5 / 36


@inlined
def shrink(z: Any, threshold: Any, penalty: int) -> Any:
    """The new coefficients for a vector of z. Lanes with |z| below τ hold nothing of use."""
    if penalty == L0:
        return z
    if penalty == L1:
        return z - simd.copysign(threshold, z)
    return _half_threshold(z, threshold)


@inlined
def _half_threshold(z: Any, threshold: Any) -> Any:
    """(2/3) z (1 + cos((2/3)(π - arccos((τ/|z|)^1.5 / √2)))), without trigonometry.

    That is z y², where y is the root near 1 of y³ - y + q, and q = (√96 / 36)(τ/|z|)^1.5.
    """
    one, three = simd.splat(z, 1), simd.splat(z, 3)
    # The minimum turns the NaN of 0 / 0 into 1.
    ratio = simd.minimum(threshold / simd.absolute(z), one)
    q = simd.splat(z, _ROOT_96_BY_36) * ratio * simd.sqrt(ratio)
    # This start is within 0.004 of the root, and each of Newton's steps doubles the digits.
    y = one - q * simd.fma(q, simd.splat(z, 0.6), simd.splat(z, 0.5))
    for _ in range(2 if simd.is_single(z) else 3):
        square = y * y
        y = ((square + square) * y - q) / (three * square - one)
    return z * y * y
