"""Saliency: how far four rounds of averaging over its neighbours move a point."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.graphsim.probes import NEIGHBOURS, squared_probe_reach
from pcqa_dist.metrics.shared.gaussian import to_weights
from pcqa_dist.metrics.shared.neighbourhoods import nearest_members
from pcqa_dist.metrics.stages import CloudRef, add_fields
from pcqa_dist.simd import LANES, fma, full, lane, load, store
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

_ROUNDS = 4
_LEAST_WEIGHT = 1e-6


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
        to_weights(weights, others, decay)
        total, moved = 0.0, full(0.0, 4)
        for rank in range(others):
            total += weights[rank]
            moved = fma(load(steps, (rank, 0), 4), weights[rank], moved)
        if total > _LEAST_WEIGHT:  # or else the point is joined only to itself, and stays
            for axis in range(3):
                shifts[anchor, axis] = lane(moved, axis) / total
