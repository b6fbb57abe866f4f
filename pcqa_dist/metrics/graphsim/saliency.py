"""Saliency: how far four rounds of averaging over its neighbours move a point."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.metrics.graphsim.probes import NEIGHBOURS, squared_probe_reach
from pcqa_dist.metrics.shared.neighbourhoods import nearest_members
from pcqa_dist.metrics.stages import CloudRef, add_fields
from pcqa_dist.simd import LANES, fma, full, lane, load, maximum, reinterpret, store
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

_ROUNDS = 4
_LEAST_WEIGHT = 1e-6
# Adding this to a float leaves its nearest whole number, plus a float's bias, in the lowest bits.
_TO_EXPONENT = 2.0**52 + 1023


async def with_saliency(cloud: CloudRef) -> CloudRef:
    """The cloud with two fields, which coincident points share.

    They are `saliency`, and `isolation`: the distance² to the second nearest other position.
    """
    squared_reach = await squared_probe_reach(cloud)
    decay = 4 / squared_reach if squared_reach else 0.0
    for _ in range(_ROUNDS - 1):
        cloud = await add_fields(_shifts, cloud, cloud, decay)
    return await add_fields(_saliency, cloud, cloud, decay)


def _shifts(anchors: Points, cloud: Halo, decay: float) -> Columns:
    """Each point's move after one more round. Unlike its new place, that is blind to an offset."""
    found = cloud.nearest(anchors, NEIGHBOURS)
    positions, _ = nearest_members(found, min(NEIGHBOURS, int(found.points.first[-1])))
    earlier = found.points.derived(_earlier_shifts)
    shifts = np.zeros((len(anchors), 4))  # a vector each
    _average(found.points.padded, earlier, positions, decay, shifts)
    return {"shift": shifts}


def _earlier_shifts(points: Points) -> NDArray[np.float64]:
    return np.require(points.fields.get("shift", np.empty((0, 4))), requirements=["C", "W"])


def _saliency(anchors: Points, cloud: Halo, decay: float) -> Columns:
    x, y, z, _ = _shifts(anchors, cloud, decay)["shift"].T
    return {"saliency": x * x + y * y + z * z, "isolation": cloud.nearest(anchors, 3).reach}


@inline
def _exp(x: Any) -> Any:
    """e to the power of a vector that is not positive, within 1e-14."""
    x = maximum(x, -700.0)
    biased = fma(x, 1 / np.log(2.0), _TO_EXPONENT)
    rest = fma(biased - _TO_EXPONENT, -np.log(2.0), x)
    series = fma(rest, 1 / 39916800, 1 / 3628800)
    for factorial in (362880.0, 40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0):
        series = fma(series, rest, 1 / factorial)
    return series * reinterpret(reinterpret(biased, np.int64) << 52, np.float64)


@kernel
def _average(
    padded: NDArray[np.float64],
    earlier: NDArray[np.float64],
    positions: NDArray[np.int32],
    decay: float,
    shifts: NDArray[np.float64],
) -> None:
    """Each row of `positions` starts with the anchor's own. `earlier` is empty in round one."""
    others = positions.shape[1] - 1
    weights, steps = np.zeros(others + LANES), np.zeros((others, 4))
    for anchor in range(len(positions)):
        centre = load(padded, (positions[anchor, 0], 0), 4)
        for rank in range(others):
            row = positions[anchor, rank + 1]
            step = load(padded, (row, 0), 4) - centre
            square = step * step
            weights[rank] = lane(square, 0) + lane(square, 1) + lane(square, 2)
            store(steps, (rank, 0), step + load(earlier, (row, 0), 4) if len(earlier) else step)
        for rank in range(0, others, LANES):
            store(weights, rank, _exp(load(weights, rank, 8) * -decay))
        total, moved = 0.0, full(0.0, 4)
        for rank in range(others):
            total, moved = (
                total + weights[rank],
                fma(load(steps, (rank, 0), 4), weights[rank], moved),
            )
        if total > _LEAST_WEIGHT:  # or else the point is joined only to itself, and stays
            for axis in range(3):
                shifts[anchor, axis] = lane(moved, axis) / total
