"""PointPCA's 23 descriptors of a point, from the PCA of the positions and colours around it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.pointpca.values import DESCRIPTORS
from pcqa_dist.metrics.shared.colour import mean_rgb
from pcqa_dist.metrics.shared.neighbourhoods import Lists, frames
from pcqa_dist.metrics.shared.pairing import EPSILON, flushed
from pcqa_dist.simd import LANES
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

SMALLEST_SUPPORT = 3
WIDTH = -(-len(DESCRIPTORS) // LANES) * LANES


def descriptors(anchors: Points, cloud: Halo, radius: float, unit: float) -> Columns:
    """A row per anchor, in the order of `DESCRIPTORS`, with zeros up to `WIDTH`."""
    spreads, lonely = np.empty((4, 3, len(anchors))), np.empty(len(anchors), bool)
    for balls in cloud.within(anchors, radius**2):
        lists = Lists(balls.index, balls.offsets[:-1], balls.offsets[1:])
        spreads[:, :, balls.rows] = _analyse(anchors.xyz[balls.rows], balls.points, lists)
        lonely[balls.rows] = np.diff(balls.offsets) < SMALLEST_SUPPORT
    if lonely.any():
        few = anchors.select(lonely)
        found = cloud.nearest(few, SMALLEST_SUPPORT)
        spreads[:, :, lonely] = _analyse(few.xyz, found.points, Lists.of_rows(found.index))
    variances, normal, offset, colour_variances = spreads
    rows = (
        *_of_shape(variances / unit**2, normal, offset / unit),
        *mean_rgb(anchors).T,
        *_of_colour(colour_variances),
    )
    table = np.zeros((len(anchors), WIDTH))
    table[:, : len(rows)] = np.array(rows).T
    return {"descriptors": table}


def _analyse(anchors: NDArray[np.float64], points: Points, lists: Lists) -> tuple[Any, ...]:
    """The eigenvalues, the normal, the anchor less the centroid, and the colours' eigenvalues."""
    shape, colour = frames(points.padded, lists), frames(points.derived(_colours), lists)
    from_first = anchors - points.xyz.take(lists.index[lists.starts], axis=0)
    return shape.variances, shape.axes[2], from_first.T - shape.centroid, colour.variances


def _colours(points: Points) -> NDArray[np.float64]:
    return np.concatenate([mean_rgb(points), np.zeros((1, 3))])


def _total(triple: Any) -> Any:
    return triple[0] + triple[1] + triple[2]


def _entropy(variances: NDArray[np.float64]) -> Any:
    return -_total(variances * np.log(variances + EPSILON))


def _of_shape(variances: Any, normal: Any, offset: Any) -> tuple[Any, ...]:
    # Predictors are ratios, so whatever is zero on a flat or symmetric patch must be exactly zero.
    total = _total(variances)
    variances = flushed(variances, total)
    first, second, third = variances
    roughness = np.where(third > 0, flushed(np.abs(_total(offset * normal)), np.sqrt(total)), 0.0)
    return (
        *variances,
        total,
        flushed(first - second, total) / first,
        flushed(second - third, total) / first,
        third / first,
        flushed(first - third, total) / first,
        np.cbrt(first * second * third),
        _entropy(variances),
        third / total,
        roughness,
        *flushed(1 - normal, 1.0),
    )


def _of_colour(variances: Any) -> tuple[Any, ...]:
    total = _total(variances)
    variances = flushed(variances, total)
    return *variances, total, _entropy(variances)
