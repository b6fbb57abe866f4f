"""PointPCA's stages: descriptors in each cloud, then their comparison in both directions."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.pointpca.descriptors import descriptors
from pcqa_dist.metrics.pointpca.statistics import differences, local_statistics
from pcqa_dist.metrics.pointpca.values import DESCRIPTORS, NAMES
from pcqa_dist.metrics.reducers import Mean
from pcqa_dist.metrics.shared.pairing import both_ways
from pcqa_dist.metrics.shared.radii import require_modest_balls, whole_radius
from pcqa_dist.metrics.shared.units import spacing
from pcqa_dist.metrics.stages import CloudRef, add_fields, together
from pcqa_dist.simd import LANES
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

_RADIUS_SHARE = 0.008


async def predictors(
    reference: CloudRef, distorted: CloudRef, radius: float | None, k: int, unit: float | None
) -> Result:
    """The 46 predictors, with the radius and the unit that were used."""
    unit = unit or (await spacing(reference)).unit
    radius = radius or whole_radius(reference, _RADIUS_SHARE, unit)
    clouds = reference, distorted
    await together(*(require_modest_balls("pointpca", cloud, radius) for cloud in clouds))
    a, b = await together(*(add_fields(descriptors, c, c, radius, unit) for c in clouds))
    maps = {"descriptors": tuple(DESCRIPTORS), "predictors": NAMES}
    ab, ba = await both_ways(_compare, a, b, k, reducers={"predictors": Mean()}, maps=maps)
    worse = np.fmax(ab["predictors"], ba["predictors"])
    return {**dict(zip(NAMES, worse, strict=True)), "radius": radius, "unit": unit}


def _compare(anchors: Points, own: Halo, other: Halo, k: int) -> Columns:
    # The partners' statistics are computed afresh: keeping them would take 368 bytes a point.
    nearest = other.nearest(anchors, 1)
    rows, partners = np.unique(nearest.index[:, 0], return_inverse=True)
    theirs = local_statistics(other.nearest(_as_anchors(nearest.points, rows), k))
    return {
        "descriptors": anchors.fields["descriptors"].T[: len(DESCRIPTORS)],
        "predictors": differences(local_statistics(own.nearest(anchors, k)), theirs, partners),
    }


def _as_anchors(points: Points, rows: NDArray[np.int32]) -> Points:
    """The bare positions in ascending `rows`, in a time that does not grow with `points`."""
    leaf = points.leaves.searchsorted(rows, "right")
    leaves = np.append(np.flatnonzero(np.diff(leaf, prepend=0)), len(rows))
    padded = np.concatenate([points.xyz.take(rows, axis=0), np.zeros((LANES, 3))])
    return Points(padded, leaves, np.arange(len(rows) + 1), {}, {}, points.on_grid)
