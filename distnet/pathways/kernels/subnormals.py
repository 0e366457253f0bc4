"""Taking numbers too small for their precision as zero.

As published, V and S fall by a hundred orders of magnitude. Intel's processors take a hundred
times longer over a product that is subnormal, and such a product changes no sum.
"""

import contextlib
import platform
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types

from distnet.jit import kernel
from distnet.simd import intrinsic

_FLUSH_TO_ZERO = 1 << 15  # a bit of the register MXCSR, which each thread has its own of


@contextlib.contextmanager
def flushed_to_zero() -> Iterator[None]:
    if platform.machine() not in ("x86_64", "AMD64"):
        yield
        return
    before = _set_flush(_FLUSH_TO_ZERO)
    try:
        yield
    finally:
        _set_flush(before)


@kernel
def _set_flush(bit: int) -> int:
    return _exchange_flush(bit)


@intrinsic
def _exchange_flush(_: Any, bit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        place = builder.alloca(word)
        kind = ir.FunctionType(ir.VoidType(), [pointer])
        read, write = (
            builder.module.declare_intrinsic(f"llvm.x86.sse.{name}mxcsr", fnty=kind)
            for name in ("st", "ld")
        )
        address = builder.bitcast(place, pointer)
        builder.call(read, [address])
        before = builder.load(place)
        builder.store(builder.or_(builder.and_(before, word(~_FLUSH_TO_ZERO)), arguments[0]), place)
        builder.call(write, [address])
        return builder.and_(before, word(_FLUSH_TO_ZERO))

    return types.int32(types.int32), generate
