"""Normals for clouds that come without them."""

import numpy as np

from pcqa_dist.metrics.shared.neighbourhoods import Lists, frames
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points


def estimate_normals(anchors: Points, cloud: Halo, k: int) -> Columns:
    """A stage that adds the field `normals`: the direction of least variance of k neighbours."""
    found = cloud.nearest(anchors, k)
    normals = frames(found.points.padded, Lists.of_rows(found.index)).normals
    return {"normals": normals.astype(np.float32)}
