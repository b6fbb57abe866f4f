"""Features 1 to 7: statistics of the coordinates."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.pcm_rr.statistics import Bins, deviation, histogram_terms
from pcqa_dist.metrics.pcm_rr.tallies import mode, tallied, tally
from pcqa_dist.metrics.reducers import Sum
from pcqa_dist.metrics.shared.order_statistics import Series, medians
from pcqa_dist.metrics.stages import CloudRef, pool, together
from pcqa_dist.spatial.points import Columns, Points


@dataclass(frozen=True)
class _Ruler:
    """Measures one coordinate in voxels, from the cloud's lowest."""

    axis: int
    low: float
    unit: float


async def geometry_features(
    cloud: CloudRef, corner: tuple[float, ...], unit: float
) -> NDArray[np.float64]:
    """Each statistic's maximum over the axes, on the grid that starts at `corner`."""
    # The floor of 1 keeps a cloud in the plane z = 0, say, from dividing by zero.
    ends = [
        max(float(math.floor((high - start) / unit + 0.5)), 1.0)
        for high, start in zip(cloud.high, corner, strict=True)
    ]
    rulers = [_Ruler(axis, low, unit) for axis, low in enumerate(cloud.low)]
    statistics = await together(*(_statistics(cloud, ruler, max(ends) + 1) for ruler in rulers))
    return (np.array(statistics).T / ends).max(axis=1)


async def _statistics(cloud: CloudRef, ruler: _Ruler, bin_count: float) -> list[float]:
    """Mean, deviation, median, mode, entropy, energy and occupancy along one axis."""
    # A voxel cloud has few distinct coordinates, so all that follows the tally is nearly free.
    levels, count = await tally(_coordinate, cloud, ruler), cloud.points
    bins = Bins.spanning(0.0, levels.high[0], bin_count)
    bounds = {"level": (0.0, levels.high[0])}
    sums, (median,), commonest, occupied = await together(
        pool(_powers, levels, reducers={"powers": Sum()}),
        medians(_levels, levels, bounds=bounds, count=count),
        mode(levels),
        tally(_binned, levels, bins),  # only the bins in use: a stray point can make billions
    )
    terms = await pool(_terms, occupied, count, reducers={"terms": Sum()})
    total, squares = sums["powers"]
    return [total / count, deviation(total, squares, count), median, commonest, *terms["terms"]]


def _coordinate(anchors: Points, ruler: _Ruler) -> Series:
    return (anchors.xyz[:, ruler.axis] - ruler.low) / ruler.unit, anchors.counts


def _levels(levels: Points) -> dict[str, Series]:
    return {"level": tallied(levels)}


def _powers(levels: Points) -> Columns:
    values, weights = tallied(levels)
    return {"powers": np.array([values, values**2]) * weights}


def _binned(levels: Points, bins: Bins) -> Series:
    values, weights = tallied(levels)
    return bins.of(values), weights


def _terms(bins: Points, count: int) -> Columns:
    return {"terms": histogram_terms(tallied(bins)[1] / count)}
