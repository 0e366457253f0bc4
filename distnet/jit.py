"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**settings: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **settings: Any) -> Any:
    """Compile a function with numba, free of the GIL and cached on disk."""
    if function is None:
        return lambda function: kernel(function, **settings)
    settings = {"nogil": True, "error_model": "numpy", **settings}
    try:
        return numba.njit(cache=True, **settings)(function)
    except RuntimeError:
        # Both the install and the home folder are read-only: compile in each process.
        return numba.njit(**settings)(function)


def inlined(function: Function) -> Function:
    """A piece of a kernel's inner loop. It cannot allocate, so it need not count references."""
    return kernel(forceinline=True, _nrt=False)(function)
