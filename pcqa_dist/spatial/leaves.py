"""Putting points in spatial order.

The order has two levels. A *leaf* is a box of at most `LEAF_POINTS` neighbouring positions, and
within a leaf every run of `LANES` positions, a *group*, is compact too, and so is each pair of
groups. All depends only on the set of points, never on their order or on the processor.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel, subroutine
from pcqa_dist.simd import LANES, WORD, bit_mask, convert, lane, load, lowest_bit, popcount, store
from pcqa_dist.spatial.network import LANE_NUMBERS, sort_keys
from pcqa_dist.spatial.ordering import (
    Sorter,
    bounds,
    load_axis,
    longest_axis,
    make_sorter,
    order_by_position,
    settle,
)

LEAF_POINTS = 224  # at most 496, so that a word has a bit for each group and a key 9 for a row
# A float64 range can be halved about 2100 times, on each of three axes.
_DEEPEST = 6400


def arrange(
    xyz: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], bool]:
    """Merge coincident points and order the positions into leaves.

    Returns
    -------
    padded : (positions + LANES, 3) float64
        The distinct positions, followed by rows of zeros so that vectors can be read past the end.
    leaves : (leaves + 1,) int64
        Where each leaf starts among the positions.
    rows : (points,) int64
        The rows of `xyz`, ordered by position.
    first : (positions + 1,) int64
        Where each position's points start in `rows`.
    on_grid : bool
        Whether all coordinates are whole numbers.
    """
    points = len(xyz)
    # Positions replace the records that they come from, which saves touching fresh memory.
    memory = np.empty(4 * (points + LANES))
    records, padded = memory.reshape(-1, 4)[:points], memory[: 3 * points].reshape(-1, 3)
    cuts = np.zeros(points + 1, np.int64)
    readable = xyz.view()
    readable.flags.writeable = False  # one compiled signature, whatever the caller's array allows
    buffers = np.empty(_DEEPEST, np.int64), np.empty(points // WORD + 1, np.int64)
    on_grid = _make_records(readable, records)
    cuts = cuts[: _cut_into_leaves(records, cuts, *buffers) + 1]
    leaves, rows, first = (np.empty(size, np.int64) for size in (len(cuts), points, points + 1))
    leaf = np.empty((2, LEAF_POINTS + LANES, 4))
    sorter = make_sorter(LEAF_POINTS)
    _order_leaves(records, cuts, on_grid, padded, leaves, rows, first, leaf, sorter)
    positions = leaves[-1]
    del records, padded
    memory.resize((positions + LANES, 3), refcheck=False)
    memory[positions:] = 0
    return memory, leaves, rows, first[: positions + 1], on_grid


@inline
def halfway(start: int, stop: int) -> int:
    """Where a range of positions divides into compact halves: between pairs, or else groups."""
    size = 2 * LANES if stop - start > 2 * LANES else LANES if stop - start > LANES else 1
    return start + (stop - start + size - 1) // size // 2 * size


@kernel
def _make_records(xyz: NDArray[np.float64], records: NDArray[np.float64]) -> bool:
    on_grid = True
    for row in range(len(xyz)):
        for axis in range(3):
            records[row, axis] = xyz[row, axis] + 0.0  # −0.0 and 0.0 are one position
            on_grid &= np.floor(xyz[row, axis]) == xyz[row, axis]
        records[row, 3] = row
    return on_grid


@kernel
def _cut_into_leaves(
    records: NDArray[np.float64],
    cuts: NDArray[np.int64],
    stops: NDArray[np.int64],
    sides: NDArray[np.int64],
) -> int:
    """Halve boxes along their longest side until each is a leaf or holds a single position."""
    leaves, start, depth = 0, 0, 1
    stops[0] = len(records)
    while start < len(records):
        stop = stops[depth - 1]
        middle = _partition(records, start, stop, sides) if stop - start > LEAF_POINTS else start
        if middle > start:
            stops[depth] = middle
            depth += 1
        else:
            leaves, start, depth = leaves + 1, stop, depth - 1
            cuts[leaves] = stop
    return leaves


@inline
def _partition(
    records: NDArray[np.float64], start: int, stop: int, sides: NDArray[np.int64]
) -> int:
    """Move the rows below the middle of the box to the front, and return where they end."""
    low, high = bounds(records, start, stop)
    axis = longest_axis(high - low)
    plane = (lane(low, axis) + lane(high, axis)) / 2
    if plane <= lane(low, axis):  # the two ends are adjacent floats, or equal
        plane = lane(high, axis)
    below = 0
    for word in range((stop - start + WORD - 1) // WORD):  # a bit for each row: is it below?
        first, bits = start + word * WORD, np.int64(0)
        length = min(WORD, stop - first)
        for offset in range(0, length, LANES):
            bits |= bit_mask(load_axis(records, first + offset, axis) < plane) << offset
        bits &= (2 << (length - 1)) - 1
        sides[word], below = bits, below + popcount(bits)
    # The first row that is too high changes places with the first that is too low, and so on.
    right = below // WORD
    too_low = sides[right] >> below % WORD << below % WORD
    for left in range(right + 1):
        too_high = ~sides[left] & ((1 << below % WORD) - 1 if left == below // WORD else -1)
        while too_high:
            while not too_low:
                right += 1
                too_low = sides[right]
            a = start + left * WORD + lowest_bit(too_high)
            b = start + right * WORD + lowest_bit(too_low)
            record = load(records, (a, 0), 4)
            store(records, (a, 0), load(records, (b, 0), 4))
            store(records, (b, 0), record)
            too_high, too_low = too_high & (too_high - 1), too_low & (too_low - 1)
    return start + below


@kernel
def _order_leaves(
    records: NDArray[np.float64],
    cuts: NDArray[np.int64],
    on_grid: bool,
    padded: NDArray[np.float64],
    leaves: NDArray[np.int64],
    rows: NDArray[np.int64],
    first: NDArray[np.int64],
    buffers: NDArray[np.float64],
    sorter: Sorter,
) -> None:
    distinct, moved = buffers[0], buffers[1]
    members, runs = np.empty(LEAF_POINTS, np.int64), np.empty(LEAF_POINTS + 1, np.int64)
    position = 0
    for leaf in range(len(cuts) - 1):
        leaves[leaf], point = position, cuts[leaf]
        own = records[point : cuts[leaf + 1]]
        if len(own) > LEAF_POINTS:  # a crowd at one position
            for member in range(len(own)):
                rows[point + member] = own[member, 3]
            for axis in range(3):
                padded[position, axis] = own[0, axis]
            first[position] = point
            position += 1
            continue
        count = _merge_coincident(own, on_grid, distinct, members, runs, sorter)
        grouped = moved if _form_groups(distinct, moved, count, sorter) else distinct
        for place in range(count):
            for axis in range(3):
                padded[position, axis] = grouped[place, axis]
            first[position], run = point, int(grouped[place, 3])
            for member in range(runs[run], runs[run + 1]):
                rows[point] = members[member]
                point += 1
            position += 1
    leaves[-1], first[position] = position, len(records)


@subroutine
def _merge_coincident(
    own: NDArray[np.float64],
    on_grid: bool,
    distinct: NDArray[np.float64],
    members: NDArray[np.int64],
    runs: NDArray[np.int64],
    sorter: Sorter,
) -> int:
    """Fill `distinct` with a leaf's positions; tag t stands for `members[runs[t]:runs[t + 1]]`."""
    order_by_position(own, len(own), on_grid, sorter)
    count, x, y, z = 0, np.nan, np.nan, np.nan
    for place in range(len(own)):
        row = sorter.order[place]
        members[place] = own[row, 3]
        if (own[row, 0] != x) | (own[row, 1] != y) | (own[row, 2] != z):
            x, y, z = own[row, 0], own[row, 1], own[row, 2]
            store(distinct, (count, 0), load(own, (row, 0), 4))
            distinct[count, 3], runs[count] = count, place
            count += 1
    runs[count] = len(own)
    return count


