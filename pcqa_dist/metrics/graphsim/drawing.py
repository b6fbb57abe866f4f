"""Drawing keypoints with replacement, in proportion to their saliency.

Each position has a clock that rings at random times, as often as its points are salient. The first
rings among all clocks are independent draws, and a clock needs only the seed and its coordinates.
"""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.reducers import Smallest, Sum
from pcqa_dist.metrics.shared.sampling import lots
from pcqa_dist.metrics.stages import CloudRef, pool
from pcqa_dist.spatial.points import Columns, Points

# Seeds lie below this, so each ring can have its own without meeting another seed's.
_NEXT_SEED = 2**33


async def draw_keypoints(
    cloud: CloudRef, count: int, seed: int, radius: float
) -> tuple[tuple[float, ...], ...]:
    """Sorted rows of x, y, z, R, G, B from a cloud `with_saliency`; none if no point has any."""
    maps = {"saliency": ["saliency"]}
    pooled = await pool(_rates, cloud, radius, reducers={"rate": Sum()}, maps=maps)
    if not pooled["rate"]:
        return ()
    # Ten standard deviations after the last ring that we need is expected.
    horizon = (count + 10 * count**0.5 + 50) / float(pooled["rate"])
    pooled = await pool(_rings, cloud, seed, radius, horizon, reducers={"rings": Smallest(count)})
    return tuple(sorted(map(tuple, pooled["rings"][:, 1:].tolist())))


def _rates(anchors: Points, radius: float) -> Columns:
    """A stray point can hold nearly all saliency, and with an empty ball would always score 0."""
    saliency, has_graph = anchors.fields["saliency"], anchors.fields["isolation"] <= radius**2
    return {"saliency": saliency, "rate": saliency * anchors.counts * has_graph}


def _rings(anchors: Points, seed: int, radius: float, horizon: float) -> Columns:
    """A row of time, position and colour for each ring before `horizon`."""
    rings: list[NDArray[np.float64]] = [np.empty((0, 7))]
    times = np.zeros(len(anchors))
    while True:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            times = times - np.log1p(-lots(anchors, seed)) / _rates(anchors, radius)["rate"]
        ringing = times <= horizon
        if not ringing.any():
            return {"rings": np.concatenate(rings)}
        anchors, times = anchors.select(ringing), times[ringing]
        ranks = (lots(anchors, seed + _NEXT_SEED) * anchors.counts).astype(int)
        members = anchors.first[:-1] + ranks
        rings.append(np.column_stack([times, anchors.xyz, anchors.members["rgb"][members]]))
        seed += 2 * _NEXT_SEED
