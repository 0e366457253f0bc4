import os
import subprocess
import sys

import numpy as np
import pytest
from numba import TypingError

from distnet import simd
from distnet.jit import kernel
from distnet.kernel_cache import processor

VECTOR_TESTS = [
    "tests/test_simd.py",
    "tests/subtypes/netnmf/kernels",
    "tests/subtypes/netnmf/test_factorisation.py",
    "tests/pathways/test_solver.py",
    "tests/grn/test_kernels.py",
]


@kernel
def every_operation(rows, out):
    a, b = simd.load(rows, (0, 1)), simd.load(rows[1], 1)
    running = simd.splat(rows, 2)
    running += a * b - a / b
    simd.store(out, (0, 0), simd.fma(a, b, running))
    simd.store(out, (1, 0), simd.copysign(simd.sqrt(simd.absolute(a)), b))
    simd.store(out, (2, 0), simd.select(a > b, simd.minimum(a, b), simd.maximum(a, running)))
    mask = simd.bits((a < b) & (a >= simd.splat(a, -0.5)))
    return simd.lanes(rows), simd.total(a), simd.largest(a), simd.smallest(a), mask


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_operations_agree_with_numpy(dtype):
    lanes = simd.BITS // np.finfo(dtype).bits
    rows = np.random.default_rng(0).normal(size=(2, 17)).astype(dtype)
    out = np.zeros((3, lanes), dtype)
    a, b = rows[:, 1 : lanes + 1]
    running = 2 + a * b - a / b
    mask = ((a < b) & (a >= -0.5)) @ 2 ** np.arange(lanes)

    assert every_operation(rows, out) == pytest.approx((lanes, a.sum(), a.max(), a.min(), mask))
    expected = [
        a * b + running,
        np.copysign(np.sqrt(abs(a)), b),
        np.where(a > b, b, np.maximum(a, running)),
    ]
    np.testing.assert_allclose(out, expected, rtol=1e-5)


def test_a_line_has_the_same_lanes_on_any_processor():
    @kernel
    def square(values):
        wide = simd.load_line(values, 1)
        simd.store(values, 1, wide * wide)

    values = np.arange(20, dtype=np.float32)
    square(values)
    np.testing.assert_array_equal(values, [0, *np.arange(1, 17) ** 2, 17, 18, 19])


@pytest.mark.parametrize(
    "access",
    [
        lambda rows: simd.total(simd.load(rows, (0, 0))),
        lambda rows: simd.total(simd.load_line(rows, (0, 0))),
        lambda rows: simd.store(rows, (0, 0), simd.splat(rows, 1)),
    ],
)
@pytest.mark.parametrize("rows", [np.ones((8, 16))[:, ::2], np.ones((8, 8)).T])
def test_a_strided_array_is_refused_when_compiling(access, rows):
    with pytest.raises(TypingError, match="C-contiguous"):
        kernel(access)(rows)


@pytest.mark.slow
def test_the_kernels_hold_at_the_width_that_this_processor_lacks(request):
    if simd.BITS == 512:
        variables, claim = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""}, ""
    else:  # numba still compiles for this processor, and LLVM splits each vector
        variables, claim = {}, f"cache.processor = lambda: ({processor()[0]!r}, '+avx512f')"
    script = f"""
import pytest, distnet.kernel_cache as cache
{claim}
from distnet import simd
assert simd.BITS != {simd.BITS}
raise SystemExit(pytest.main(["-q", "-p", "no:cacheprovider", *{VECTOR_TESTS}]))
"""
    command, root = [sys.executable, "-c", script], request.config.rootpath
    subprocess.run(command, cwd=root, env=os.environ | variables, check=True)
