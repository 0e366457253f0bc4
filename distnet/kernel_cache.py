"""Using numba's cache so that stale or foreign machine code never loads.

That cache misses an edit to a kernel that is called from another file. It also numbers a function's
files without a lock, so two processes can swap the code for different processors or types. So each
variant is compiled under a name of its own, made of all that its code depends on: whoever writes a
file of that name writes the same code.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import pickle
import platform
import re
import sys
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

# The text of modules as this process loaded them, which an update of the files does not change.
_texts: dict[str, str] = {}


def source_digest(module: str) -> str | None:
    """Of a module that is being imported and all that it imports from distnet. None at a prompt."""
    _texts.pop(module, None)  # it may be a reload
    packages, found, pending = {"distnet", module.partition(".")[0]}, {}, [module]
    while pending:
        name = pending.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if name not in found and file and name.partition(".")[0] in packages:
            if name not in _texts:
                _texts[name] = Path(file).read_text("utf-8")
            found[name] = _texts[name]
            pending += _imports(sys.modules[name], found[name])
    return _digest(sorted(found.items())) if module in found else None


def _imports(module: ModuleType, text: str) -> list[str]:
    origins = re.findall(r"^(?:from|import) ([\w.]+)", text, re.MULTILINE)
    names = [importlib.util.resolve_name(origin, module.__package__) for origin in origins]
    if not hasattr(module, "__path__"):  # a package gains whichever of its modules are imported
        names += [item.__name__ for item in vars(module).values() if isinstance(item, ModuleType)]
    return names


@functools.cache
def processor() -> tuple[str, str]:
    """The name and the features of the processor that numba compiles for, in LLVM's words."""
    import numba
    from llvmlite import binding

    config: Any = numba.config  # numba fills it in as it starts
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
        features = features if config.ENABLE_AVX else features.replace("+avx", "-avx")
    return config.CPU_NAME or binding.get_host_cpu_name(), features


def compile_or_load(
    function: Any, signature: tuple[Any, ...], settings: dict[str, Any], source: str | None
) -> Any:
    """The function's machine code for these types of arguments."""
    import llvmlite
    import numba

    config: Any = numba.config
    jit: Any = functools.partial(numba.njit, **settings)
    beside_source = Path(function.__code__.co_filename).with_name("__pycache__")
    if source is None or function.__closure__ or not _has_folder(config.CACHE_DIR, beside_source):
        return jit(function)
    variant = _digest(
        [str(kind) for kind in signature],
        (sys.platform, platform.machine(), processor()),
        (numba.__version__, llvmlite.__version__, config.BOUNDSCHECK, int(config.OPT)),
    )
    named = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    named.__qualname__ = f"{function.__qualname__}.{source}.{variant}"
    try:
        compiled = jit(named, cache=True)
    except RuntimeError:  # no folder can be written
        return jit(function)
    _tidy(Path(compiled.stats.cache_path), beside_source, function, source)
    try:
        try:
            compiled.compile(signature)
        except (EOFError, pickle.UnpicklingError):
            compiled.recompile()  # forgets the damaged file
    except OSError:  # a full disk, or another user's file
        return compiled if compiled.signatures else jit(function)
    return compiled


def _has_folder(chosen: str, beside_source: Path) -> bool:
    """False if numba would fall back on a home that there is not, and make a folder called ~."""
    if os.path.isabs(os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~"))):
        return True
    for folder in filter(None, (chosen, str(beside_source))):
        with contextlib.suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            if os.access(folder, os.W_OK):
                return True
    return False


def _tidy(folder: Path, beside_source: Path, function: Any, source: str) -> None:
    """Drop the code of earlier sources, and link to what a read-only install brought with it."""
    stem = f"{Path(function.__code__.co_filename).stem}.{function.__qualname__}"
    with contextlib.suppress(OSError):
        for file in folder.glob(f"{stem}.*.nb[ci]"):
            if source not in file.name:
                file.unlink()
    for file in beside_source.glob(f"{stem}.{source}.*.nb[ci]"):
        with contextlib.suppress(OSError):
            (folder / file.name).symlink_to(file)


def _digest(*values: Any) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
