"""The radius of the keypoints' balls, and the mean of their scores."""

import math
from collections.abc import Sequence

import numpy as np

from pcqa_dist.metrics.graphsim.given import cloud_of
from pcqa_dist.metrics.graphsim.graphs import local_graph, similarity
from pcqa_dist.metrics.reducers import Sum
from pcqa_dist.metrics.shared.units import spacing
from pcqa_dist.metrics.stages import CloudRef, pool, together
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

# In spacings. Without the first a flat cloud's balls would be empty; the second bounds the memory
# for one ball, at about a million points of a surface.
_SMALLEST_RADIUS, _LARGEST_RADIUS = 3, 512
# Keypoints are too few to be cut into chunks, so groups of them are what runs side by side.
_GROUP = 64


async def ball_radius(reference: CloudRef, unit: float | None) -> tuple[float, float]:
    """A tenth of the shortest side, in whole units and within limits; and that unit."""
    measured = await spacing(reference)
    unit = unit or measured.unit
    step = max(measured.median / unit, 1)
    tenth = min(reference.sides) / unit / 10
    units = min(max(tenth, _SMALLEST_RADIUS * step), _LARGEST_RADIUS * step)
    return math.floor(units) * unit, unit


async def mean_similarity(
    keypoints: Sequence[Sequence[float]], reference: CloudRef, distorted: CloudRef, radius: float
) -> float:
    """The mean score of sorted rows of x, y, z, R, G, B; NaN if there are none."""

    async def total(rows: Sequence[Sequence[float]]) -> float:
        table = np.array(rows)
        group = await cloud_of({"xyz": table[:, :3], "colour": table[:, 3:]}, reference)
        pooled = await pool(_scores, group, reference, distorted, radius, reducers={"score": Sum()})
        return float(pooled["score"])

    groups = (keypoints[start : start + _GROUP] for start in range(0, len(keypoints), _GROUP))
    totals = await together(*map(total, groups))
    return math.fsum(totals) / len(keypoints) if totals else math.nan


def _scores(keypoints: Points, reference: Halo, distorted: Halo, radius: float) -> Columns:
    scores = []
    for place in range(len(keypoints)):  # one ball in memory at a time
        keypoint = keypoints.slice(place, place + 1)
        a, b = (local_graph(keypoint, cloud, radius) for cloud in (reference, distorted))
        scores.append(similarity(a, b, keypoint.members["colour"]))
    return {"score": np.concatenate(scores)}
