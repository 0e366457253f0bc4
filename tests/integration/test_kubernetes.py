import json
import os
import signal
import sys
import time

import pytest
import yaml

from tests.integration.analyses import ANALYSES, saved_parts
from tests.integration.sandbox import DISTNET, ROOT, STORAGE, finish, services, wait_until

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif("DISTNET_TEST_IMAGES" not in os.environ, reason="run .ci/kubernetes"),
]
SHIPPED = ROOT / "deploy/kubernetes"
IMAGE = "localhost/distnet:test"
SCHEDULER = "tls://127.0.0.1:8786"
WORKERS = "--selector=dask.org/component=worker"


@pytest.fixture(scope="module")
def node(analyses):
    """A node with all that the shipped manifests expect, and a volume that its Pods share."""
    with services("s3", "kubernetes") as node:
        node.upload(analyses.folder, "s3://cohorts/inputs")
        literals = [f"--from-literal={name}={value}" for name, value in STORAGE.items()]
        node.run("kubectl", "create", "secret", "generic", "distnet-storage", *literals)
        node.run(SHIPPED / "make-keys.sh", "keys")
        node.run("kubectl", "create", "--filename", SHIPPED / "common.yaml")
        (node.folder / "volume").mkdir()
        (node.folder / "volume").chmod(0o777)
        size = {"storage": "1Gi"}
        for kind, spec in {
            "PersistentVolume": {"capacity": size, "hostPath": {"path": f"{node.folder}/volume"}},
            "PersistentVolumeClaim": {"resources": {"requests": size}},
        }.items():
            spec["accessModes"] = ["ReadWriteMany"]
            metadata = {"name": "shared"}
            create(node, {"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec})
        yield node


@pytest.fixture(autouse=True)
def nothing_is_left(node):
    """A test that fails leaves nothing that would fail the next."""
    yield
    try:
        wait_until(lambda: not leftovers(node), seconds=60)
    finally:
        node.run("kubectl", "delete", "--all", "daskjobs,jobs,daskclusters")
        wait_until(lambda: not leftovers(node))


def leftovers(node):
    kinds = "daskjobs,jobs,daskclusters,deployments,pods,secrets,networkpolicies"
    kept = {"distnet-storage", "distnet-tls", "networkpolicy.networking.k8s.io/distnet"}
    return {name.removeprefix("secret/") for name in names(node, kinds)} - kept


def create(node, manifest):
    node.run("kubectl", "create", "--filename", "-", feed=json.dumps(manifest))


def names(node, *selection):
    return node.run("kubectl", "get", *selection, "--output", "name").split()


def overlaid(name, command=None):
    """A shipped manifest for one small node whose only network is the host's loopback."""
    resource = json.loads(json.dumps(yaml.safe_load((SHIPPED / name).read_text())))  # no aliases
    cluster = resource["spec"].get("cluster", resource)["spec"]
    cluster["worker"]["replicas"] = 2
    for part in filter(None, [*cluster.values(), resource["spec"].get("job")]):
        part["spec"]["hostNetwork"] = True
        part["spec"]["volumes"].append(
            {"name": "v", "persistentVolumeClaim": {"claimName": "shared"}}
        )
        (container,) = part["spec"]["containers"]
        container["image"] = IMAGE
        container["resources"]["requests"] = {"cpu": "100m", "memory": "100Mi"}
        container["volumeMounts"].append({"name": "v", "mountPath": "/kernels"})
        container["env"][0]["value"] = SCHEDULER
        container["env"].append({"name": "NUMBA_CACHE_DIR", "value": "/kernels/numba"})
        if container["args"][0] == "dask":
            container["args"] += ["--interface", "lo"]
        else:
            container["args"][1:-2] = command
    return resource


def description(node, **changes):
    """The shipped description, overlaid likewise."""
    settings = yaml.safe_load((SHIPPED / "description.yaml").read_text())
    volume = f"{node.folder}/volume"
    settings |= {"image": IMAGE, "workers": 1, "cores": 1, "memory": "2GB", "interface": "lo"}
    settings |= {"pod": {"hostNetwork": True}, "volumes": {"shared": volume}}
    settings["environment"] = {
        "DASK_SCHEDULER_ADDRESS": SCHEDULER,
        "NUMBA_CACHE_DIR": f"{volume}/numba",
    }
    (node.folder / "description.yaml").write_text(yaml.safe_dump(settings | changes))
    return "--cluster", "description.yaml"


def assert_as_local(node, analyses, name, url, tmp_path):
    """The Pods' kernels are for another processor than the host's, and all came with the image."""
    analyses.assert_agrees_with_local(name, node.download(url, tmp_path / name))
    cached = (node.folder / "volume").rglob("*.nbc")
    assert not [file.name for file in cached if not file.is_symlink()]  # links lead to the image's


def test_a_worker_pod_deleted_in_mid_job_is_replaced(node, analyses, tmp_path):
    url = "s3://cohorts/described"
    with node.started(*DISTNET, *analyses.arguments("stratify", url), *description(node)) as job:
        wait_until(lambda: saved_parts(node.folder / "objects/cohorts/described", "run"), job)
        (only_worker,) = names(node, "pods", WORKERS)
        node.run("kubectl", "delete", only_worker, "--now")
        assert "Waiting for a worker Pod" in finish(job)
    assert_as_local(node, analyses, "stratify", url, tmp_path)


def test_the_cluster_lasts_while_its_client_lives_and_no_longer(node):
    from distnet.compute.clusters.kubernetes import LEASE_SECONDS  # needs the extra

    program = sys.executable, "-m", "tests.integration.session", description(node)[1]
    with node.started(*program) as client:
        assert any(line.startswith("workers:") for line in client.stdout)
        pods = names(node, "pods")
        time.sleep(LEASE_SECONDS + 10)
        assert names(node, "pods") == pods
    wait_until(lambda: not leftovers(node), seconds=LEASE_SECONDS + 90)


def test_a_standing_cluster_runs_every_analysis(node, analyses, tmp_path):
    create(node, overlaid("cluster.yaml"))
    wait_until(lambda: "127.0.0.1:8786" in node.listening("dask"))
    keys = {"DASK_CONFIG": f"{node.folder}/keys"}
    for name in ANALYSES:
        # The inputs are files that no Pod can see.
        command = *DISTNET, *analyses.arguments(name, f"s3://cohorts/{name}"), "--scheduler"
        node.run(*command, SCHEDULER, env=keys)
        assert_as_local(node, analyses, name, f"s3://cohorts/{name}", tmp_path)

    assert {address.partition(":")[0] for address in node.listening("dask")} == {"127.0.0.1"}
    command = *DISTNET, *analyses.arguments("grn", tmp_path / "unshared"), "--scheduler"
    assert "Cannot connect" in node.run(*command, SCHEDULER.replace("tls", "tcp"), code=1)
    assert "cannot use" in node.run(*command, SCHEDULER, env=keys, code=1)
    node.run("kubectl", "delete", "daskcluster", "distnet")


def test_a_one_off_job_runs_and_cleans_up(node, analyses, tmp_path):
    url = "s3://cohorts/one-off"
    command = [*analyses.arguments("grn", url, "s3://cohorts/inputs"), "--report"]
    create(node, overlaid("job.yaml", command))
    status = "kubectl", "get", "daskjob/distnet-job", "--output", "jsonpath={.status.jobStatus}"
    wait_until(lambda: node.run(*status) in ("Successful", "Failed"))
    assert node.run(*status) == "Successful", node.run("kubectl", "logs", "distnet-job-runner")
    assert_as_local(node, analyses, "grn", url, tmp_path)
    node.run("kubectl", "delete", "daskjob", "distnet-job")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"secrets": ["absent"]}, 'secret "absent" not found'),
        ({"environment": {"PYTHONHOME": "/absent"}}, "Fatal Python error"),
        ({"namespace": "absent"}, 'namespaces "absent" not found'),
    ],
)
def test_the_job_gives_up_with_the_cause(node, analyses, tmp_path, changes, cause):
    command = *DISTNET, *analyses.arguments("grn", tmp_path), *description(node, **changes)
    assert cause in node.run(*command, code=1)


def test_a_pending_pod_is_explained_and_deleted_on_ctrl_c(node, analyses, tmp_path):
    command = *DISTNET, *analyses.arguments("grn", tmp_path), *description(node, memory="9TB")
    with node.started(*command) as job:
        assert any("Insufficient memory" in line for line in job.stdout)
        job.send_signal(signal.SIGINT)
        assert "Traceback" not in finish(job, code=130)
