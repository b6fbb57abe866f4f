"""The *probe reach*, which is GraphSIM's scale of a set of points.

It is the largest distance from one of 100 probes, spread over the set, to its 50th nearest point.
"""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.graphsim.given import cloud_of
from pcqa_dist.metrics.reducers import Maximum
from pcqa_dist.metrics.shared.neighbourhoods import nearest_members, squared_distances
from pcqa_dist.metrics.shared.order_statistics import Box, Series, at_ranks
from pcqa_dist.metrics.stages import CloudRef, pool
from pcqa_dist.spatial.halo import Halo, Nearest
from pcqa_dist.spatial.points import Columns, Points

NEIGHBOURS = 50
_PROBES = 100
_Z_X_Y, _BACK = [2, 0, 1], [1, 2, 0]


def probe_ranks(count: int) -> list[int]:
    """Evenly spread ranks among `count` points, from the first to the last, rounded half up."""
    steps = _PROBES - 1
    return sorted({(2 * (count - 1) * probe + steps) // (2 * steps) for probe in range(_PROBES)})


def squared_reaches(probes: Points, found: Nearest, count: int) -> NDArray[np.float64]:
    """To each probe's 50th nearest of `count` points, or to the last if there are fewer."""
    positions, _ = nearest_members(found, min(NEIGHBOURS, count))
    return squared_distances(probes, found.points, positions[:, -1:].copy())[:, 0]


async def squared_probe_reach(cloud: CloudRef) -> float:
    """The largest reach of probes spread over the cloud in the order (z, x, y)."""
    box = Box(*(tuple(corner[axis] for axis in _Z_X_Y) for corner in (cloud.low, cloud.high)))
    ranks = probe_ranks(cloud.points)
    found = await at_ranks(_by_height, cloud, bounds={"rows": box}, ranks=ranks)
    probes = await cloud_of({"xyz": found["rows"].take(_BACK, axis=1)}, cloud)
    pooled = await pool(_reaches, probes, cloud, cloud.points, reducers={"reach": Maximum()})
    return float(pooled["reach"])


def _by_height(anchors: Points) -> dict[str, Series]:
    return {"rows": (anchors.xyz[:, _Z_X_Y], anchors.counts)}


def _reaches(probes: Points, cloud: Halo, count: int) -> Columns:
    return {"reach": squared_reaches(probes, cloud.nearest(probes, NEIGHBOURS), count)}
