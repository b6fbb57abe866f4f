"""What must hold for each metric of the registry. A new metric is covered by being registered."""

import functools

import numpy as np
import pytest

import pcqa_dist
from pcqa_dist.metrics.registry import metric_class, metric_names
from tests.support import clouds

pytestmark = pytest.mark.parametrize("metric", metric_names())

# Far too little for any cloud here, so files are tiled and halos have to be swapped.
TINY_MEMORY = "16MB"
POINTS = 20_000


@functools.cache
def awkward_pair():
    """Coincident points on both sides, and a hole that makes searches cross many blocks."""
    reference, distorted = clouds.pair("duplicates", points=POINTS)
    return clouds.SHAPES["hole"](reference, distorted, np.random.default_rng(0))


@functools.cache
def whole(metric):
    return pcqa_dist.score(*awkward_pair(), metrics=metric, workers=1)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    for name, cloud in zip(("a.ply", "b.ply"), awkward_pair(), strict=True):
        pcqa_dist.write_ply(folder / name, clouds.shuffled(cloud, 1))
    return folder / "a.ply", folder / "b.ply"


@pytest.fixture(scope="module")
def tiled(files):
    return [pcqa_dist.tile(file, f"{file}.zarr", memory_limit=TINY_MEMORY) for file in files]


def assert_same(result, metric):
    expected = whole(metric)
    for name in (name for name in expected if name.startswith(f"{metric}.")):
        if expected[name].dtype.kind == "f":  # only the rounding of a sum may differ
            np.testing.assert_allclose(result[name], expected[name], 1e-12, 1e-15, err_msg=name)
        else:
            assert result[name].item() == expected[name].item(), name


def test_gives_what_it_declares(metric):
    declared = [f"{metric}.{value.name}" for value in metric_class(metric).values]
    given = [whole(metric)[name].item() for name in declared if name in whole(metric)]
    assert given
    assert np.isfinite(given).all()


def test_chunks_threads_and_row_order_change_nothing(metric):
    reference, distorted = (clouds.shuffled(cloud) for cloud in awkward_pair())
    result = pcqa_dist.score(reference, distorted, metrics=metric, workers=2, chunk_points=1777)
    assert_same(result, metric)


def test_out_of_core_changes_nothing(metric, tiled):
    options = {"memory_limit": TINY_MEMORY, "chunk_points": 7000}
    assert_same(pcqa_dist.score(*tiled, metrics=metric, **options), metric)


def test_a_cluster_changes_nothing(metric, files, cluster):
    whole(metric)  # compiles once here, rather than in both workers
    assert_same(pcqa_dist.score(*files, metrics=metric, client=cluster), metric)
