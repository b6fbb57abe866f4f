"""Radii that grow with the reference's box, and the limit on what their balls may hold."""

import math

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.reducers import Smallest
from pcqa_dist.metrics.shared.sampling import sample_cloud
from pcqa_dist.metrics.stages import CloudRef, pool
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

MAX_BALL_POINTS = 100_000
_PROBES = 256
_PROBE_NEIGHBOURS = 64


def whole_radius(cloud: CloudRef, share: float, unit: float) -> float:
    """A share of the longest side of the box, rounded to a whole number of units, at least one."""
    return max(math.floor(share * max(cloud.sides) / unit + 0.5), 1) * unit


async def require_modest_balls(metric: str, cloud: CloudRef, radius: float) -> None:
    """Refuse a search that would run for days, as when one stray point has blown up the box."""
    if cloud.positions <= MAX_BALL_POINTS:
        return
    probes = await sample_cloud(cloud, _PROBES)
    pooled = await pool(_reach, probes, cloud, reducers={"reach": Smallest(_PROBES)})
    # On a surface, the number of points in a ball grows with the square of its radius.
    expected = min(_PROBE_NEIGHBOURS * radius**2 / np.median(pooled["reach"]), cloud.positions)
    if expected > MAX_BALL_POINTS:
        raise InputError(
            f"{cloud.name}: {metric} would visit about {expected:,.0f} neighbours within "
            f"{radius:g} of a typical point, and the limit is {MAX_BALL_POINTS:,}; remove any "
            f"stray points that enlarge the reference's box, or give a smaller {metric}:radius=R."
        )


def _reach(anchors: Points, cloud: Halo) -> Columns:
    return {"reach": cloud.nearest(anchors, _PROBE_NEIGHBOURS).reach[:, None]}