@subroutine
def _form_groups(
    records: NDArray[np.float64], moved: NDArray[np.float64], count: int, sorter: Sorter
) -> bool:
    """Sort the records along their longest side, then each half likewise, down to single groups.

    One sort serves all parts of a level: a key holds the part, the coordinate and the row.
    The records go back and forth between two buffers. Returns whether they end up in `moved`.
    """
    in_moved = False
    groups = (count + LANES - 1) // LANES
    cuts = 1 << groups  # bit g is set if a part ends before group g
    while popcount(cuts) < groups:
        start = 0
        for group in range(1, groups + 1):
            if not cuts >> group & 1:
                continue
            stop = min(group * LANES, count)
            low, high = bounds(records, start, stop)
            axis = longest_axis(high - low)
            scale = 65535 / max(lane(high - low, axis), 1e-300)
            for first in range(start, stop, LANES):
                along = (load_axis(records, first, axis) - lane(low, axis)) * scale
                rows = load(LANE_NUMBERS, 0, LANES) + first
                store(sorter.keys, first, convert(along, np.int32) << 9 | rows | group << 25)
            if stop - start > LANES:
                cuts |= 1 << halfway(start, stop) // LANES
            start = stop
        sort_keys(sorter.keys, count, np.int64(511), sorter.order)
        for place in range(count):
            store(moved, (place, 0), load(records, (sorter.order[place], 0), 4))
        records, moved, in_moved = moved, records, not in_moved
    return in_moved


def order_rows(parts: Sequence[NDArray[Any]]) -> NDArray[np.uint32]:
    """The lexicographic order of the rows of arrays side by side; quick if it is nearly right."""
    columns = [column for part in parts for column in np.atleast_2d(part.T)]
    keys = np.zeros((len(parts[0]), len(columns) + -len(columns) % 4))
    for place, column in enumerate(columns):
        keys[:, place] = np.fmin(column, np.inf) if column.dtype.kind == "f" else column  # NaN last
    order = np.arange(len(keys), dtype=np.uint32)
    _order_rows(keys, order, np.empty_like(order))
    return order


@kernel
def _order_rows(
    keys: NDArray[np.float64], order: NDArray[np.uint32], spare: NDArray[np.uint32]
) -> None:
    settle(order, spare, len(order), keys, keys.shape[1])
