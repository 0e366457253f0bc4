"""A command's report is the same wherever it is drawn, and its processes end with the command."""

import subprocess
import sys

import pytest

import distnet
from distnet.report.page import render_report

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux draws ahead")

SCRIPT = """
import os, signal, sys, time, psutil, distnet
from distnet.report.ahead import begin_report, drawing_ahead

folder, mishap = sys.argv[1:]
with drawing_ahead("subtypes", {"threads": "2"}):
    while len(family := psutil.Process().children(recursive=True)) < 3:
        time.sleep(0.05)
    print(*(process.pid for process in family), flush=True)
    victim = {"command": psutil.Process(), "leader": family[0], "worker": family[1]}.get(mishap)
    if victim:
        victim.kill()
    page = begin_report(distnet.open(folder).compute())()
print("matplotlib" in sys.modules)
sys.stdout.buffer.write(page.encode())
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    cohort = distnet.simulate_mutations(patients=80, subtypes=2, genes=300)
    path = tmp_path_factory.mktemp("ahead")
    distnet.stratify(cohort.mutations, cohort.network, 2, output=path, quiet=True)
    return path


def run(folder, mishap):
    """Output ends only when every process that could write it has."""
    command = [sys.executable, "-u", "-c", SCRIPT, folder, mishap]
    done = subprocess.run(command, capture_output=True, timeout=120, encoding="utf-8")
    assert done.stderr == ""
    family, *rest = done.stdout.split("\n", 2)
    assert len(family.split()) == 3
    return rest


@pytest.mark.parametrize("mishap", ["none", "leader", "worker"])
def test_the_page_is_the_same_and_is_drawn_here_if_a_process_is_lost(folder, mishap):
    is_drawn_here, page = run(folder, mishap)
    assert is_drawn_here == str(mishap != "none")
    assert page == render_report(distnet.open(folder))


def test_a_killed_command_leaves_no_process(folder):
    assert run(folder, "command") == [""]
