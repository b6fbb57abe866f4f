from dataclasses import dataclass

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pcqa_dist import Cloud
from pcqa_dist.api.scoring import Request, score_rows
from pcqa_dist.metrics.base import Metric
from pcqa_dist.metrics.pcm_rr.tallies import mode, tally
from pcqa_dist.metrics.shared.order_statistics import Box, at_ranks, medians
from pcqa_dist.metrics.stages import together

COORDINATES = st.one_of(
    st.integers(-3, 3).map(float),
    st.floats(-1e30, 1e30),
    st.floats(1, 1 + 1e-15),
    st.sampled_from([5e-324, -0.0]),
)


def xs(anchors):
    return anchors.xyz[:, 0], anchors.counts


def series(anchors):
    return {"x": xs(anchors), "rows": (anchors.xyz, anchors.counts)}


@dataclass(frozen=True)
class Ordered(Metric):
    name, values = "ordered", ()

    async def measure(self, cloud, _):
        ranks, count = range(0, cloud.points, 1 + cloud.points // 100), cloud.points
        rows, (median,), commonest = await together(
            at_ranks(series, cloud, bounds={"rows": Box(cloud.low, cloud.high)}, ranks=ranks),
            medians(series, cloud, bounds={"x": (cloud.low[0], cloud.high[0])}, count=count),
            mode(await tally(xs, cloud)),
        )
        return {"found": (rows["rows"], median, commonest)}


def assert_as_sorted(xyz, chunk_points):
    cloud, request = Cloud(xyz), Request.of(Ordered(), None)
    (row,) = score_rows(cloud, cloud, request, workers=1, chunk_points=chunk_points)
    rows, median, commonest = row["ordered.found"]
    distinct, counts = np.unique(xyz[:, 0], return_counts=True)
    np.testing.assert_array_equal(rows, xyz[np.lexsort(xyz.T[::-1])][:: 1 + len(xyz) // 100])
    assert median == np.median(xyz[:, 0])
    assert commonest == distinct[counts.argmax()]


@settings(max_examples=15)
@given(st.lists(st.tuples(*[COORDINATES] * 3), min_size=1, max_size=30))
def test_any_few_rows_come_as_sorting_gives_them(rows):
    assert_as_sorted(np.array(rows), 11)


def test_skewed_and_repeated_rows_need_several_passes():
    random = np.random.default_rng(0)
    xyz = random.lognormal(0, 6, (10_000, 3))
    xyz[:5000, 0] = xyz[:5000, 0].round()
    assert_as_sorted(xyz[random.integers(len(xyz), size=20_000)], 3000)
