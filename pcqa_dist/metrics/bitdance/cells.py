"""Replacing the points of each cube of a grid by their mean position and colour.

A cube may be spread over several chunks. Its sums are therefore whole numbers, with positions in
fixed point, so that the order of adding cannot move a mean and with it a tie between neighbours.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.bitdance.ciede2000 import cielab
from pcqa_dist.metrics.stages import CloudRef, rebuild
from pcqa_dist.spatial.points import Columns, Points

_FRACTION_BITS = 32
# Positions come in spatial order, so a cube that has been met is usually among the last few.
_RECENT_CUBES = 16


@dataclass(frozen=True)
class _Grid:
    """Cube (0, 0, 0) has its centre at `low`."""

    low: tuple[float, ...]
    side: float

    @property
    def quantum(self) -> float:
        return math.ldexp(1.0, math.frexp(self.side)[1] - _FRACTION_BITS)

    def cubes(self, xyz: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.floor((xyz - self.low) / self.side + 0.5)

    def origins(self, cubes: NDArray[np.float64]) -> NDArray[np.float64]:
        """The centres, rounded to whole quanta, which leaves the offsets of voxels exact."""
        return np.rint((cubes * self.side + self.low) / self.quantum) * self.quantum


async def cell_means(cloud: CloudRef, side: float) -> CloudRef:
    """A cloud with one point per occupied cube, whose colour is the column `lab`."""
    grid = _Grid(cloud.low, side)
    return await rebuild(_means, await rebuild(_partial_sums, cloud, grid), grid)


def _partial_sums(anchors: Points, grid: _Grid) -> Columns:
    cubes = grid.cubes(anchors.xyz)
    offsets = np.rint((anchors.xyz - grid.origins(cubes)) / grid.quantum)
    sums = np.zeros((len(cubes), 7), np.int64)
    count = _sum_by_cube(cubes, offsets, anchors.first, anchors.members["rgb"].copy(), sums)
    return {"xyz": cubes[:count].copy(), "sums": sums[:count].copy()}


def _means(cubes: Points, grid: _Grid) -> Columns:
    sums = np.add.reduceat(cubes.members["sums"], cubes.first[:-1])
    means = sums[:, :6] / sums[:, 6:]
    xyz = grid.origins(cubes.xyz) + means[:, :3] * grid.quantum
    return {"xyz": xyz, "lab": cielab(means[:, 3:])}


@kernel
def _sum_by_cube(
    cubes: NDArray[np.float64],
    offsets: NDArray[np.float64],
    first: NDArray[np.int64],
    rgb: NDArray[np.uint8],
    sums: NDArray[np.int64],
) -> int:
    """Fill rows of (offset, colour, count), move their cubes to the front, and say how many."""
    count = 0
    for position in range(len(cubes)):
        x, y, z = cubes[position, 0], cubes[position, 1], cubes[position, 2]
        for row in range(count - 1, max(count - _RECENT_CUBES, 0) - 1, -1):
            if cubes[row, 0] == x and cubes[row, 1] == y and cubes[row, 2] == z:
                break
        else:
            row, count = count, count + 1
            cubes[row, 0], cubes[row, 1], cubes[row, 2] = x, y, z
        for member in range(first[position], first[position + 1]):
            for axis in range(3):
                sums[row, axis] += np.int64(offsets[position, axis])
                sums[row, 3 + axis] += rgb[member, axis]
            sums[row, 6] += 1
    return count
