"""For metrics that compare each point with its partner: the nearest point of the other cloud."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.reducers import Reducer
from pcqa_dist.metrics.stages import CloudRef, pool, together
from pcqa_dist.spatial.points import Columns

EPSILON = 2.0**-52
# A quantity this small, relative to those that it was computed from, is round-off.
ROUND_OFF = 1e-12


async def both_ways(
    function: Callable[..., Columns],
    reference: CloudRef,
    distorted: CloudRef,
    *args: Any,
    reducers: Mapping[str, Reducer],
    maps: Mapping[str, Sequence[str]],
) -> list[dict[str, Any]]:
    """Pool `function(anchors, own, other, *args)` over the reference, then over the distorted."""
    sides = {"reference": (reference, distorted), "distorted": (distorted, reference)}
    return await together(
        *(
            pool(function, own, own, other, *args, reducers=reducers, maps=maps, side=side)
            for side, (own, other) in sides.items()
        )
    )


def flushed(values: NDArray[np.float64], scale: Any) -> NDArray[np.float64]:
    """`values`, with zero for those that are round-off beside `scale`."""
    return np.where(np.abs(values) <= ROUND_OFF * scale, 0.0, values)


def relative_difference(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """|a − b| as a share of the larger magnitude."""
    return np.abs(a - b) / (np.maximum(np.abs(a), np.abs(b)) + EPSILON)


def angular_similarity(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float64]:
    """1 for parallel lines and 0 for perpendicular ones; NaN if either vector is zero.

    The vectors lie along the last axis, and may have any length.
    """
    (ax, ay, az), (bx, by, bz) = (np.moveaxis(v, -1, 0).astype(np.float64, "C") for v in (a, b))
    # The arc cosine would lose half of the digits of a small angle.
    sine = np.sqrt((ay * bz - az * by) ** 2 + (az * bx - ax * bz) ** 2 + (ax * by - ay * bx) ** 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 - np.arctan(sine / np.abs(ax * bx + ay * by + az * bz)) / (np.pi / 2)
