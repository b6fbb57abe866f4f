"""PCQM's stages: the reference's attributes, the distorted cloud's beside them, and the means."""

import numpy as np

from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.pcqm import FEATURES
from pcqa_dist.metrics.pcqm.attributes import own_attributes, paired_attributes
from pcqa_dist.metrics.pcqm.statistics import local_features, weighted_sums
from pcqa_dist.metrics.reducers import Sum
from pcqa_dist.metrics.shared.radii import require_modest_balls
from pcqa_dist.metrics.stages import CloudRef, add_fields, pool, together
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

_NAMES = ("score", *(feature.name for feature in FEATURES))


async def features(
    reference: CloudRef, distorted: CloudRef, scale: float, radius: float, factor: float, k: int
) -> Result:
    """The score and f1 to f6, as means over the points of the reference."""
    await together(
        require_modest_balls("pcqm", reference, radius * max(factor, 1)),
        require_modest_balls("pcqm", distorted, radius),
    )
    own = await add_fields(own_attributes, reference, reference, scale, radius)
    paired = await add_fields(paired_attributes, own, distorted, scale, radius, k, distorted.points)
    reducers, maps = {"weighted": Sum()}, {"local": _NAMES}
    pooled = await pool(_local, paired, paired, radius * factor, reducers=reducers, maps=maps)
    return dict(zip(_NAMES, pooled["weighted"] / reference.points, strict=True))


def _local(anchors: Points, reference: Halo, radius: float) -> Columns:
    records = anchors.fields["records"]
    sums = [
        weighted_sums(records[balls.rows], balls, radius / 2)
        for balls in reference.within(anchors, np.nextafter(radius**2, 0))
    ]
    f1, f2, f3, f4, f5, f6 = local_features(np.concatenate(sums))
    local = np.array([0.0057 * f3 + 0.9771 * f4 + 0.0172 * f6, f1, f2, f3, f4, f5, f6])
    return {"local": local, "weighted": local * anchors.counts}
