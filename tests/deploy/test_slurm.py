"""The SLURM scripts run for real, with TLS on loopback. Only SLURM's commands are stand-ins."""

import json
import re
import sys

import pytest
import xarray

import pcqa_dist
from tests.support import runs
from tests.support.runs import METRIC, ROOT, assert_same_values

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="SLURM runs on Linux")

ALLOCATION = {"SLURM_NTASKS": "1", "SLURM_CPUS_PER_TASK": "1", "SLURM_MEM_PER_CPU": "2048"}


@pytest.fixture
def manifest(tmp_path):
    return runs.write_database(tmp_path, 1, 2)


def test_the_batch_script(start, manifest, tmp_path):
    expected = pcqa_dist.run(manifest, metrics=METRIC)
    command = "run", manifest, "--store", "my results", "-m", METRIC, "--format", "json"
    job = start(
        "bash", ROOT / "deploy/slurm/pcqa.sbatch", *command, PCQA_INTERFACE="lo", **ALLOCATION
    )
    runs.wait_until(lambda: (tmp_path / "my results").exists() or job.poll() is not None, 120)

    (scheduler_file,) = tmp_path.glob(".pcqa-job-*/scheduler.json")
    assert json.loads(scheduler_file.read_text())["address"].startswith("tls://127.0.0.1:")
    sockets = [s for child in job.children(recursive=True) for s in child.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}

    assert len(json.loads(job.communicate(timeout=120)[0])) == 2
    assert job.returncode == 0
    assert_same_values(xarray.open_zarr(tmp_path / "my results"), expected)
    assert not scheduler_file.parent.exists()


def test_adaptive_jobs(start, manifest, tmp_path):
    pytest.importorskip("dask_jobqueue")
    expected = pcqa_dist.run(manifest, metrics=METRIC)
    options = "--interface=lo", "--jobs=1", "--cores=1", "--memory=2GB", "--walltime=100m"
    command = "run", manifest, "--store", "results", "-m", METRIC
    driver = start(sys.executable, ROOT / "deploy/slurm/adaptive.py", *options, *command)
    assert driver.wait(timeout=120) == 0
    assert_same_values(xarray.open_zarr(tmp_path / "results"), expected)

    (script,) = (file.read_text() for file in tmp_path.glob("job-*.sh"))
    assert "#SBATCH -t 100\n" in script
    assert " tls://127.0.0.1:" in script
    assert " --interface lo" in script
    lifetime, stagger = map(float, re.findall(r"--lifetime\S*=([\d.]+)s", script))
    assert 0.75 * 6000 < lifetime - stagger < lifetime + stagger < 0.95 * 6000
