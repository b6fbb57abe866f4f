"""What can be told of the Compose and Kubernetes files without an engine or a cluster."""

import re

import pytest
import yaml
from distributed.cli import dask_scheduler, dask_worker

from pcqa_dist.cli.commands.run import command as run_command
from tests.support.runs import ROOT


def load(name):
    text = (ROOT / "deploy" / name).read_text()
    return list(yaml.safe_load_all(re.sub(r"\$\{\w+:-(.*?)\}", r"\1", text)))


SERVICES = load("docker/compose.yaml")[0]["services"]
(JOB,) = load("kubernetes/job.yaml")
CLUSTER = JOB["spec"]["cluster"]["spec"]


@pytest.mark.parametrize(
    ("role", "module"), [("scheduler", dask_scheduler), ("worker", dask_worker)]
)
def test_dask_accepts_the_commands(role, module):
    for command in (SERVICES[role]["command"], CLUSTER[role]["spec"]["containers"][0]["args"]):
        assert command[:2] == ["dask", role]
        # Dask passes unknown options on to preload scripts, rather than refusing them.
        assert not module.main.make_context(role, command[2:]).params["preload_argv"]


def test_pcqa_accepts_the_jobs_command():
    verb, *arguments = JOB["spec"]["job"]["spec"]["containers"][0]["args"]
    assert run_command.make_context(verb, arguments).params["store"].startswith("/data/")


def test_compose_publishes_only_the_dashboard_and_only_on_loopback():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1:8787:8787"]
    assert not any("network_mode" in service for service in SERVICES.values())


def test_kubernetes_keeps_the_scheduler_inside_a_fence():
    service = CLUSTER["scheduler"]["service"]
    assert service["type"] == "ClusterIP"
    assert service["selector"]["dask.org/cluster-name"] == JOB["metadata"]["name"]
    (policy,) = (d for d in load("kubernetes/namespace.yaml") if d["kind"] == "NetworkPolicy")
    assert policy["metadata"]["namespace"] == JOB["metadata"]["namespace"]
    assert policy["spec"]["podSelector"] == {}
    assert all(rule["from"] for rule in policy["spec"]["ingress"])


def test_the_image_is_built_from_files_that_exist():
    recipe = (ROOT / "deploy/docker/Dockerfile").read_text()
    admitted = (ROOT / "deploy/docker/Dockerfile.dockerignore").read_text().split()
    sources = " ".join(re.findall(r"^COPY (.*) \S+$", recipe, re.MULTILINE)).split()
    assert "pcqa_dist" in sources
    for source in sources:
        assert (ROOT / source).exists()
        assert f"!{source}" in admitted
