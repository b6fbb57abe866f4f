"""Ranking the candidates of one group by distance, for all its anchors at once.

A key holds a candidate's sketched distance², as an integer, above its place in the pool. Keys have
a row per candidate and a lane per anchor.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.simd import (
    WIDE,
    bit_mask,
    convert,
    fma,
    full,
    gather_rows,
    lane,
    load,
    minimum,
    sqrt,
    unzip,
    where,
)
from pcqa_dist.spatial.cover import dot
from pcqa_dist.spatial.network import load_row, make_table, sort_columns, store_row
from pcqa_dist.spatial.ordering import bits_for
from pcqa_dist.spatial.pool import ROUNDING, Frame, Pool, distance_bits


class Ranks(NamedTuple):
    """Tables with a lane for each anchor of a group."""

    keys: NDArray[np.int32]
    exact: NDArray[np.float64]  # the true distance² of the first keys, or −1 where it can't matter
    anchors: NDArray[np.float64]  # x, y and z


def make_ranks(capacity: int, k: int) -> Ranks:
    keys = make_table(capacity, np.int32)
    return Ranks(keys, make_table(k + 1, np.float64), make_table(3, np.float64))


@inline
def squared_distance(
    anchors: NDArray[np.float64], anchor: int, points: NDArray[np.float64], row: int
) -> float:
    """The distance² that defines the order: dx² + dy² + dz² in float64, from left to right."""
    step = load(points, (row, 0), 4) - load(anchors, (anchor, 0), 4)
    return dot(step, step)


@inline
def place_of(ranks: Ranks, column: int, row: int) -> np.uint32:
    """After `rank`, the place in the pool of an anchor's neighbour."""
    return np.uint32(ranks.keys[np.uint64(row * WIDE + column)])


@subroutine
def rank(
    anchors: NDArray[np.float64],
    start: int,
    stop: int,
    pool: Pool,
    frame: Frame,
    rows: int,
    k: int,
    ranks: Ranks,
) -> None:
    """Find each anchor's first k of `rows` chosen candidates, by (distance², x, y, z)."""
    place_bits, keys, sketch = bits_for(frame.candidates), ranks.keys, pool.sketch
    ceiling = (1 << distance_bits(frame.candidates)) - 2
    for column in range(WIDE):  # spare lanes repeat the last anchor
        for axis in range(3):
            ranks.anchors[axis * WIDE + column] = anchors[min(start + column, stop - 1), axis]
    x, y, z = _sketched(ranks, 0, frame), _sketched(ranks, 1, frame), _sketched(ranks, 2, frame)
    for row in range(rows):
        place = np.uint32(pool.chosen[row])
        dx, dy, dz = x - sketch[0, place], y - sketch[1, place], z - sketch[2, place]
        squared = fma(dx, dx, fma(dy, dy, fma(dz, dz, sketch[3, place])))
        store_row(keys, row, convert(minimum(squared, ceiling), np.int32) << place_bits | place)
    used = sort_columns(keys, rows, min(k + 1, rows))

    last = load_row(keys, k - 1) >> place_bits
    if not frame.exact or bit_mask(last == ceiling):
        tolerance = _tolerance(convert(last, np.float64) + 1, frame)
        _settle_close_calls(pool, ranks, place_bits, k, rows, tolerance)
        if k < rows:
            _admit_rivals(pool, ranks, place_bits, k, used, minimum(last + tolerance, ceiling))
    for row in range(k):
        store_row(keys, row, load_row(keys, row) & (1 << place_bits) - 1)


@inline
def _sketched(ranks: Ranks, axis: int, frame: Frame) -> Any:
    moved = load_row(ranks.anchors, axis) - lane(frame.origin, axis) + lane(frame.shift, axis)
    return convert(moved * frame.scale, np.float32)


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
def _settle_close_calls(
    pool: Pool, ranks: Ranks, place_bits: int, k: int, rows: int, tolerance: Any
) -> None:
    """Put the first k keys in their true order, measuring the rows that may be out of it."""
    close_above, sketched = False, load_row(ranks.keys, 0) >> place_bits
    for row in range(k):
        below = load_row(ranks.keys, row + 1) >> place_bits
        close_below = row + 1 < rows and bit_mask(below - sketched <= tolerance) != 0
        store_row(ranks.exact, row, full(-1.0, WIDE))
        if close_above or close_below:
            _insert(pool, ranks, place_bits, row, load_row(ranks.keys, row))
        close_above, sketched = close_below, below


@inline
def _admit_rivals(
    pool: Pool, ranks: Ranks, place_bits: int, k: int, used: int, rivals: Any
) -> None:
    """Let each later key up to `rivals` take a place among the first k, if it truly has one."""
    for row in range(k, used):
        keys = load_row(ranks.keys, row)
        close = keys >> place_bits <= rivals
        if bit_mask(close):
            # The other lanes may hold padding, so they offer the k-th again, which stays below it.
            _insert(pool, ranks, place_bits, k, where(close, keys, load_row(ranks.keys, k - 1)))
        elif row == k:  # this row is still in order: the rest are no nearer
            return


@subroutine
def _insert(pool: Pool, ranks: Ranks, place_bits: int, row: int, key: Any) -> None:
    """A step of insertion sort in every lane: measure a key, and move it up from `row`."""
    place_mask = (1 << place_bits) - 1
    x, y, z = unzip(gather_rows(pool.records, key & place_mask))
    dx, dy = x - load_row(ranks.anchors, 0), y - load_row(ranks.anchors, 1)
    dz = z - load_row(ranks.anchors, 2)
    exact = dx * dx + dy * dy + dz * dz
    arrived, here, exact_here = exact >= 0, key, exact
    while row:
        above, exact_above = load_row(ranks.keys, row - 1), load_row(ranks.exact, row - 1)
        wins_tie = (exact == exact_above) & (key & place_mask < above & place_mask)
        passes = (exact < exact_above) | wins_tie
        if not bit_mask(passes):
            break
        store_row(ranks.keys, row, where(passes, above, where(arrived, key, here)))
        store_row(ranks.exact, row, where(passes, exact_above, where(arrived, exact, exact_here)))
        row, arrived, here, exact_here = row - 1, passes, above, exact_above
    store_row(ranks.keys, row, where(arrived, key, here))
    store_row(ranks.exact, row, where(arrived, exact, exact_here))
