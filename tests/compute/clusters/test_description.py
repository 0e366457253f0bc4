from pathlib import Path

import pytest

from distnet.compute import allocation
from distnet.compute.clusters.description import Kubernetes, Slurm, describe
from distnet.errors import InputError

DEPLOY = Path(__file__).parents[3] / "deploy"


def test_values_in_a_file_mean_what_they_say(tmp_path):
    path = tmp_path / "cluster.yaml"
    path.write_text("kind: slurm\nworkers: 3\nwalltime: 1:00:00\naccount: 0123\nsbatch: {qos: no}")
    assert describe(path, workers=5) == Slurm(
        workers=5, walltime="1:00:00", account="0123", sbatch={"qos": "no"}
    )
    path.write_text("kind: kubernetes\nimage: i\npod: {hostNetwork: true}")
    assert describe(path) == Kubernetes(image="i", pod={"hostNetwork": True})


def test_local_workers_share_the_allocation(monkeypatch):
    monkeypatch.setattr(allocation, "memory", lambda: 8 * 10**9)
    assert describe(workers=4).memory_bytes == 2 * 10**9
    with pytest.raises(InputError, match="fewer workers"):
        describe(workers=400)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "must hold lines"),
        ("- slurm", "must hold lines"),
        ("kind: [", "line 1"),
        ("kind: pbs", "local, slurm, kubernetes"),
        ("worker: 2", "Did you mean workers"),
        ("workers: 0", "at least 1"),
        ("workers: many", "whole number"),
        ("memory: lots", "a size such as 4GB"),
        ("memory: 1e999GB", "a size such as 4GB"),
        ("memory: 4", "Not enough memory"),
        ("wait: soon", "a time such as"),
        ("walltime: 1:00:00", "no option walltime"),
        ("kind: slurm\nwalltime: 2h", "a time such as 2:00:00"),
        ('kind: slurm\nwalltime: "1\\necho"', "a time such as 2:00:00"),
        ("kind: slurm\ninterface: ib0; ls", "a name such as ib0"),
        ("kind: slurm\nsbatch: [qos]", "each with a value"),
        ("kind: slurm\nsbatch: {--qos: long}", "a long option"),
        ("kind: kubernetes", "image must be"),
        ("kind: kubernetes\nimage: i\nsecrets: [{a: b}]", "a list of names"),
        ("kind: kubernetes\nimage: i\nnamespace: My Lab", "a Kubernetes name"),
        ("kind: kubernetes\nimage: i\npod: {volumes: []}", "cannot set volumes"),
        ("kind: kubernetes\nimage: i\nenvironment: {AWS_SECRET_ACCESS_KEY: x}", "under secrets"),
    ],
)
def test_a_bad_description_is_refused_by_file_and_cause(tmp_path, text, complaint):
    path = tmp_path / "cluster.yaml"
    path.write_text(text)
    with pytest.raises(InputError, match=complaint) as refusal:
        describe(path)
    assert str(path) in str(refusal.value)


def test_a_missing_description_is_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        describe(tmp_path / "absent.yaml")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("slurm/many-runs.yaml", Slurm),
        ("slurm/large-cohort.yaml", Slurm),
        ("kubernetes/description.yaml", Kubernetes),
    ],
)
def test_the_shipped_descriptions_are_valid(name, kind):
    assert isinstance(describe(DEPLOY / name), kind)
