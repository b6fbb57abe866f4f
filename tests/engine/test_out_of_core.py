import shutil
from collections import namedtuple
from contextlib import suppress

import numpy as np
import pytest

import pcqa_dist
from pcqa_dist.engine import graph, limits, tiling
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.engine.inputs import CloudInput
from pcqa_dist.engine.plan import Pair
from pcqa_dist.engine.resources import PROCESS_BYTES
from pcqa_dist.engine.running import compute_pairs
from pcqa_dist.engine.tiled import TiledCloud, read_summary
from pcqa_dist.errors import InputError, StorageError
from pcqa_dist.metrics.registry import parse_metric
from tests.support import clouds
from tests.support.runs import assert_same_values

TINY = {"memory_limit": "16MB"}
METRICS = ["pointpca_plus", "pointpca_plus_reverse"]


def written(folder, pair, text=False):
    for name, cloud in zip("ab", pair, strict=True):
        pcqa_dist.write_ply(folder / f"{name}.ply", clouds.shuffled(cloud), text=text)
    return folder / "a.ply", folder / "b.ply"


@pytest.mark.parametrize("shape", ["half missing", "disjoint", "density contrast", "offset"])
def test_tiling_is_automatic_exact_and_cleaned_up(tmp_path, caplog, shape):
    files = written(tmp_path, clouds.pair(shape, points=30_000), text=shape == "offset")
    with caplog.at_level("INFO"):
        result = pcqa_dist.score(*files, metrics=METRICS, scratch=tmp_path / "scratch", **TINY)
    assert "exceed the memory" in caplog.text
    assert not list((tmp_path / "scratch").iterdir())
    assert_same_values(result, pcqa_dist.score(*files, metrics=METRICS))


def test_workers_tile_and_score(tmp_path, cluster):
    files = written(tmp_path, clouds.pair("hole", points=30_000))
    expected = pcqa_dist.score(*files, metrics=METRICS)
    assert_same_values(pcqa_dist.score(*files, metrics=METRICS, client=cluster, **TINY), expected)


def test_large_buckets_are_dealt_again_and_a_crowd_stays_together(tmp_path, monkeypatch):
    monkeypatch.setattr(tiling, "_FAN_OUT", 2)
    cloud = clouds.joined(clouds.surface(70_000), np.zeros((40_000, 3)), np.random.default_rng(0))
    pcqa_dist.write_ply(tmp_path / "a.ply", clouds.shuffled(cloud))
    tiled = TiledCloud.open(pcqa_dist.tile(tmp_path / "a.ply", tmp_path / "a.zarr", **TINY))
    points = tiled.read(0, int(tiled.starts[-1]))
    positions, counts = np.unique(cloud.xyz, axis=0, return_counts=True)
    order = np.lexsort(points.xyz.T[::-1])
    np.testing.assert_array_equal(points.xyz[order], positions)
    np.testing.assert_array_equal(points.counts[order], counts)
    assert np.diff(tiled.starts).max() < 2000


def test_a_tiled_cloud_serves_in_a_manifest_and_is_never_overwritten(tmp_path):
    reference, distorted = written(tmp_path, clouds.pair())
    pcqa_dist.tile(reference, tmp_path / "a.zarr")
    (tmp_path / "m.csv").write_text("reference,distorted\na.zarr,b.ply\n")
    result = pcqa_dist.run(tmp_path / "m.csv", metrics=METRICS)
    expected = pcqa_dist.score(reference, distorted, metrics=METRICS)
    assert_same_values(result[list(expected)], expected)
    with pytest.raises(InputError, match=r"a\.zarr: exists"):
        pcqa_dist.tile(distorted, tmp_path / "a.zarr")


def test_a_retried_task_leaves_a_finished_tiling_as_it_is(tmp_path, monkeypatch):
    path, summaries = str(tmp_path / "a.zarr"), []

    def twice(version, function, *args):
        for _ in range(2):
            result = function(*args)
            with suppress(InputError):
                summaries.append(read_summary(path))
        return result

    monkeypatch.setattr(graph, "in_version", twice)
    pcqa_dist.tile(written(tmp_path, clouds.pair())[0], path)
    assert summaries == [read_summary(path)] * 2


def test_a_truncated_huge_file_is_an_error(tmp_path):
    files = written(tmp_path, clouds.pair(points=30_000), text=True)
    files[1].write_text("".join(files[1].read_text().splitlines(keepends=True)[:-50]))
    with pytest.raises(InputError, match=r"b\.ply"):
        pcqa_dist.score(*files, metrics=METRICS, **TINY)


def test_scratch_space_is_checked_before_the_work(tmp_path, monkeypatch):
    files = written(tmp_path, clouds.pair(points=30_000))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1000))
    with pytest.raises(StorageError, match="--scratch"):
        pcqa_dist.score(*files, metrics=METRICS, scratch=tmp_path / "scratch", **TINY)
    assert not (tmp_path / "scratch").exists()


def test_pictures_count_against_the_limit(tmp_path):
    files = written(tmp_path, clouds.pair())
    inputs = [CloudInput.of(file, "", False) for file in files]
    threads = {}
    for name in ("pointpca_plus", "psnr_p"):
        metric = parse_metric(name)
        with open_executor(workers=7, memory_limit="1GB") as executor:
            compute_pairs([Pair(*inputs, (metric,))], executor)
        left = executor.resources
        assert PROCESS_BYTES + left.process_memory + left.slots * metric.bytes_per_task <= 10**9
        threads[name] = left.slots
    assert threads == {"pointpca_plus": 7, "psnr_p": 2}


def test_the_default_memory_respects_slurm(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    assert limits.default_memory() == int(0.8 * 300 * 2**20)


def test_the_limits_of_parent_control_groups_count(tmp_path):
    (tmp_path / "membership").write_text("0::/job/step\n4:memory:/old\n")
    for name, limit in [("job/step/memory.max", "max"), ("job/memory.max", "5000\n"),
                        ("memory/old/memory.limit_in_bytes", "7000")]:  # fmt: skip
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(limit)
    assert limits.cgroup_limits(tmp_path / "membership", tmp_path) == [5000, 7000]
