"""The distinct values of a series with their weights, held as a cloud so that any number fit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pcqa_dist.metrics.reducers import Smallest
from pcqa_dist.metrics.shared.grouping import distinct, member_sums
from pcqa_dist.metrics.shared.order_statistics import Series
from pcqa_dist.metrics.stages import CloudRef, pool, rebuild
from pcqa_dist.spatial.points import Columns, Points


async def tally(function: Callable[..., Series], cloud: CloudRef, *args: Any) -> CloudRef:
    """The distinct values of one series, as a cloud that `tallied` reads."""
    return await rebuild(_distinct, cloud, function, *args)


def tallied(anchors: Points) -> Series:
    """Some values of a `tally`, each with its whole weight."""
    return anchors.xyz[:, 0], member_sums(anchors, "weight")


async def mode(tallies: CloudRef) -> float:
    """The heaviest value of a `tally`; the smallest, if there are several."""
    pooled = await pool(_heaviest, tallies, reducers={"heaviest": Smallest(1)})
    return float(pooled["heaviest"][0, 1])


def _distinct(anchors: Points, function: Callable[..., Series], *args: Any) -> Columns:
    values, weights = function(anchors, *args)
    values = values + 0.0  # one zero, whatever its sign
    firsts, groups = distinct(values.view(np.int64))
    xyz = np.zeros((len(firsts), 3))
    xyz[:, 0] = values.take(firsts)
    return {"xyz": xyz, "weight": np.bincount(groups, weights).astype(int)}


def _heaviest(anchors: Points) -> Columns:
    values, weights = tallied(anchors)
    most = weights.max()
    return {"heaviest": np.array([[-most, values[weights == most].min()]])}
