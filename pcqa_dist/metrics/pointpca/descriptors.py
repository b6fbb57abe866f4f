"""PointPCA's 23 descriptors of a point, from the PCA of the positions and colours around it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel, subroutine
from pcqa_dist.metrics.pointpca.values import DESCRIPTORS
from pcqa_dist.metrics.shared.axes import Triple, dot, load_triple, scaled
from pcqa_dist.metrics.shared.colour import mean_rgb
from pcqa_dist.metrics.shared.elementary import cbrt, log
from pcqa_dist.metrics.shared.neighbourhoods import Lists, frames
from pcqa_dist.metrics.shared.round_off import EPSILON, ROUND_OFF
from pcqa_dist.simd import LANES, sqrt, store, where
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

SMALLEST_SUPPORT = 3
_WIDTH = -(-len(DESCRIPTORS) // LANES) * LANES
# The triples that descriptors are made from. The offset is the anchor less the centroid.
_VARIANCES, _NORMAL, _OFFSET, _COLOUR_VARIANCES, _COLOUR = range(5)


def descriptors(anchors: Points, cloud: Halo, radius: float, unit: float) -> Columns:
    """A row per anchor, in the order of `DESCRIPTORS`, with zeros up to a whole vector."""
    triples, lonely = np.zeros((5, 3, len(anchors) + LANES)), np.empty(len(anchors), bool)
    triples[_COLOUR, :, : len(anchors)] = mean_rgb(anchors).T
    for balls in cloud.within(anchors, radius**2):
        lists = Lists.of_balls(balls)
        triples[:_COLOUR, :, balls.rows] = _analyse(anchors.xyz[balls.rows], balls.points, lists)
        lonely[balls.rows] = np.diff(balls.offsets) < SMALLEST_SUPPORT
    if lonely.any():
        few = anchors.select(lonely)
        found = cloud.nearest(few, SMALLEST_SUPPORT)
        lists = Lists.of_rows(found.index)
        triples[:_COLOUR, :, np.flatnonzero(lonely)] = _analyse(few.xyz, found.points, lists)
    table = np.empty((len(anchors), _WIDTH))
    _describe(triples, 1 / unit, table)
    return {"descriptors": table}


def _analyse(anchors: NDArray[np.float64], points: Points, lists: Lists) -> tuple[Any, ...]:
    """The triples before `_COLOUR`."""
    shape, colour = frames(points.padded, lists), frames(points.derived(_colours), lists)
    from_first = anchors - points.xyz.take(lists.index[lists.starts], axis=0)
    return shape.variances, shape.axes[2], from_first.T - shape.centroid, colour.variances


def _colours(points: Points) -> NDArray[np.float64]:
    """Padded like positions, so that `frames` can take them."""
    return np.concatenate([mean_rgb(points), np.zeros((1, 3))])


@inline
def _flushed(value: Any, scale: Any) -> Any:
    """Predictors are ratios, so what is zero on a flat or symmetric patch must be exactly zero."""
    return where(value <= ROUND_OFF * scale, 0.0, value)


@subroutine
def _spectrum(variances: Triple) -> tuple[Any, Any, Any, Any, Any]:
    """The three eigenvalues, their sum and their entropy."""
    a, b, c = variances
    total = a + b + c
    b, c = _flushed(b, total), _flushed(c, total)
    return a, b, c, total, -dot((a, b, c), (log(a + EPSILON), log(b + EPSILON), log(c + EPSILON)))


@kernel
def _describe(triples: NDArray[np.float64], per_unit: float, table: NDArray[np.float64]) -> None:
    tile = np.zeros((_WIDTH, LANES))
    for start in range(0, len(table), LANES):
        variances = scaled(load_triple(triples, _VARIANCES, start), per_unit * per_unit)
        a, b, c, total, entropy = _spectrum(variances)
        x, y, z = normal = load_triple(triples, _NORMAL, start)
        height = abs(dot(load_triple(triples, _OFFSET, start), normal)) * per_unit
        shape = (
            a, b, c, total,
            _flushed(a - b, total) / a, _flushed(b - c, total) / a, c / a,
            _flushed(a - c, total) / a, cbrt(a * b * c), entropy, c / total,
            where(c > 0, _flushed(height, sqrt(total)), 0.0),
            _flushed(1 - x, 1.0), _flushed(1 - y, 1.0), _flushed(1 - z, 1.0),
        )  # fmt: skip
        colour = load_triple(triples, _COLOUR, start)
        values = shape + colour + _spectrum(load_triple(triples, _COLOUR_VARIANCES, start))
        for column in range(len(values)):
            store(tile, (column, 0), values[column])
        for row in range(min(LANES, len(table) - start)):
            for column in range(_WIDTH):
                table[np.uint64(start + row), column] = tile[column, row]
