"""The searches against brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Points
from pcqa_dist.spatial.splits import cut_into_blocks
from tests.support import clouds

seeds = st.integers(0, 2**31)


class Blocks:
    """A `Source` in memory, which counts what is read."""

    def __init__(self, points, largest):
        self.points, self.most_read = points, 0
        ranges = cut_into_blocks(points, largest)
        self.starts = np.array([0, *(stop for _, stop in ranges)])
        self.boxes = np.array([points.slice(*block).box for block in ranges])

    def read(self, start, stop):
        self.most_read = max(self.most_read, stop - start)
        return self.points.slice(start, stop)


def ordered(xyz):
    return Points.from_rows(np.asarray(xyz, float), {})


def squared_distances(anchor, xyz):
    step = xyz - anchor
    return step[:, 0] ** 2 + step[:, 1] ** 2 + step[:, 2] ** 2


def check_nearest(anchors, cloud, k, *, block=10**9, budget=10**9, checked=150):
    anchors, cloud = ordered(anchors), ordered(cloud)
    halo, sorted_xyz = Halo(Blocks(cloud, block), anchors, budget), np.unique(cloud.xyz, axis=0)
    for start in range(0, len(anchors), 700):
        slab = anchors.slice(start, min(start + 700, len(anchors)))
        found = halo.nearest(slab, k)
        for row in range(0, len(slab), max(1, len(anchors) // checked)):
            squared = squared_distances(slab.xyz[row], sorted_xyz)
            expected = np.argsort(squared, kind="stable")[:k]
            np.testing.assert_array_equal(found.points.xyz[found.index[row]], sorted_xyz[expected])
            assert found.reach[row] == squared[expected[-1]]


@pytest.mark.parametrize("voxelised", [True, False])
@pytest.mark.parametrize("shape", clouds.SHAPES)
def test_nearest_in_awkward_clouds_with_a_halo_that_must_be_swapped(shape, voxelised):
    reference, distorted = clouds.pair(shape, voxelised=voxelised)
    check_nearest(reference.xyz, distorted.xyz, 81)
    check_nearest(distorted.xyz, reference.xyz, 20, block=300, budget=900)


def scattered(random, count):
    """Points on grids, lines, planes and shells, at any scale and place, with stragglers."""
    extent = random.choice([1, 3, 10, 100, 10_000], 3) * random.choice([0, 1, 1, 1], 3)
    xyz = random.normal(size=(count, 3))
    if random.random() < 0.3:
        xyz /= np.linalg.norm(xyz, axis=1, keepdims=True)
    xyz *= extent
    xyz[: random.integers(3)] *= 10.0 ** random.integers(1, 14)
    return xyz.round() if random.random() < 0.7 else xyz


@settings(max_examples=150)
@given(seeds, st.sampled_from([1, 2, 9, 16, 81, 130, 300]))
def test_nearest_at_any_scale_and_distance(seed, k):
    random = np.random.default_rng(seed)
    anchors, cloud = (scattered(random, random.integers(1, 1500)) for _ in "ab")
    cloud = cloud + random.choice([0, 0, 30, 5e6, 1e12]) * random.integers(-1, 2, 3)
    scale, offset = random.choice([1, 1, 0.5, 0.0018, 1e-20, 1e20]), random.choice([0, 5e6])
    anchors, cloud = (anchors + offset) * scale, (cloud + offset) * scale
    check_nearest(anchors, cloud, k, block=random.choice([250, 10**9]), budget=600, checked=40)


def test_more_ties_than_the_buffers_hold():
    shell = np.random.default_rng(0).normal(size=(6000, 3))
    shell /= np.linalg.norm(shell, axis=1, keepdims=True)
    check_nearest([[0, 0, 0], [1e30, 0, 0]], shell, 5)


@settings(max_examples=30)
@given(seeds, st.sampled_from(list(clouds.SHAPES)), st.sampled_from([0, 1, 9, 30.5, 2500]))
def test_within(seed, shape, squared_radius):
    reference, distorted = (ordered(cloud.xyz) for cloud in clouds.pair(shape, seed % 2))
    halo, sorted_xyz = (
        Halo(Blocks(distorted, 300), reference, 1200),
        np.unique(distorted.xyz, axis=0),
    )
    done = 0
    for balls in halo.within(reference, squared_radius):
        assert balls.rows.start == done
        done = balls.rows.stop
        for row in range(0, len(balls.offsets) - 1, 37):
            inside = squared_distances(reference.xyz[balls.rows][row], sorted_xyz) <= squared_radius
            found = balls.index[balls.offsets[row] : balls.offsets[row + 1]]
            np.testing.assert_array_equal(balls.points.xyz[found], sorted_xyz[inside])
    assert done == len(reference)


def test_a_halo_keeps_to_its_budget_across_a_gap():
    reference, distorted = (ordered(c.xyz) for c in clouds.pair("disjoint", points=20_000))
    source = Blocks(distorted, 300)
    found = Halo(source, reference, 2000).nearest(reference.slice(0, 500), 81)
    assert len(found.points) <= 2000 + 6 * 300
    assert source.most_read <= 2000


@given(seeds)
@settings(max_examples=30)
def test_order_depends_only_on_the_set_of_rows(seed):
    random = np.random.default_rng(seed)
    xyz = scattered(random, random.integers(1, 2000))
    rgb = random.integers(0, 3, xyz.shape, dtype=np.uint8)
    shuffle = random.permutation(len(xyz))
    points, again = (Points.from_rows(xyz[o], {"rgb": rgb[o]}) for o in (slice(None), shuffle))
    np.testing.assert_array_equal(points.xyz, again.xyz)
    np.testing.assert_array_equal(points.members["rgb"], again.members["rgb"])
    assert len(points) == len(np.unique(xyz + 0.0, axis=0))
    rows = np.hstack([points.xyz.repeat(points.counts, axis=0), points.members["rgb"]])
    assert sorted(map(tuple, rows)) == sorted(map(tuple, np.hstack([xyz, rgb])))
