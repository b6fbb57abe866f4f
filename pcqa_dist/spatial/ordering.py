"""Sorting of the small sets of points that a search handles at once.

A *record* is a row (x, y, z, tag) of float64, so that one vector moves it whole.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.simd import (
    LANES,
    WIDE,
    bit_mask,
    convert,
    full,
    lane,
    load,
    maximum,
    minimum,
    store,
    unzip,
    where,
)
from pcqa_dist.spatial.network import LANE_NUMBERS, make_table, rows_for, sort_keys

_RUN = 16


class Sorter(NamedTuple):
    """Buffers for ordering up to `len(order)` records. Results are left in `order`."""

    order: NDArray[np.uint32]
    spare: NDArray[np.uint32]
    keys: NDArray[np.int32]


def make_sorter(capacity: int) -> Sorter:
    order, spare = np.empty((2, capacity), np.uint32)
    return Sorter(order, spare, make_table(rows_for.py_func(-(-capacity // WIDE)), np.int32))


@inline
def bits_for(count: int) -> int:
    """How many bits tell `count` things apart, and from a key with all bits set."""
    bits = 1
    while 1 << bits <= count:
        bits += 1
    return bits


@inline
def load_records(records: NDArray[np.float64], start: int) -> tuple[Any, Any, Any]:
    """The x, y and z of `LANES` consecutive records."""
    return unzip(load(records, (start, 0), 32))


@inline
def bounds(records: NDArray[np.float64], start: int, stop: int) -> tuple[Any, Any]:
    """The lowest and highest values in a range of rows, as two vectors that start with x, y, z."""
    low = high = load(records, (start, 0), 4)
    for step in range((stop - start) // 2):  # from both ends, so that steps wait less on each other
        a, b = load(records, (start + 1 + step, 0), 4), load(records, (stop - 1 - step, 0), 4)
        low, high = minimum(low, minimum(a, b)), maximum(high, maximum(a, b))
    return low, high


@inline
def load_axis(records: NDArray[np.float64], start: int, axis: int) -> Any:
    """One coordinate of `LANES` consecutive records."""
    return unzip(load(records, (start, axis), 32))[0]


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


@inline
def _smallest_steps(records: NDArray[np.float64], count: int) -> Any:
    """Per axis, the least change from one record to the next: the step of a grid, if on one."""
    steps = full(np.inf, 4)
    for row in range(1, count):
        step = abs(load(records, (row, 0), 4) - load(records, (row - 1, 0), 4))
        steps = minimum(steps, where(step > 1e-290, step, np.inf))
    return steps


@inline
def _cells(side: float, step: float, most: int) -> tuple[int, float]:
    """Cut a side into a cell per step, up to `most`. Returns their number, and that per unit."""
    cells = int(min(side / step + 1.5, most))
    return cells, (cells - 1) / side if cells > 1 else 0.0


@subroutine
def order_by_position(
    records: NDArray[np.float64], count: int, on_grid: bool, sorter: Sorter
) -> tuple[Any, Any]:
    """Leave in `sorter.order` the first `count` rows, ordered by (x, y, z). Returns their bounds.

    Each row gets the number of its cell as a key, where x takes as many cells as it needs, and y
    and z share what is left. With a cell for every point of a grid that does the whole job, and
    otherwise it leaves little to `settle`. `records` must have `LANES` rows to spare.
    """
    row_bits = bits_for(count)
    room = 1 << (31 - row_bits)
    low, high = bounds(records, np.int64(0), count)
    sides = high - low
    fits = on_grid and (lane(sides, 0) + 1) * (lane(sides, 1) + 1) * (lane(sides, 2) + 1) <= room
    steps = full(1.0, 4) if fits else _smallest_steps(records, count)
    cells_x, scale_x = _cells(lane(sides, 0), lane(steps, 0), room)
    cells_y, scale_y = _cells(lane(sides, 1), lane(steps, 1), room // cells_x)
    cells_z, scale_z = _cells(lane(sides, 2), lane(steps, 2), room // (cells_x * cells_y))
    for first in range(0, count, LANES):
        x, y, z = load_records(records, first)
        cell = convert((x - lane(low, 0)) * scale_x + 0.5, np.int32)
        cell = cell * cells_y + convert((y - lane(low, 1)) * scale_y + 0.5, np.int32)
        cell = cell * cells_z + convert((z - lane(low, 2)) * scale_z + 0.5, np.int32)
        store(sorter.keys, first, cell << row_bits | load(LANE_NUMBERS, 0, LANES) + first)
    sort_keys(sorter.keys, count, (1 << row_bits) - 1, sorter.order)
    if not fits:
        settle(sorter.order, sorter.spare, count, records, 3)
    return low, high
