"""The program as a whole: its start, its exits and its demo."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import distnet
from distnet.cli.app import app, main


def test_help_imports_no_numerical_library():
    script = (
        "import sys, distnet.cli.app as cli; cli.app(['--help'], standalone_mode=False);"
        "sys.exit(sorted({'numpy', 'pandas', 'dask'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "stratify" in done.stdout


def test_help_at_80_columns_names_every_option_and_explains_the_main_ones():
    brief, full = (
        CliRunner().invoke(app, ["stratify", flag], terminal_width=78).stdout
        for flag in ("--help", "--help-all")
    )
    names = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", full, re.MULTILINE))
    assert "--burden-threshold" in names
    assert names <= set(re.findall(r"--[\w-]+", brief))
    assert len(brief.splitlines()) < 55 < len(full.splitlines())
    assert max(map(len, brief.splitlines())) <= 80


def test_a_mistake_exits_with_2_and_one_message(monkeypatch, capsys, tmp_path):
    missing, output = str(tmp_path / "missing.tsv"), str(tmp_path / "out")
    words = ["distnet", "stratify", missing, "--network", missing, "-k", "3", "-o", output]
    monkeypatch.setattr(sys, "argv", words)
    with pytest.raises(SystemExit) as ending:
        main()
    assert ending.value.code == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert missing in message
    assert not list(tmp_path.iterdir())


def test_running_out_of_memory_is_named(monkeypatch, capsys):
    def exhausting():
        raise MemoryError

    monkeypatch.setattr("distnet.cli.app.app", exhausting)
    with pytest.raises(SystemExit, match="1"):
        main()
    assert capsys.readouterr().err == "Error: out of memory\n"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_terminal_that_is_not_utf8_shows_names_as_escapes(encoding, tmp_path):
    (path := tmp_path / "calls.tsv").write_text("patient\tgene\n膀1\tTP53\nP2\tKRAS\n", "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": encoding}

    def shown(*words):
        command = [sys.executable, "-m", "distnet", *words]
        return subprocess.run(command, env=environment, capture_output=True, check=True)

    assert rb"\u81801" in shown("info", path).stdout
    assert b"--lambda-network" in shown("pathways", "--help-all").stdout
    assert rb"\u8180.zarr" in shown("import", "mutations", path, "-o", tmp_path / "膀.zarr").stderr


def test_describing_imports_neither_numba_nor_the_slow_parts_of_scipy(tmp_path):
    script = (
        "import sys, distnet; c = distnet.simulate_mutations(patients=60, subtypes=2, genes=300);"
        "distnet.describe_subtypes(c.groups, c.mutations, clinical=c.clinical,"
        " learned_groups=True, output=sys.argv[1], quiet=True);"
        "print({'numba', 'scipy.stats', 'sklearn', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "set()\n"


def test_the_demo_recovers_the_planted_truth(tmp_path):
    arguments = ["demo", "-o", str(tmp_path), "--no-report"]
    shown = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert float(re.search(r"Rand index ([\d.]+)", shown)[1]) >= 0.9
    assert "8 of 8 planted pathways" in shown
    network, prior = map(float, re.search(r"AUPR ([\d.]+) .* alone ([\d.]+),", shown).groups())
    assert network > 2 * prior
    assert "already exists" in str(CliRunner().invoke(app, arguments).exception)


@pytest.mark.slow
def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    package = Path(distnet.__file__).parent
    shutil.copytree(package, tmp_path / "distnet", ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the place of each folder stops even root, whom permissions do not.
    for folder in [path.parent for path in tmp_path.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    script = (
        "import distnet; c = distnet.simulate_mutations(patients=40, genes=300);"
        "distnet.find_pathways(c.mutations, c.groups, c.network, c.gene_sets);"
        "print(distnet.__file__)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | nowhere, capture_output=True
    )
    assert done.stdout.decode().startswith(str(tmp_path)), done.stderr.decode()
    assert not list(tmp_path.rglob("*.nbc"))
