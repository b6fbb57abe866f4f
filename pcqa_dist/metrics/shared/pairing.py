"""For metrics that compare each point with its partner: the nearest point of the other cloud."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pcqa_dist.metrics.reducers import Reducer
from pcqa_dist.metrics.stages import CloudRef, pool, together
from pcqa_dist.spatial.points import Columns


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
