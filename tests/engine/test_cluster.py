import json
import os
import socket

import dask
import psutil
import pytest
import xarray
from distributed import Client, LocalCluster

import pcqa_dist
from pcqa_dist.engine import cluster as engine_cluster
from pcqa_dist.engine import workers
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.errors import ClusterError
from tests.support import clouds
from tests.support.runs import METRIC, assert_same_values


@pytest.mark.parametrize("by_file", [False, True])
def test_workers_read_and_write_for_themselves(manifest, store, cluster, tmp_path, by_file):
    expected = pcqa_dist.run(manifest, metrics=METRIC)
    (tmp_path / "scheduler.json").write_text(json.dumps({"address": cluster.scheduler.address}))
    scheduler = tmp_path / "scheduler.json" if by_file else cluster.scheduler.address
    pcqa_dist.run(manifest, store, metrics=METRIC, maps=True, scheduler=scheduler)
    assert_same_values(xarray.open_zarr(store), expected)
    assert pcqa_dist.open_maps(store, "c1_v1").t_mu_y.notnull().all()


def test_the_current_client_is_used_for_arrays_and_relative_paths(cluster, tmp_path, monkeypatch):
    reference, distorted = clouds.pair()
    expected = pcqa_dist.score(reference, distorted, metrics=METRIC)
    monkeypatch.chdir(tmp_path)
    pcqa_dist.write_ply("distorted.ply", distorted)
    before = cluster.cluster.scheduler.n_tasks
    with Client(cluster.scheduler.address):
        result = pcqa_dist.score(reference, "distorted.ply", metrics=METRIC, chunk_points=500)
    assert cluster.cluster.scheduler.n_tasks > before
    assert_same_values(result, expected)


def test_another_version_is_reported_before_the_work(manifest, cluster, spy, monkeypatch):
    monkeypatch.setattr(workers, "__version__", "0.0.1")
    with pytest.raises(ClusterError, match=r"worker tcp.* but this is pcqa_dist 0\.0\.1"):
        pcqa_dist.run(manifest, metrics=spy, client=cluster)
    assert not spy.slabs()


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="needs Linux")  # noqa: PTH110
def test_an_input_that_workers_cannot_see_is_reported(manifest, cluster, spy):
    with manifest.with_name("c0.ply").open() as file:
        os.dup2(file.fileno(), 777, inheritable=False)
    try:
        with pytest.raises(ClusterError, match=r"777: the worker .* cannot see"):
            pcqa_dist.score(*["/proc/self/fd/777"] * 2, metrics=spy, client=cluster)
    finally:
        os.close(777)


def test_a_worker_that_joins_late_is_checked_too(tmp_path):
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    options |= {"processes": False, "worker_dashboard_address": "127.0.0.1:0"}
    (tmp_path / "store").mkdir()
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as growing,
        open_executor(scheduler=growing.scheduler_address) as executor,
    ):
        executor.check_access([], [str(tmp_path / "store")])
        (tmp_path / "store").rmdir()
        assert executor.map("abs", abs, [-1]) == [1]  # the first worker is not asked again
        growing.scale(2)
        growing.wait_for_workers(2)
        with pytest.raises(ClusterError, match=r"store: the worker .* cannot see"):
            executor.map("abs", abs, [-1])


def test_a_cluster_without_workers_is_not_awaited_for_ever(manifest):
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, **options) as empty,
        dask.config.set({"distributed.scheduler.no-workers-timeout": "1s"}),
        pytest.raises(ClusterError, match="no workers"),
    ):
        pcqa_dist.run(manifest, metrics=METRIC, scheduler=empty.scheduler_address)


def test_a_scheduler_that_is_not_there(manifest, monkeypatch):
    monkeypatch.setattr(engine_cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent, pytest.raises(ClusterError, match="cannot reach"):
        silent.bind(("127.0.0.1", 0))
        pcqa_dist.run(manifest, metrics=METRIC, scheduler=f"127.0.0.1:{silent.getsockname()[1]}")


def test_a_local_cluster_listens_on_loopback_only():
    with pcqa_dist.local_cluster(1) as client:
        processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
        sockets = [each for process in processes for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
