"""PointPCA+'s stages: from neighbourhoods to predictors to their means."""

import numpy as np

from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.pointpca_plus.moments import Side
from pcqa_dist.metrics.pointpca_plus.predictors import predictors
from pcqa_dist.metrics.pointpca_plus.values import NAMES
from pcqa_dist.metrics.reducers import Mean, Sum
from pcqa_dist.metrics.shared.colour import ycbcr
from pcqa_dist.metrics.shared.sampling import sample_cloud
from pcqa_dist.metrics.stages import CloudRef, pool
from pcqa_dist.spatial.halo import Halo, Nearest
from pcqa_dist.spatial.points import Columns, Points


async def features(anchor: CloudRef, other: CloudRef, k: int, side: str) -> Result:
    """Each predictor's mean over the anchors where it is finite."""
    reducers, maps = {"predictors": Mean()}, {"predictors": NAMES}
    pooled = await pool(
        point_predictors, anchor, anchor, other, k, reducers=reducers, maps=maps, side=side
    )
    return dict(zip(NAMES, pooled["predictors"], strict=True))


async def sampled_features(
    anchor: CloudRef, other: CloudRef, k: int, count: int, seed: int, side: str
) -> Result:
    """The means over a sample of the anchors, each with its standard error as `<name>_se`."""
    sample = await sample_cloud(anchor, count, seed)
    reducers, maps = (
        {"predictors": Mean(), "squares": Mean(), "finite": Sum()},
        {"predictors": NAMES},
    )
    pooled = await pool(
        _with_squares, sample, anchor, other, k, reducers=reducers, maps=maps, side=side
    )
    means = pooled["predictors"]
    variances = np.maximum(pooled["squares"] - means**2, 0) / np.maximum(pooled["finite"] - 1, 1)
    # The sample is drawn without replacement, so the error vanishes as it takes in every anchor.
    errors = np.sqrt(variances * (1 - sample.positions / anchor.positions))
    return dict(zip((*NAMES, *(f"{name}_se" for name in NAMES)), (*means, *errors), strict=True))


def point_predictors(anchors: Points, own: Halo, other: Halo, k: int) -> Columns:
    searches = own.nearest(anchors, k), other.nearest(anchors, k)
    return {"predictors": predictors(*map(_side, searches))}


def _side(found: Nearest) -> Side:
    colours = found.points.derived(ycbcr).view(np.uint32)
    return Side(found.points.padded.ravel(), colours.ravel(), found.index)


def _with_squares(anchors: Points, own: Halo, other: Halo, k: int) -> Columns:
    values = point_predictors(anchors, own, other, k)["predictors"]
    return {"predictors": values, "squares": values**2, "finite": np.isfinite(values)}
