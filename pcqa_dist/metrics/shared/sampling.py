"""Seeded samples of positions that depend on neither row order nor chunks."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.reducers import Smallest
from pcqa_dist.metrics.stages import CloudRef, pool, rebuild
from pcqa_dist.spatial.points import Columns, Points


def lots(points: Points, seed: int) -> NDArray[np.float64]:
    """A number in [0, 1) for each position, as if drawn at random: a hash of its coordinates."""
    drawn = np.empty(len(points))
    _hash(points.xyz.view(np.uint64), np.uint64(seed), drawn)
    return drawn


async def sample_cloud(cloud: CloudRef, count: int, seed: int = 0) -> CloudRef:
    """A cloud of the `count` positions with the lowest `lots`, or all if there are no more."""
    if count >= cloud.positions:
        return cloud
    # Ten standard deviations above where the last of them is expected.
    ceiling = (count + 10 * count**0.5 + 50) / cloud.positions
    drawn = await rebuild(_lots_up_to, cloud, seed, ceiling)
    pooled = await pool(_lots, drawn, seed, reducers={"lots": Smallest(count)})
    return await rebuild(_lots_up_to, drawn, seed, float(pooled["lots"][-1, 0]))


def _lots(anchors: Points, seed: int) -> Columns:
    return {"lots": lots(anchors, seed)[:, None]}


def _lots_up_to(anchors: Points, seed: int, ceiling: float) -> Columns:
    return {"xyz": anchors.xyz[lots(anchors, seed) <= ceiling]}


@kernel
def _hash(bits: NDArray[np.uint64], seed: np.uint64, drawn: NDArray[np.float64]) -> None:
    for row in range(len(drawn)):
        state = seed * np.uint64(0x9E3779B97F4A7C15)
        for axis in range(3):  # a round of SplitMix64 for each coordinate
            state = (state ^ bits[row, axis]) + np.uint64(0x9E3779B97F4A7C15)
            state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            state ^= state >> np.uint64(31)
        drawn[row] = (state >> np.uint64(11)) * 2.0**-53
