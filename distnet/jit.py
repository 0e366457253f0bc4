"""How kernels are compiled. numba is imported when the first is called."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, overload

from distnet.kernel_cache import compile_or_load, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_SETTINGS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_compiling = threading.Lock()
# Kernels that numba has yet to hear of: what Python calls, its definition, and its settings.
_unregistered: list[tuple[Any, Any, dict[str, Any]]] = []


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool = False, **settings: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, **settings: Any) -> Any:
    """Compile a function with numba, free of the GIL, for Python and other kernels to call.

    Unless it `allocates` arrays it counts no references, and so is quicker to compile and to run.
    """
    if function is None:
        return functools.partial(kernel, allocates=allocates, **settings)
    settings = _SETTINGS | {"_nrt": allocates} | settings
    source, variants = source_digest(function.__module__), {}
    compiled = functools.cache(lambda types: compile_or_load(function, types, settings, source))

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        kinds = _kinds(arguments)
        if kinds not in variants:
            from numba import typeof

            with _compiling:
                _register_kernels()
                variants[kinds] = compiled(tuple(map(typeof, arguments)))
        return variants[kinds](*arguments)

    _unregistered.append((call, function, settings))
    return call


def inlined(function: Function) -> Function:
    """A piece of a kernel's inner loop."""
    return kernel(forceinline=True)(function)


def _kinds(value: Any) -> Any:
    """What decides a value's type in numba. `numba.typeof` is too slow for every call."""
    if isinstance(value, tuple):
        return type(value), *map(_kinds, value)
    if hasattr(value, "flags"):
        return type(value), value.dtype, value.ndim, value.flags.num
    return type(value)


def _register_kernels() -> None:
    from numba import extending

    def register(call: Any, function: Any, settings: Any) -> None:
        extending.overload(call, jit_options=settings, strict=False)(lambda *_: function)

    while _unregistered:
        register(*_unregistered.pop())
