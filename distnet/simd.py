"""A vector type for kernels, where the compiler will not vectorise a loop by itself.

Vectors are as wide as the processor's registers: 512 bits with AVX-512, and otherwise 256, which
LLVM splits where it must. The layout of an array never depends on that, since it may travel to
another processor: it is padded to whole cache lines.

``+ - * /`` work lane by lane, comparisons give masks, and masks combine with ``& |``. Arrays must
be C-contiguous, and nothing checks bounds. Apart from `padded` and `aligned_zeros`, the functions
are for kernels alone.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import TypingError, extending, types
from numpy.typing import DTypeLike, NDArray

from distnet.kernel_cache import processor

BITS = 512 if "+avx512f" in processor()[1] or processor()[0] == "x86-64-v4" else 256
LINE_BYTES = 64
_INT = ir.IntType(32)
# numba's annotations give an intrinsic the signature of its definition, not that of its calls.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


def padded(length: int, multiple: int) -> int:
    """Round a length up to a multiple."""
    return -(-length // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that begins on a cache line, so that no vector lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + LINE_BYTES, np.uint8)
    return memory[-memory.ctypes.data % LINE_BYTES :][:size].view(dtype).reshape(shape)


class Vector(types.Type):  # type: ignore[misc]
    """numba's type for a vector, or for a mask when the element is boolean."""

    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(name=f"Vector({element} x {count})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _vector_of(array: Any, width: int = BITS) -> Vector:
    return Vector(array.dtype, width // array.dtype.bitwidth)


def _vector_in(array: Any, width: int = BITS) -> Vector:
    """A vector is neighbours in memory, which are neighbours in an array only in C order."""
    if array.layout != "C":
        raise TypingError(f"Vectors need a C-contiguous array, not the strided {array}.")
    return _vector_of(array, width)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, target: Any) -> Any:
    """Of ``array[index]``, where the two are the first arguments."""
    kind, index = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    if isinstance(index, types.Tuple | types.UniTuple):
        indices = [
            (builder.extract_value(arguments[1], i), each) for i, each in enumerate(index.types)
        ]
    else:
        indices = [(arguments[1], index)]
    offset, *others = (context.cast(builder, *pair, types.intp) for pair in indices)
    for axis, other in enumerate(others, 1):
        offset = builder.add(builder.mul(offset, builder.extract_value(array.shape, axis)), other)
    pointer = builder.gep(array.data, [offset])
    return builder.bitcast(pointer, context.get_value_type(target).as_pointer())


def _call(builder: Any, name: str, returns: Any, arguments: Any) -> Any:
    vector = arguments[0].type
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    lanes = ir.Constant(ir.VectorType(_INT, len(order)), order)
    return builder.shuffle_vector(vector, vector, lanes)


@intrinsic
def lanes(_: Any, like: Any) -> Any:
    """The lanes of a vector, or of an array's vectors: a constant to the compiler."""
    count = (like if isinstance(like, Vector) else _vector_of(like)).count
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def is_single(_: Any, vector: Any) -> Any:
    """Whether a vector holds float32: a constant to the compiler."""
    answer = vector.element == types.float32
    return types.boolean(vector), lambda context, *_: context.get_constant(types.boolean, answer)


def _loader(width: Callable[[int], int]) -> Any:
    """The load of a vector whose bits are this function of an element's."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, signature.return_type)
        return builder.load(address, align=1)

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        return _vector_in(array, width(array.dtype.bitwidth))(array, index), generate

    return load


# The vector that starts at ``array[index]``.
load = _loader(lambda _: BITS)
load_line = _loader(lambda _: 8 * LINE_BYTES)
load_half_line = _loader(lambda _: 4 * LINE_BYTES)
load_four = _loader(lambda element: 4 * element)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from ``array[index]`` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, vector)
        builder.store(arguments[2], address, align=1)

    fits = isinstance(vector, Vector) and vector.element == _vector_in(array).element
    return (types.void(array, index, vector), generate) if fits else None


@intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """A number in every lane, in the precision of the array or vector ``like``."""
    vector = like if isinstance(like, Vector) else _vector_of(like)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = context.cast(builder, arguments[1], signature.args[1], vector.element)
        empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
        return _shuffle(builder, builder.insert_element(empty, number, _INT(0)), [0] * vector.count)

    return vector(like, value), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, fused where the processor can."""
    return a(a, b, c), lambda _, builder, __, args: _call(builder, "fmuladd", args[0].type, args)


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return a(a), lambda _, builder, __, args: _call(builder, "fabs", args[0].type, args)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return a(a), lambda _, builder, __, args: _call(builder, "sqrt", args[0].type, args)


@intrinsic
def copysign(_: Any, size: Any, sign: Any) -> Any:
    return size(size, sign), lambda _, builder, __, args: _call(
        builder, "copysign", args[0].type, args
    )


@intrinsic
def select(_: Any, mask: Any, where_true: Any, where_false: Any) -> Any:
    signature = where_true(mask, where_true, where_false)
    return signature, lambda _, builder, __, args: builder.select(*args)


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The lowest lane that is set in what `bits` gave, which must not be 0."""
    return lanes(lanes), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


Emit = Callable[[Any, Any, Any], Any]


def _lanewise(emit: Emit) -> Any:
    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return (a(a, b), lambda _, builder, __, args: emit(builder, *args)) if a == b else None

    return operation


def _across_lanes(emit: Emit) -> Any:
    @intrinsic
    def operation(_: Any, a: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = arguments[0]
            while (half := vector.type.count // 2) > 0:
                low, high = list(range(half)), list(range(half, 2 * half))
                vector = emit(
                    builder, _shuffle(builder, vector, low), _shuffle(builder, vector, high)
                )
            return builder.extract_element(vector, _INT(0))

        return a.element(a), generate

    return operation


def _compare(symbol: str) -> Emit:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _pick(symbol: str) -> Emit:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _define(function: Any, emit: Emit, *, gives_mask: bool = False) -> None:
    """Give vectors an operator. `extending.overload` would compile a function for each use."""

    def result(a: Any, b: Any) -> Any:
        if isinstance(a, Vector) and a == b:
            return Vector(types.boolean, a.count) if gives_mask else a
        return None

    extending.type_callable(function)(lambda _: result)
    extending.lower_builtin(function, Vector, Vector)(
        lambda _, builder, __, args: emit(builder, *args)
    )


maximum = _lanewise(_pick(">"))
minimum = _lanewise(_pick("<"))
total = _across_lanes(ir.IRBuilder.fadd)
largest = _across_lanes(_pick(">"))
smallest = _across_lanes(_pick("<"))

for _function, _in_place, _emit in (
    (operator.add, operator.iadd, ir.IRBuilder.fadd),
    (operator.sub, operator.isub, ir.IRBuilder.fsub),
    (operator.mul, operator.imul, ir.IRBuilder.fmul),
    (operator.truediv, operator.itruediv, ir.IRBuilder.fdiv),
    (operator.and_, operator.iand, ir.IRBuilder.and_),
    (operator.or_, operator.ior, ir.IRBuilder.or_),
):
    _define(_function, _emit)
    _define(_in_place, _emit)

for _function, _symbol in (
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.eq, "=="),
    (operator.ge, ">="),
    (operator.gt, ">"),
):
    _define(_function, _compare(_symbol), gives_mask=True)
