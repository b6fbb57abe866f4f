"""Sorting of the small sets of points that a search handles at once.

A *record* is a row (x, y, z, tag) of float64, so that one vector moves it whole.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.simd import LANES, bit_mask, convert, lane, load, maximum, minimum, where
from pcqa_dist.spatial.network import aligned_rows, rows_for, sort_keys

_RUN = 16


class Sorter(NamedTuple):
    """Buffers for ordering up to `len(order)` records. Results are left in `order`."""

    order: NDArray[np.uint32]
    spare: NDArray[np.uint32]
    keys: NDArray[np.int32]


def make_sorter(capacity: int) -> Sorter:
    order, spare = np.empty((2, capacity), np.uint32)
    return Sorter(order, spare, aligned_rows(rows_for.py_func(-(-capacity // LANES)), np.int32))


@inline
def bits_for(count: int) -> int:
    """How many bits tell `count` things apart, and from a key with all bits set."""
    bits = 1
    while 1 << bits <= count:
        bits += 1
    return bits


@inline
def set_key(sorter: Sorter, place: int, key: int) -> None:
    sorter.keys[np.uint64(place >> 3), place & 7] = key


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
def _precedes(keys: NDArray[np.float64], a: int, b: int, columns: int) -> bool:
    for first in range(0, columns, 4):
        mine, theirs = load(keys, (a, first), 4), load(keys, (b, first), 4)
        less = bit_mask(mine < theirs)
        unequal = (less | bit_mask(mine > theirs)) & ((1 << min(columns - first, 4)) - 1)
        if first + 4 >= columns or unequal:
            return less & unequal & -unequal != 0  # the first column that differs decides
    return False


@inline
def settle(
    order: NDArray[np.uint32],
    spare: NDArray[np.uint32],
    count: int,
    keys: NDArray[np.float64],
    columns: int,
) -> None:
    """Sort `order[:count]`, rows of `keys`, by their first `columns`; stable.

    A merge sort that takes linear time when the order is nearly right already. The width of `keys`
    is a multiple of 4.
    """
    for place in range(1, count):
        row, hole = order[place], place
        if not _precedes(keys, row, order[place - 1], columns):
            continue
        while hole % _RUN and _precedes(keys, row, order[hole - 1], columns):
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = row
    width = _RUN
    while width < count:
        for middle in range(width, count, 2 * width):
            # Only the tail of the left run that overlaps the right one has to move.
            hole, waiting = middle, 0
            while waiting < width and _precedes(keys, order[middle], order[hole - 1], columns):
                hole -= 1
                spare[waiting] = order[hole]
                waiting += 1
            right, stop = middle, min(middle + width, count)
            while waiting:
                if right < stop and _precedes(keys, order[right], spare[waiting - 1], columns):
                    order[hole] = order[right]
                    right += 1
                else:
                    waiting -= 1
                    order[hole] = spare[waiting]
                hole += 1
        width *= 2


@subroutine
def order_by_position(
    records: NDArray[np.float64], count: int, exactly: bool, sorter: Sorter
) -> None:
    """Leave in `sorter.order` the first `count` rows, ordered by (x, y, z).

    Sorting by a few bits of each coordinate does the whole job on a grid. Elsewhere it comes close,
    and the rest is done only if the order is wanted `exactly`.
    """
    row_bits = bits_for(count)
    bits = (31 - row_bits) // 3
    low, high = bounds(records, np.int64(0), count)
    scale = where(high - low > 1e-300, ((1 << bits) - 0.5) / (high - low), 0.0)
    for row in range(count):
        digits = convert((load(records, (row, 0), 4) - low) * scale, np.int32)
        key = (lane(digits, 0) << bits | lane(digits, 1)) << bits | lane(digits, 2)
        set_key(sorter, row, key << row_bits | row)
    sort_keys(sorter.keys, count, (1 << row_bits) - 1, sorter.order)
    if exactly:
        settle(sorter.order, sorter.spare, count, records, 3)
