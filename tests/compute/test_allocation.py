import psutil
import pytest

from distnet.compute import allocation

HOST_MEMORY = psutil.virtual_memory().total


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A host of 64 cores whose control groups the test writes."""
    for name in ("CPUS_PER_TASK", "CPUS_ON_NODE", "MEM_PER_NODE", "MEM_PER_CPU"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    monkeypatch.setattr(allocation, "cpu_count", lambda: 64)
    monkeypatch.setattr(allocation, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(allocation, "CGROUPS", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("variables", "cores", "memory"),
    [
        ({}, 64, HOST_MEMORY),
        ({"CPUS_PER_TASK": 2, "CPUS_ON_NODE": 8, "MEM_PER_NODE": 500}, 2, 500 * 2**20),
        ({"CPUS_ON_NODE": 4, "MEM_PER_CPU": 100}, 4, 400 * 2**20),
        ({"CPUS_ON_NODE": 128, "MEM_PER_NODE": 0}, 64, HOST_MEMORY),
    ],
)
def test_limits_follow_slurm(host, monkeypatch, variables, cores, memory):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert (allocation.cores(), allocation.memory()) == (cores, memory)


VERSION_2 = {
    "membership": "0::/job/step\n",
    "job/memory.max": "300000000\n",
    "job/cpu.max": "250000 100000\n",
    "job/step/memory.max": "max\n",
    "job/step/cpu.max": "max 100000\n",
}
VERSION_1 = {
    "membership": "4:memory:/job/step\n2:cpu,cpuacct:/job/step\n1:name=systemd:/\n",
    "memory/job/memory.limit_in_bytes": "300000000\n",
    "memory/job/step/memory.limit_in_bytes": "9223372036854771712\n",
    "cpu,cpuacct/job/cpu.cfs_quota_us": "250000\n",
    "cpu,cpuacct/job/cpu.cfs_period_us": "100000\n",
    "cpu,cpuacct/job/step/cpu.cfs_quota_us": "-1\n",
    "cpu,cpuacct/job/step/cpu.cfs_period_us": "100000\n",
}
CONTAINER = {"membership": "0::/\n", "memory.max": "300000000\n", "cpu.max": "300000 100000\n"}


@pytest.mark.parametrize("files", [VERSION_2, VERSION_1, CONTAINER])
def test_limits_follow_the_tightest_control_group(host, files):
    for name, content in files.items():
        (host / name).parent.mkdir(parents=True, exist_ok=True)
        (host / name).write_text(content)
    assert (allocation.cores(), allocation.memory()) == (3, 300_000_000)
