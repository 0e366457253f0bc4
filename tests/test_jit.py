import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import distnet

pytestmark = pytest.mark.slow
FILES = {
    "inner.py": """
from distnet.jit import kernel
@kernel
def offset(): return 10
""",
    "outer.py": """
from distnet import constants
from distnet.inner import offset
from distnet.jit import kernel
@kernel
def answer(values): return constants.BYTES // values.itemsize + offset()
""",
    "constants.py": "BYTES = 32",
    "unrelated.py": "",
}
SCRIPT = """
import numpy as np
from distnet.outer import answer
print(answer(np.ones(8, "{}")))
"""


@pytest.fixture
def package(tmp_path):
    """A package of two small kernels, with the real compiler and cache."""
    package = tmp_path / "distnet"
    package.mkdir()
    for name in ("jit.py", "kernel_cache.py"):
        shutil.copy(Path(distnet.__file__).with_name(name), package)
    for name, text in (FILES | {"__init__.py": ""}).items():
        (package / name).write_text(text)
    return package


def run(package, dtype="float32", before="", **variables):
    own = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(package.parent / "home")}
    own |= {"NUMBA_DEBUG_CACHE": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", before + SCRIPT.format(dtype)]
    printed = subprocess.check_output(
        command, cwd=package.parent, env=os.environ | own | variables, text=True
    )
    is_loaded = "data loaded" in printed and "data saved" not in printed
    return f"{printed.split()[-1]} {'loaded' if is_loaded else 'compiled'}"


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_an_edit_recompiles_what_depends_on_it_and_nothing_else(package):
    assert run(package) == "18 compiled"
    (package / "unrelated.py").write_text("edited = True")
    assert run(package) == "18 loaded"
    edit(package / "inner.py", "10", "20")
    assert run(package) == "28 compiled"
    edit(package / "constants.py", "32", "16")
    assert run(package) == "24 compiled"
    assert len(list(package.rglob("*.nbc"))) == 1


def test_processors_and_signatures_that_share_a_cache_keep_their_own_code(package):
    other = {"NUMBA_CPU_NAME": "generic"}
    assert run(package) == "18 compiled"
    assert run(package, **other) == "18 compiled"
    assert run(package, "float64") == "14 compiled"
    assert run(package, **other) == "18 loaded"
    # Writers that share an index would race to number its files.
    assert len(list(package.rglob("*.nbi"))) == len(list(package.rglob("*.1.nbc"))) == 3


def test_damaged_code_is_compiled_again(package):
    run(package)
    for file in package.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:-100])
    assert [run(package), run(package)] == ["18 compiled", "18 loaded"]


def test_code_is_kept_at_home_when_the_install_cannot_be_written(package):
    (package / "__pycache__").touch()  # a file in the folder's place stops even root
    assert [run(package), run(package)] == ["18 compiled", "18 loaded"]
    assert run(package, XDG_CACHE_HOME=os.devnull) == "18 compiled"


def test_an_install_brings_its_code_to_a_cache_elsewhere(package):
    run(package)
    assert run(package, NUMBA_CACHE_DIR=str(package.parent / "elsewhere")) == "18 loaded"


def test_without_a_home_no_folder_is_called_tilde(package):
    (package / "__pycache__").touch()
    homeless = "import os, pwd; del os.environ['XDG_CACHE_HOME']; os.environ.pop('HOME', None)\n"
    assert run(package, before=homeless + "pwd.getpwuid = {}.__getitem__") == "18 compiled"
    assert [path.name for path in package.parent.iterdir()] == ["distnet"]


def test_an_update_of_the_files_does_not_take_the_code_of_a_running_process(package):
    update = (
        "import distnet.outer, pathlib; file = pathlib.Path('distnet/inner.py');"
        "file.write_text(file.read_text().replace('10', '20'))"
    )
    assert [run(package, before=update), run(package)] == ["18 compiled", "28 compiled"]


def test_numba_is_not_imported_until_a_kernel_is_called(package):
    check = "import sys, distnet.outer; assert 'numba' not in sys.modules"
    assert run(package, before=check) == "18 compiled"
