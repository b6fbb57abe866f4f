"""Ranking the candidates of one group by distance, for all its anchors at once.

A key holds a candidate's sketched distance², as an integer, above its place in the pool. Keys have
a row per candidate and a lane per anchor.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.simd import bit_mask, convert, fma, full, lane, load, minimum, shuffler, sqrt, store
from pcqa_dist.spatial.cover import dot
from pcqa_dist.spatial.network import sort_columns, sort_keys
from pcqa_dist.spatial.ordering import bits_for, set_key, settle
from pcqa_dist.spatial.pool import ROUNDING, Frame, Pool, distance_bits
from pcqa_dist.spatial.tree import load_points

_xyz_last = shuffler([3, 0, 1, 2])


@inline
def squared_distance(
    anchors: NDArray[np.float64], anchor: int, padded: NDArray[np.float64], position: int
) -> float:
    """The distance² that defines the order: dx² + dy² + dz² in float64, from left to right."""
    step = load(padded, (position, 0), 4) - load(anchors, (anchor, 0), 4)
    return dot(step, step)


@inline
def _sketched(coordinates: Any, axis: int, frame: Frame) -> Any:
    moved = coordinates - lane(frame.origin, axis) + lane(frame.shift, axis)
    return convert(moved * frame.scale, np.float32)


@subroutine
def rank(
    anchors: NDArray[np.float64],
    start: int,
    stop: int,
    padded: NDArray[np.float64],
    pool: Pool,
    frame: Frame,
    rows: int,
    k: int,
    keys: NDArray[np.int32],
) -> int:
    """Order the first k of `rows` chosen candidates by (distance², x, y, z) for each anchor.

    Returns the mask that takes the place out of a key.
    """
    place_bits = bits_for(frame.candidates)
    place_mask, ceiling = (1 << place_bits) - 1, (1 << distance_bits(frame.candidates)) - 2
    x, y, z = load_points(anchors, start)
    x, y, z = _sketched(x, 0, frame), _sketched(y, 1, frame), _sketched(z, 2, frame)
    sketch = pool.sketch
    for row in range(rows):
        place = np.uint32(pool.chosen[row])
        dx, dy, dz = x - sketch[0, place], y - sketch[1, place], z - sketch[2, place]
        squared = fma(dx, dx, fma(dy, dy, fma(dz, dz, sketch[3, place])))
        store(keys, (row, 0), convert(minimum(squared, ceiling), np.int32) << place_bits | place)
    wanted = min(k + 1, rows)
    used = sort_columns(keys, rows, wanted)

    last = load(keys, (k - 1, 0), 8) >> place_bits
    doubtful, tolerance = bit_mask(last == ceiling), full(np.int32(0), 8)
    if not frame.exact:
        tolerance = _tolerance(convert(last, np.float64) + 1, frame)
        previous, closest = load(keys, (0, 0), 8) >> place_bits, tolerance + 1
        for row in range(1, wanted):
            current = load(keys, (row, 0), 8) >> place_bits
            previous, closest = current, minimum(closest, current - previous)
        doubtful |= bit_mask(closest <= tolerance)
    for column in range(stop - start):
        if doubtful >> column & 1:
            rivals = min(lane(last + tolerance, column), ceiling) << place_bits | place_mask
            count = _list_rivals(keys, column, k, used if k < rows else k, rivals, pool)
            _measure(anchors, start + column, padded, pool, count, place_mask)
            _order_records(pool, count, k, (lane(tolerance, column) + 1) << place_bits)
            for row in range(k):
                keys[row, column] = pool.found[pool.sorter.order[row]]
    return place_mask


@inline
def _tolerance(squared: Any, frame: Frame) -> Any:
    """How far apart two sketched distances² up to `squared` can be, and yet in the wrong order.

    Both ends of a step are rounded to float32, and before that an anchor in float64, on its way
    through the shift. This is twice the error that follows, with room to spare.
    """
    shift = np.sqrt(dot(frame.shift, frame.shift)) * frame.scale
    slip = 4 * ROUNDING * frame.size + 1e-15 * shift
    # The true order is that of rounded float64 distances², which a long shift makes coarse.
    coarse = 4e-15 * (shift + frame.size) ** 2
    error = 5 * slip * (sqrt(squared) + 4 * slip) + 16 * ROUNDING * squared + coarse
    return convert(minimum(error + 1, 2.0**29), np.int32)


@inline
def _list_rivals(
    keys: NDArray[np.int32], column: int, k: int, used: int, rivals: int, pool: Pool
) -> int:
    """Put in `pool.found` the first k keys, and those unsorted ones that may belong among them."""
    count = k
    for row in range(k):
        pool.found[row] = keys[row, column]
    if k < used and keys[k, column] <= rivals:
        for row in range(k, used):
            if keys[row, column] <= rivals:
                pool.found[count] = keys[row, column]
                count += 1
    return count


@subroutine
def _measure(
    anchors: NDArray[np.float64],
    anchor: int,
    padded: NDArray[np.float64],
    pool: Pool,
    count: int,
    place_mask: int,
) -> None:
    """Make a record (distance², x, y, z) of each listed key."""
    for row in range(count):
        position = pool.positions[np.uint32(pool.found[row] & place_mask)]
        store(pool.records, (row, 0), _xyz_last(load(padded, (position, 0), 4)))
        pool.records[row, 0] = squared_distance(anchors, anchor, padded, position)


@subroutine
def _order_records(pool: Pool, count: int, k: int, gap: int) -> None:
    """Order the records, first roughly, by magnifying each run of keys less than `gap` apart.

    On a grid in other units than its step, most distances tie but for their last bits, and `settle`
    alone would be slow.
    """
    runs, run, widest = pool.sorter.spare, 0, 1e-290
    runs[0] = 0
    for row in range(1, count):
        run = row if (row < k) & (pool.found[row] - pool.found[row - 1] >= gap) else run
        runs[row] = run
        width = abs(pool.records[row, 0] - pool.records[np.uint64(run), 0])
        widest = width if width > widest else widest
    row_bits = bits_for(count)
    fine_bits = max(31 - row_bits - bits_for(k), 0)
    middle = 0.5 * ((1 << fine_bits) - 1)
    scale = middle / widest
    for row in range(count):
        fine = np.int64((pool.records[row, 0] - pool.records[runs[row], 0]) * scale + middle)
        set_key(
            pool.sorter,
            row,
            (np.int64(runs[row] if fine_bits else 0) << fine_bits | fine) << row_bits | row,
        )
    sort_keys(pool.sorter.keys, count, (1 << row_bits) - 1, pool.sorter.order)
    settle(pool.sorter.order, pool.sorter.spare, count, pool.records, 4)
