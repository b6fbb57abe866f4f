"""Runs that are killed, interrupted, short of disk or damaged end as an undisturbed one does."""

import errno
import gc
import shutil
import signal
import time
from pathlib import Path

import dask
import numpy as np
import pytest
import xarray
from zarr.storage import _local

import pcqa_dist
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.engine.held import HeldCloud
from pcqa_dist.engine.inputs import CloudInput
from pcqa_dist.engine.plan import Pair
from pcqa_dist.engine.running import compute_pairs
from pcqa_dist.errors import DamageError, PcqaError, StorageError
from pcqa_dist.metrics.registry import parse_metric
from tests.support import clouds, runs
from tests.support.runs import METRIC, assert_same_values


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_client_resumes(tmp_path, store, stop):
    manifest = runs.write_database(tmp_path, contents=12, versions=1)
    expected = pcqa_dist.run(manifest, metrics=METRIC)
    client = runs.start_pcqa("run", manifest, "--store", store, "-m", METRIC, "--chunk-points", 100)
    runs.wait_until(lambda: any(store.glob("_runs/*/results/c/?")))
    time.sleep(0.02)
    client.send_signal(stop)
    assert "Traceback" not in client.communicate()[1]
    assert "Not computed yet" in "".join(pcqa_dist.export(store).error.values)
    pcqa_dist.run(manifest, store, metrics=METRIC)
    assert_same_values(xarray.open_zarr(store), expected)
    assert not (store / "_work").exists()


@pytest.mark.parametrize("memory_limit", [None, "16MB"], ids=["held", "tiled"])
def test_finished_chunks_of_a_pair_are_not_redone(tmp_path, store, spy, memory_limit):
    manifest = runs.write_database(tmp_path, 1, 1, points=30_000)
    options = {"metrics": spy, "chunk_points": 1000, "workers": 1, "memory_limit": memory_limit}
    (tmp_path / "stop").write_text("12")
    with pytest.raises(KeyboardInterrupt):
        pcqa_dist.run(manifest, store, **options)
    tiles = {file: file.stat().st_mtime_ns for file in store.glob("_work/tiles-*/blocks/c/*")}
    assert bool(tiles) == bool(memory_limit)
    (tmp_path / "stop").write_text("15")
    with pytest.raises(KeyboardInterrupt):
        pcqa_dist.run(manifest, store, **options)
    assert tiles == {file: file.stat().st_mtime_ns for file in tiles}
    (tmp_path / "stop").unlink()
    result = pcqa_dist.run(manifest, store, **options)
    positions = np.unique(pcqa_dist.read_cloud(tmp_path / "c0_v0.ply").xyz, axis=0)
    assert spy.slabs() == -(-len(positions) // 1000)
    assert result["spy.x"].item() == pytest.approx(positions[:, 0].mean(), rel=1e-15)


@pytest.mark.parametrize("writes", [0, 3, 7, 11, 16, 24, 33, 40])
def test_a_full_disk_stops_the_run_and_loses_nothing(manifest, store, spy, monkeypatch, writes):
    expected, budget, real = (
        pcqa_dist.run(manifest, metrics=spy),
        iter(range(writes)),
        _local._put,
    )

    def fill_up(*args, **kwargs):
        if next(budget, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(_local, "_put", fill_up)
        with pytest.raises(StorageError, match="No space left"):
            pcqa_dist.run(manifest, store, metrics=spy, chunk_points=1000)
    pcqa_dist.run(manifest, store, metrics=spy, chunk_points=1000)
    assert_same_values(xarray.open_zarr(store), expected)


def test_a_flipped_byte_is_never_a_number(tmp_path, spy):
    manifest, sound, store = runs.write_database(tmp_path, 1, 2), tmp_path / "sound", tmp_path / "s"
    expected = pcqa_dist.run(manifest, sound, metrics=spy)
    random, detected = np.random.default_rng(0), 0
    journal = [file for file in sorted(sound.glob("_runs/**/*")) if file.is_file()]
    for file in [sound / "zarr.json", *sound.glob("spy.x/*"), *journal]:
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(sound, store)
        content = bytearray(file.read_bytes())
        content[random.integers(len(content))] ^= 0xFF
        (store / file.relative_to(sound)).write_bytes(content)
        try:
            assert_same_values(pcqa_dist.export(store), expected)
        except PcqaError:
            detected += 1
        if file.name == "c.0":
            with pytest.raises(ValueError, match="checksum"):
                xarray.open_zarr(store).load()
        pcqa_dist.run(manifest, store, metrics=spy)
        assert_same_values(pcqa_dist.export(store), expected)
        assert_same_values(xarray.open_zarr(store), expected)
    assert detected >= 4


def test_a_flipped_byte_in_a_tiled_cloud_is_detected(tmp_path):
    pcqa_dist.write_ply(tmp_path / "a.ply", clouds.surface(1500))
    tiled = pcqa_dist.tile(tmp_path / "a.ply", tmp_path / "a.zarr")
    block = next(Path(tiled).glob("blocks/c/*"))
    content = bytearray(block.read_bytes())
    content[len(content) // 2] ^= 1
    block.write_bytes(content)
    with pytest.raises(DamageError, match=r"a\.zarr"):
        pcqa_dist.score(tiled, tmp_path / "a.ply", metrics=METRIC)


def test_a_failure_does_not_keep_its_clouds_in_memory(manifest):
    def held():
        gc.collect()
        return sum(isinstance(each, HeldCloud) for each in gc.get_objects())

    files = [manifest.with_name(name) for name in ("c0.ply", "few.ply")]
    pcqa_dist.write_ply(files[1], clouds.rows(clouds.surface(1500), slice(5)))
    pair = Pair(*(CloudInput.of(file, "", False) for file in files), (parse_metric(METRIC),))
    before = held()
    with open_executor() as executor:
        (outcome,) = compute_pairs([pair], executor).values()
    assert "at least 9" in str(outcome.error)
    assert held() == before


def test_a_pair_that_kills_its_worker_fails_alone(manifest, store, spy, tmp_path):
    expected = pcqa_dist.run(manifest, metrics=spy)["spy.x"].values
    fatal = len(np.unique(pcqa_dist.read_cloud(tmp_path / "c1_v1.ply").xyz, axis=0))
    (tmp_path / "fatal").write_text(str(fatal))
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}):
        result = pcqa_dist.run(manifest, store, metrics=spy, scheduler="processes", workers=2)
    assert [bool(error) for error in result.error.values] == [False] * 4 + [True, False]
    assert "ran alone" in pcqa_dist.export(store).error.values[4]
    np.testing.assert_array_equal(np.delete(result["spy.x"].values, 4), np.delete(expected, 4))
