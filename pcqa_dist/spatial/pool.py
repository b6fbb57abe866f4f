"""The pool: the candidate neighbours of a leaf of anchors, in (x, y, z) order.

Collecting and ordering them once serves every group of the leaf, and on a grid the order settles
ties in distance for free, since a candidate's place in the pool is then its rank among ties.

For choosing and ranking, the pool also keeps a *sketch* of its candidates: float32 coordinates in
a frame of its own, which fit twice as many to a vector. The sketch's error is bounded, and whatever
it cannot decide is decided in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.simd import LANES, WORD, bit_mask, floor, fma, lane, load, maximum, minimum, store
from pcqa_dist.spatial.cover import Cover, dot
from pcqa_dist.spatial.network import aligned_rows
from pcqa_dist.spatial.ordering import Sorter, bits_for, make_sorter, order_by_position
from pcqa_dist.spatial.tree import STACK_DEPTH, append_bits

ROUNDING = 2.0**-24  # of float32


class Pool(NamedTuple):
    """Buffers for up to `len(found)` candidates."""

    found: NDArray[np.int32]  # positions, as collected
    records: NDArray[np.float64]
    positions: NDArray[np.int32]  # in order
    sketch: NDArray[np.float32]  # (x y z tilt, place)
    chosen: NDArray[np.int32]  # the places of the candidates for one group
    sorter: Sorter
    stack: NDArray[np.int32]
    gaps: NDArray[np.float64]


class Frame(NamedTuple):
    """How a pool is sketched: a point p as (p − origin)·scale, an anchor moved by `shift` first.

    An anchor's squared distance to a candidate in the sketch, plus the candidate's tilt, differs
    from the scaled true one by a constant (see `cover`). The scale makes that sum fit a sort key.
    """

    origin: Any
    shift: Any
    scale: float
    size: float  # no sketched coordinate, of a candidate or an anchor, is larger
    exact: bool  # whether all is in whole numbers that float32 can hold
    candidates: int


def make_pool(capacity: int) -> Pool:
    return Pool(
        found=np.empty(capacity, np.int32),
        records=np.empty((capacity, 4)),
        positions=np.empty(capacity, np.int32),
        sketch=aligned_rows(4 * (capacity // LANES + 2), np.float32).reshape(4, -1),
        chosen=np.empty(capacity + LANES, np.int32),
        sorter=make_sorter(capacity),
        stack=np.empty(STACK_DEPTH, np.int32),
        gaps=np.empty(STACK_DEPTH),
    )


@subroutine
def order_pool(pool: Pool, padded: NDArray[np.float64], count: int, exactly: bool) -> None:
    """Put the first `count` of `pool.found` in order, as `pool.positions`."""
    for row in range(count):
        store(pool.records, (row, 0), load(padded, (pool.found[row], 0), 4))
    order_by_position(pool.records, count, exactly, pool.sorter)
    for place in range(count):
        pool.positions[place] = pool.found[pool.sorter.order[place]]


@inline
def distance_bits(count: int) -> int:
    """The bits of a key that are left beside a place in the pool, and that a float32 can fill."""
    return min(31 - bits_for(count), 23)


@inline
def largest(vector: Any) -> float:
    size = abs(vector)
    return max(lane(size, 0), lane(size, 1), lane(size, 2))


@subroutine
def sketch_pool(pool: Pool, count: int, cover: Cover, level: float, on_grid: bool) -> Frame:
    """Sketch the candidates that `order_pool` has just ordered, which lie within `level`."""
    origin, shift = (floor(cover.pivot), floor(cover.shift)) if on_grid else cover[:2]
    extent = abs(cover.pivot - origin + shift - cover.shift) + cover.half_extent
    least_tilt, most_tilt = np.inf, -np.inf
    for row in range(count):
        offset = load(pool.records, (row, 0), 4) - origin
        tilt = 2 * dot(shift, offset)
        extent = maximum(extent, abs(offset))
        least_tilt = tilt if tilt < least_tilt else least_tilt
        most_tilt = tilt if tilt > most_tilt else most_tilt
    size = largest(extent)
    # Keys beyond this range are cut off, which costs only time. A power of two loses no digits.
    span = max(2 * (max(level, most_tilt) - least_tilt), 1e-6 * size * size, 1e-250)
    scale = math.ldexp(1.0, (distance_bits(count) - math.frexp(span)[1]) // 2)
    for place in range(count):
        offset = load(pool.records, (pool.sorter.order[place], 0), 4) - origin
        pool.sketch[3, place] = (2 * dot(shift, offset) - least_tilt) * scale * scale
        offset *= scale
        for axis in range(3):
            pool.sketch[axis, place] = lane(offset, axis)
    small = span < 2**21 and size < 2**23 and largest(shift) < 2**24
    return Frame(origin, shift, scale, size * scale, on_grid and small and scale >= 1, count)


@inline
def _add_axis(sketch: Any, axis: int, at: int, low: Any, high: Any, slope: Any, total: Any) -> Any:
    coordinate = load(sketch, (axis, at), 8)
    gap = coordinate - minimum(maximum(coordinate, lane(low, axis)), lane(high, axis))
    return fma(gap, gap, fma(coordinate, lane(slope, axis), total))


@subroutine
def choose(pool: Pool, frame: Frame, cover: Cover, level: float) -> int:
    """List in `pool.chosen` all candidates up to a level of a cover, and return their number."""
    pivot, half = (cover.pivot - frame.origin) * frame.scale, cover.half_extent * frame.scale
    low, high, slope = pivot - half, pivot + half, cover.shift * (2 * frame.scale)
    size = frame.size + largest(abs(pivot) + half)
    error = 32 * ROUNDING * size * (size + largest(slope))
    limit, chosen = level * frame.scale * frame.scale + dot(slope, pivot) + error, 0
    for first in range(0, frame.candidates, WORD):
        length, outside = min(WORD, frame.candidates - first), 0
        for offset in range(0, length, LANES):
            total = _add_axis(pool.sketch, 0, first + offset, low, high, slope, 0.0)
            total = _add_axis(pool.sketch, 1, first + offset, low, high, slope, total)
            total = _add_axis(pool.sketch, 2, first + offset, low, high, slope, total)
            outside |= bit_mask(total > limit) << offset  # so that an overflow keeps a candidate
        if ~outside:
            chosen = append_bits(pool.chosen, chosen, first, ~outside, length)
    return chosen


@subroutine
def nearest_candidate(pool: Pool, frame: Frame, spot: Any) -> int:
    """The position in the pool that is nearest to `spot`, or nearly so."""
    moved = (spot - frame.origin + frame.shift) * frame.scale
    best, nearest = np.inf, 0
    for place in range(frame.candidates):
        squared = np.float64(pool.sketch[3, place])
        for axis in range(3):
            squared += (pool.sketch[axis, place] - lane(moved, axis)) ** 2
        if squared < best:
            best, nearest = squared, place
    return pool.positions[nearest]
