"""Covers: regions that are known to hold the neighbours of several anchors at once.

For anchors near the searched cloud, the natural cover is their box, grown by a radius. That fails
across a gap of width D: anchors a step δ apart have radii that differ by δ, and the larger ball
cuts a cap of area 2πDδ from the surface, nearly all of it useless. So a cover first moves the
anchors' box onto the cloud, by a `shift` v to a `pivot` m. With P = p − m for a point p, and
w = q − m + v for an anchor q,

    |p − q|² + 2 v·w − |v|²  =  |P − w|² + 2 v·P  ≥  gap²(P, box of all w) + 2 v·P  =:  level(p).

Every point within √d of q thus has a level of at most d + 2 v·w − |v|², which for d = the k-th
distance² hardly varies between anchors, whatever D is. With v = 0 this is the grown box again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline
from pcqa_dist.simd import fma, full, lane, load, maximum, minimum, where
from pcqa_dist.spatial.ordering import bounds

# Some fifty roundings, relative to the squared lengths involved.
_ROUNDING = 1e-14


class Cover(NamedTuple):
    """Three vectors that each start with x, y, z."""

    pivot: Any
    shift: Any
    half_extent: Any


@inline
def dot(a: Any, b: Any) -> float:
    product = a * b
    return lane(product, 0) + lane(product, 1) + lane(product, 2)


@inline
def box_cover(anchors: NDArray[np.float64], start: int, stop: int) -> Cover:
    """The unshifted cover of a range of anchors."""
    low, high = bounds(anchors, start, stop)
    centre = (low + high) * 0.5
    return Cover(centre, full(0.0, 4), maximum(high - centre, centre - low))


@inline
def shifted(cover: Cover, pivot: Any) -> Cover:
    """An unshifted cover, moved so that its centre lies on `pivot`."""
    return Cover(pivot, pivot - cover.pivot, cover.half_extent)


@inline
def level_needed(
    cover: Cover, anchors: NDArray[np.float64], reach: NDArray[np.float64], start: int, stop: int
) -> float:
    """The level that holds every point within √reach[i] of each anchor i in a range."""
    shift_squared = dot(cover.shift, cover.shift)
    lengths, needed = shift_squared + dot(cover.half_extent, cover.half_extent), -np.inf
    for anchor in range(start, stop):
        moved = load(anchors, (anchor, 0), 4) - cover.pivot + cover.shift
        squared = reach[np.uint64(anchor)]
        own = squared + 2 * dot(cover.shift, moved) - shift_squared
        own += _ROUNDING * (squared + lengths)
        needed = own if own > needed else needed
    return needed


@inline
def _add_axis(cover: Cover, axis: int, offset: Any, total: Any) -> Any:
    half = lane(cover.half_extent, axis)
    gap = offset - minimum(maximum(offset, -half), half)
    return fma(gap, gap, fma(offset, 2 * lane(cover.shift, axis), total))


@inline
def point_levels(cover: Cover, x: Any, y: Any, z: Any) -> Any:
    """The levels of a vector of points."""
    total = _add_axis(cover, 0, x - lane(cover.pivot, 0), 0.0)
    total = _add_axis(cover, 1, y - lane(cover.pivot, 1), total)
    return _add_axis(cover, 2, z - lane(cover.pivot, 2), total)


@inline
def box_levels(cover: Cover, boxes: NDArray[np.float64], node: int) -> Any:
    """The lowest level within each child box of a tree node; NaN or infinite for an empty one."""
    # The level is convex along each axis, and lowest at this offset from the pivot.
    lowest = where(cover.shift > 0.0, -cover.half_extent, cover.half_extent) - cover.shift
    total = full(0.0, 8)
    for axis in range(3):
        low = load(boxes, (node, axis, 0), 8) - lane(cover.pivot, axis)
        high = load(boxes, (node, 3 + axis, 0), 8) - lane(cover.pivot, axis)
        total = _add_axis(cover, axis, minimum(maximum(low, lane(lowest, axis)), high), total)
    return total
