"""Normals: estimating them, and the angle between two."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.shared.neighbourhoods import Lists, frames
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points


def estimate_normals(anchors: Points, cloud: Halo, k: int) -> Columns:
    """A stage that adds the field `normals`: the direction of least variance of k neighbours."""
    found = cloud.nearest(anchors, k)
    normals = frames(found.points.padded, Lists.of_rows(found.index)).normals
    return {"normals": normals.astype(np.float32)}


def angular_similarity(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float64]:
    """1 for parallel lines and 0 for perpendicular ones; NaN if either vector is zero.

    The vectors lie along the last axis, and may have any length.
    """
    (ax, ay, az), (bx, by, bz) = (np.moveaxis(v, -1, 0).astype(np.float64, "C") for v in (a, b))
    # The arc cosine would lose half of the digits of a small angle.
    sine = np.sqrt((ay * bz - az * by) ** 2 + (az * bx - ax * bz) ** 2 + (ax * by - ay * bx) ** 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 - np.arctan(sine / np.abs(ax * bx + ay * by + az * bz)) / (np.pi / 2)
