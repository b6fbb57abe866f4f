"""PointSSIM's stages: requantising, surface fits, features, and their comparison."""

import math

import numpy as np

from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.pointssim import PointSsim
from pcqa_dist.metrics.pointssim.features import feature, surface
from pcqa_dist.metrics.reducers import Mean
from pcqa_dist.metrics.shared.colour import mean_rgb
from pcqa_dist.metrics.shared.pairing import both_ways
from pcqa_dist.metrics.shared.radii import require_modest_balls, whole_radius
from pcqa_dist.metrics.shared.round_off import EPSILON
from pcqa_dist.metrics.shared.units import spacing
from pcqa_dist.metrics.stages import CloudRef, add_fields, rebuild, together
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

_RADIUS_SHARE = 0.01
# The authors allow a cloud to overshoot its grid by this many voxels.
_OVERSHOOT = 10


async def similarities(metric: PointSsim, reference: CloudRef, distorted: CloudRef) -> Result:
    """The pooled similarity in each direction, and the settings derived on the way."""
    clouds, derived, unit = [reference, distorted], {}, 1.0
    if metric.attribute != "colour" or metric.depth:
        derived["unit"] = unit = metric.unit or (await spacing(reference)).unit
    if metric.depth:
        span = max(max(reference.sides) / unit - _OVERSHOOT, 2)
        derived["source_depth"] = bits = metric.source_depth or math.ceil(math.log2(span))
        levels = 2**metric.depth - 1, (2**bits - 1) * unit
        clouds, unit = await together(*(rebuild(_requantise, c, *levels) for c in clouds)), 1.0
    metric.require_positions(metric.k, *clouds)
    radius = None
    if metric.fits_quadrics and not metric.fit_k:
        derived["radius"] = radius = metric.radius or whole_radius(clouds[0], _RADIUS_SHARE, unit)
        await together(*(require_modest_balls(metric.name, cloud, radius) for cloud in clouds))

    described = await together(*(_with_features(metric, c, radius, unit) for c in clouds))
    reducers, maps = {"similarity": Mean(), "square": Mean()}, {"similarity": ["similarity"]}
    directions = await both_ways(_compare, *described, reducers=reducers, maps=maps)
    ab, ba = (
        {"mean": p["similarity"], "mse": p["square"], "rmse": p["square"] ** 0.5}[metric.pooling]
        for p in directions
    )
    return {"score": np.fmin(ab, ba), "ab": ab, "ba": ba, **derived}


async def _with_features(
    metric: PointSsim, cloud: CloudRef, radius: float | None, unit: float
) -> CloudRef:
    if metric.fits_quadrics:
        cloud = await add_fields(surface, cloud, cloud, radius, metric.fit_k, unit)
    options = metric.attribute, metric.estimator, metric.k, unit
    return await add_fields(feature, cloud, cloud, *options)


def _requantise(anchors: Points, highest: int, source_highest: float) -> Columns:
    xyz = np.floor(anchors.xyz * highest / source_highest + 0.5)
    return {"xyz": xyz, "rgb": mean_rgb(anchors)} if "rgb" in anchors.members else {"xyz": xyz}


def _compare(anchors: Points, _own: Halo, other: Halo) -> Columns:
    found = other.nearest(anchors, 1)
    a, b = anchors.fields["feature"], found.points.fields["feature"].take(found.index[:, 0])
    with np.errstate(invalid="ignore"):  # a ratio estimator can be infinite
        similarity = 1 - np.abs(a - b) / (np.maximum(np.abs(a), np.abs(b)) + EPSILON)
    return {"similarity": similarity, "square": similarity**2}
