"""The pool: the candidate neighbours of a leaf of anchors, in (x, y, z) order.

Collecting and ordering them once serves every group of the leaf, and the order settles ties in
distance for free, since a candidate's place in the pool is its rank among ties.

For choosing and ranking, the pool also keeps a *sketch* of its candidates: float32 coordinates in
a frame of its own, which fit twice as many to a vector. The sketch's error is bounded, and whatever
it cannot decide is decided in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.simd import (
    LANES,
    WIDE,
    WORD,
    bit_mask,
    convert,
    floor,
    fma,
    lane,
    load,
    maximum,
    minimum,
    store,
)
from pcqa_dist.spatial.cover import Cover, dot
from pcqa_dist.spatial.network import make_table
from pcqa_dist.spatial.ordering import (
    Sorter,
    bits_for,
    load_records,
    make_sorter,
    order_by_position,
)
from pcqa_dist.spatial.tree import STACK_DEPTH, append_bits

ROUNDING = 2.0**-24  # of float32


class Pool(NamedTuple):
    """Buffers for up to `len(found)` candidates."""

    found: NDArray[np.int32]  # positions, as collected
    positions: NDArray[np.int32]  # in order
    records: NDArray[np.float64]  # of those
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
        positions=np.empty(capacity, np.int32),
        records=np.empty((capacity + LANES, 4)),
        sketch=make_table(4 * (capacity // WIDE + 2), np.float32).reshape(4, -1),
        chosen=np.empty(capacity + LANES, np.int32),
        sorter=make_sorter(capacity),
        stack=np.empty(STACK_DEPTH, np.int32),
        gaps=np.empty(STACK_DEPTH),
    )


@subroutine
def order_pool(
    pool: Pool, padded: NDArray[np.float64], count: int, on_grid: bool
) -> tuple[Any, Any]:
    """Fill `positions` and `records` with the first `count` of `found`. Returns their bounds."""
    for row in range(count):
        store(pool.records, (row, 0), load(padded, (pool.found[row], 0), 4))
    box = order_by_position(pool.records, count, on_grid, pool.sorter)
    for place in range(count):
        position = pool.positions[place] = pool.found[pool.sorter.order[place]]
        store(pool.records, (place, 0), load(padded, (position, 0), 4))
    return box


@inline
def distance_bits(count: int) -> int:
    """The bits of a key that are left beside a place in the pool, and that a float32 can fill."""
    return min(31 - bits_for(count), 23)


@inline
def largest(vector: Any) -> float:
    size = abs(vector)
    return max(lane(size, 0), lane(size, 1), lane(size, 2))


@inline
def _tilt_range(pool: Pool, count: int, origin: Any, shift: Any) -> tuple[float, float]:
    if largest(shift) == 0:
        return 0.0, 0.0
    least, most = np.inf, -np.inf
    for place in range(count):
        tilt = 2 * dot(shift, load(pool.records, (place, 0), 4) - origin)
        least, most = tilt if tilt < least else least, tilt if tilt > most else most
    return least, most


@subroutine
def sketch_pool(
    pool: Pool, padded: NDArray[np.float64], count: int, cover: Cover, level: float, on_grid: bool
) -> Frame:
    """Order and sketch the `count` candidates that were found within `level`."""
    low, high = order_pool(pool, padded, count, on_grid)
    origin, shift = (floor(cover.pivot), floor(cover.shift)) if on_grid else cover[:2]
    anchors = abs(cover.pivot - origin + shift - cover.shift) + cover.half_extent
    size = largest(maximum(anchors, maximum(high - origin, origin - low)))
    least_tilt, most_tilt = _tilt_range(pool, count, origin, shift)
    # Keys beyond this range are cut off, which costs only time. A power of two loses no digits.
    span = max(2 * (max(level, most_tilt) - least_tilt), 1e-6 * size * size, 1e-250)
    scale = math.ldexp(1.0, (distance_bits(count) - math.frexp(span)[1]) // 2)
    for first in range(0, count, LANES):
        x, y, z = load_records(pool.records, first)
        x, y, z = x - lane(origin, 0), y - lane(origin, 1), z - lane(origin, 2)
        tilt = 2 * (x * lane(shift, 0) + y * lane(shift, 1) + z * lane(shift, 2)) - least_tilt
        for row, values in enumerate((x, y, z, tilt * scale)):
            store(pool.sketch, (row, first), convert(values * scale, np.float32))
    small = span < 2**21 and size < 2**23 and largest(shift) < 2**24
    return Frame(origin, shift, scale, size * scale, on_grid and small and scale >= 1, count)


@inline
def _add_axis(sketch: Any, axis: int, at: int, low: Any, high: Any, slope: Any, total: Any) -> Any:
    coordinate = load(sketch, (axis, at), WIDE)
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
        for offset in range(0, length, WIDE):
            total = _add_axis(pool.sketch, 0, first + offset, low, high, slope, 0.0)
            total = _add_axis(pool.sketch, 1, first + offset, low, high, slope, total)
            total = _add_axis(pool.sketch, 2, first + offset, low, high, slope, total)
            outside |= bit_mask(total > limit) << offset  # so that an overflow keeps a candidate
        if ~outside:
            chosen = append_bits(pool.chosen, chosen, first, ~outside, length)
    return chosen


@subroutine
def nearest_candidate(pool: Pool, frame: Frame, spot: Any) -> Any:
    """The candidate that is nearest to `spot`, or nearly so."""
    moved = (spot - frame.origin + frame.shift) * frame.scale
    best, nearest = np.inf, 0
    for first in range(0, frame.candidates, WIDE):
        squared = load(pool.sketch, (3, first), WIDE)
        for axis in range(3):
            step = load(pool.sketch, (axis, first), WIDE) - lane(moved, axis)
            squared = fma(step, step, squared)
        if bit_mask(squared < best):
            for offset in range(min(WIDE, frame.candidates - first)):
                if lane(squared, offset) < best:
                    best, nearest = lane(squared, offset), first + offset
    return load(pool.records, (nearest, 0), 4)
