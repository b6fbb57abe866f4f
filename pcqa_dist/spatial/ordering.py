"""Sorting of the small sets of points that a search handles at once.

A *record* is a row (x, y, z, tag) of float64, so that one vector moves it whole.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.simd import convert, lane, load, maximum, minimum, store, where

BUCKETS = 256
_RUN = 16


class Sorter(NamedTuple):
    """Buffers for ordering up to `len(order)` records. Results are left in `order`."""

    order: NDArray[np.uint32]
    spare: NDArray[np.uint32]
    digits: NDArray[np.int32]
    counts: NDArray[np.uint32]


def make_sorter(capacity: int) -> Sorter:
    order, spare = np.empty((2, capacity), np.uint32)
    return Sorter(order, spare, np.empty((capacity, 4), np.int32), np.empty(BUCKETS, np.uint32))


@inline
def bounds(records: NDArray[np.float64], start: int, stop: int) -> tuple[Any, Any]:
    """The lowest and highest values in a range of rows, as two vectors that start with x, y, z."""
    low = high = load(records, (start, 0), 4)
    for row in range(start + 1, stop):
        record = load(records, (row, 0), 4)
        low, high = minimum(low, record), maximum(high, record)
    return low, high


@inline
def longest_axis(extent: Any) -> int:
    axis = 1 if lane(extent, 1) > lane(extent, 0) else 0
    return 2 if lane(extent, 2) > lane(extent, axis) else axis


@inline
def _precedes(keys: NDArray[np.float64], a: int, b: int, first: int, last: int) -> bool:
    before = keys[a, last] < keys[b, last]
    for column in range(last - 1, first - 1, -1):
        mine, theirs = keys[a, column], keys[b, column]
        before = (mine < theirs) | ((mine == theirs) & before)
    return before


@inline
def settle(
    order: NDArray[np.uint32],
    spare: NDArray[np.uint32],
    count: int,
    keys: NDArray[np.float64],
    first: int,
    last: int,
) -> None:
    """Sort `order[:count]`, rows of `keys`, by the columns `first` to `last`; stable.

    A merge sort that takes linear time when the order is nearly right already.
    """
    for place in range(1, count):
        row, hole = order[place], place
        while hole % _RUN and _precedes(keys, row, order[hole - 1], first, last):
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = row
    width = _RUN
    while width < count:
        for middle in range(width, count, 2 * width):
            # Only the tail of the left run that overlaps the right one has to move.
            hole, waiting = middle, 0
            while waiting < width and _precedes(keys, order[middle], order[hole - 1], first, last):
                hole -= 1
                spare[waiting] = order[hole]
                waiting += 1
            right, stop = middle, min(middle + width, count)
            while waiting:
                if right < stop and _precedes(keys, order[right], spare[waiting - 1], first, last):
                    order[hole] = order[right]
                    right += 1
                else:
                    waiting -= 1
                    order[hole] = spare[waiting]
                hole += 1
        width *= 2


@subroutine
def quantise(
    records: NDArray[np.float64], start: int, count: int, sorter: Sorter
) -> tuple[int, int]:
    """Give each record a bucket on each axis, and put the records' own order in `sorter.spare`.

    Returns the number of buckets and the longest axis.
    """
    buckets = min(BUCKETS, 16 + count // 2)
    low, high = bounds(records, start, start + count)
    extent = high - low
    scale = where(extent > 1e-300, (buckets - 0.5) / extent, 0.0)
    for row in range(count):
        digit = (load(records, (start + row, 0), 4) - low) * scale
        store(sorter.digits, (row, 0), convert(digit, np.int32))
        sorter.spare[row] = row
    return buckets, longest_axis(extent)


@subroutine
def sort_by_bucket(
    source: NDArray[np.uint32],
    target: NDArray[np.uint32],
    count: int,
    axis: int,
    buckets: int,
    sorter: Sorter,
) -> None:
    """One stable counting sort of `quantise`d rows."""
    digits, counts, column = sorter.digits, sorter.counts, np.uint64(axis)
    for bucket in range(buckets):
        counts[bucket] = 0
    for row in range(count):
        counts[np.uint32(digits[row, column])] += 1
    total = 0
    for bucket in range(buckets):
        counts[bucket], total = total, total + counts[bucket]
    for place in range(count):
        bucket = np.uint32(digits[source[place], column])
        slot = counts[bucket]
        target[slot], counts[bucket] = source[place], slot + 1


@subroutine
def order_by_position(records: NDArray[np.float64], count: int, sorter: Sorter) -> None:
    """Leave in `sorter.order` the first `count` rows, ordered by (x, y, z).

    The counting sorts finish the job on a grid, and otherwise leave `settle` little to do.
    """
    order, spare = sorter.order, sorter.spare
    buckets, _ = quantise(records, np.int64(0), count, sorter)
    for axis in range(2, -1, -1):
        order, spare = spare, order
        sort_by_bucket(order, spare, count, axis, buckets, sorter)
    settle(sorter.order, sorter.spare, count, records, 0, 2)
