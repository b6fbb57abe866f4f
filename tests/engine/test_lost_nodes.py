"""A run outlives a worker, and ends cleanly with its scheduler."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import dask
import pytest
import xarray
from distributed import LocalCluster

import pcqa_dist
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.errors import ClusterError
from tests.support import runs
from tests.support.runs import assert_same_values


def test_a_worker_is_killed_in_the_middle_of_a_pair(tmp_path, store, cluster, spy):
    manifest = runs.write_database(tmp_path, 1, 1, points=20_000)
    options = {"metrics": spy, "chunk_points": 500}
    expected = pcqa_dist.run(manifest, **options)
    chunks, pids = spy.slabs(), cluster.run(os.getpid)
    patient = dask.config.set({"distributed.deploy.lost-worker-timeout": "5m"})
    with patient, ThreadPoolExecutor(1) as background:
        run = background.submit(pcqa_dist.run, manifest, store, client=cluster, **options)
        runs.wait_until(lambda: spy.slabs() >= chunks + 10)
        os.kill(min(pids.values()), signal.SIGKILL)
        assert spy.slabs() < 2 * chunks
        run.result(timeout=60)
    cluster.wait_for_workers(2, timeout=60)  # its nanny starts another, which later tests need
    assert_same_values(xarray.open_zarr(store), expected)
    assert spy.slabs() - 2 * chunks <= 1  # the chunk that it was in


def test_a_worker_that_dies_in_a_check_of_all_is_named(cluster):
    address, pid = min(cluster.run(os.getpid).items())

    def die():
        if os.getpid() == pid:
            os.kill(pid, signal.SIGKILL)

    with dask.config.set({"distributed.deploy.lost-worker-timeout": "5m"}):
        with open_executor(client=cluster) as executor, pytest.raises(ClusterError, match=address):
            executor.on_every_worker(die)
        runs.wait_until(lambda: len(cluster.nthreads().keys() - {address}) == 2)


@pytest.mark.parametrize("whole", [False, True], ids=["chunks", "batches"])
def test_the_loss_of_the_scheduler_is_named(manifest, store, spy, whole):
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    options |= {"processes": False, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        ExitStack() as last,
        LocalCluster(n_workers=1, threads_per_worker=8 - 7 * whole, **options) as doomed,
        ThreadPoolExecutor(1) as background,
    ):
        run = background.submit(
            pcqa_dist.run, manifest, store, metrics=spy, scheduler=doomed.scheduler_address
        )
        runs.wait_until(lambda: doomed.scheduler.tasks)
        doomed.sync(doomed.scheduler.close)
        with pytest.raises(ClusterError, match="scheduler has gone"):
            run.result(timeout=60)
        # As it closes, the cluster would call its scheduler for half a minute.
        last.enter_context(dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}))
    pcqa_dist.run(manifest, store, metrics=spy)
    assert_same_values(xarray.open_zarr(store), pcqa_dist.run(manifest, metrics=spy))
