"""The unit of length for definitions that assume a grid of step 1."""

from dataclasses import dataclass

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.reducers import Smallest
from pcqa_dist.metrics.shared.sampling import sample_cloud
from pcqa_dist.metrics.stages import CloudRef, pool
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

# The median of this many distances is within about half a percent of the median of all.
_SAMPLE = 16384
# Whole numbers further apart than this are measurements, such as millimetres, and not voxels.
_SPARSEST_GRID = 8


@dataclass(frozen=True)
class Spacing:
    """A cloud's median distance to the nearest other position, and whether it has voxels of 1."""

    median: float
    unit_grid: bool

    @property
    def unit(self) -> float:
        """The length that stands for one voxel.

        A spacing near 1 counts as 1: such a cloud is in voxel units, though smoothed or jittered.
        """
        return 1.0 if self.unit_grid or 0.5 < self.median < 2 else self.median


async def spacing(cloud: CloudRef) -> Spacing:
    """Measured on a fixed sample of the positions, or on all of a small cloud."""
    if cloud.positions == 1:
        return Spacing(1.0, cloud.on_grid)
    sample = await sample_cloud(cloud, _SAMPLE)
    pooled = await pool(_steps, sample, cloud, reducers={"steps": Smallest(_SAMPLE)})
    median = float(np.median(np.sqrt(pooled["steps"][:, 0])))
    if not median:  # the squares of the distances have underflowed
        raise InputError(f"{cloud.name}: its points are too close to measure; scale it up.")
    dense_grid = cloud.on_grid and median <= _SPARSEST_GRID
    steps = pooled["steps"][:, 1:].clip(-(2**53), 2**53).astype(np.int64)
    return Spacing(median, dense_grid and bool(np.gcd.reduce(steps, axis=None) == 1))


def _steps(anchors: Points, cloud: Halo) -> Columns:
    found = cloud.nearest(anchors, 2)
    return {
        "steps": np.column_stack([found.reach, found.points.xyz[found.index[:, 1]] - anchors.xyz])
    }
