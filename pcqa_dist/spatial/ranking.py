"""Ranking the candidates of one group by distance, for all its anchors at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import subroutine
from pcqa_dist.simd import (
    LANES,
    bit_mask,
    convert,
    full,
    load,
    maximum,
    minimum,
    store,
    where,
)
from pcqa_dist.spatial.network import sort_columns
from pcqa_dist.spatial.ordering import settle
from pcqa_dist.spatial.pool import Pool
from pcqa_dist.spatial.tree import load_points


class Ranking(NamedTuple):
    """Buffers with a row per candidate and a lane per anchor."""

    squared: NDArray[np.float64]
    keys: NDArray[np.int32]
    positions: NDArray[np.int32]


def make_ranking(capacity: int) -> Ranking:
    """`capacity` is a power of two, as the sorting network needs."""
    return Ranking(
        _aligned(capacity, np.float64), _aligned(capacity, np.int32), np.empty(capacity, np.int32)
    )


def _aligned(rows: int, dtype: type) -> NDArray:
    """Rows of lanes that never straddle two cache lines."""
    flat: NDArray = np.empty((rows + 2) * LANES, dtype)
    skip = -flat.ctypes.data % 64 // flat.itemsize
    return flat[skip : skip + rows * LANES].reshape(rows, LANES)


@subroutine
def rank(
    anchors: NDArray[np.float64],
    start: int,
    stop: int,
    pool: Pool,
    rows: int,
    k: int,
    on_grid: bool,
    ranking: Ranking,
) -> int:
    """Order the first k of `rows` chosen candidates by (distance², x, y, z) for each anchor.

    A key holds the distance², scaled to an integer, above the candidate's row. Returns the mask
    that takes the row out of a key.
    """
    squared, keys = ranking.squared, ranking.keys
    x, y, z = load_points(anchors, start)
    low, high = full(np.inf, 8), full(0.0, 8)
    for row in range(rows):
        place = np.uint32(pool.chosen[row])
        dx, dy, dz = x - pool.xyz[0, place], y - pool.xyz[1, place], z - pool.xyz[2, place]
        distance = dx * dx + dy * dy + dz * dz
        store(squared, (row, 0), distance)
        low, high = minimum(low, distance), maximum(high, distance)
        ranking.positions[row] = pool.positions[place]
    row_bits = 1
    while 1 << row_bits <= rows:
        row_bits += 1
    scale = where(high - low > 1e-290, ((1 << (31 - row_bits)) - 2) / (high - low), 2.0)
    for row in range(rows):
        scaled = convert((load(squared, (row, 0), 8) - low) * scale, np.int32)
        store(keys, (row, 0), scaled << row_bits | row)
    wanted = min(k + 1, rows)
    used = sort_columns(keys, rows, wanted)

    # Scaling never swaps two distances, but may make them equal. Whole numbers stay apart.
    row_mask = (1 << row_bits) - 1
    doubtful = bit_mask(scale < 2.0) if on_grid else 2**LANES - 1
    if doubtful:
        doubtful &= _lanes_with_equal_keys(keys, wanted, row_mask)
        for anchor in range(stop - start):
            if doubtful >> anchor & 1:
                _settle_lane(ranking, anchor, k, rows, used, row_mask, pool)
    return row_mask


@subroutine
def _lanes_with_equal_keys(keys: NDArray[np.int32], rows: int, row_mask: int) -> int:
    closest, previous = full(np.int32(1), 8), load(keys, (0, 0), 8) | row_mask
    for row in range(1, rows):
        key = load(keys, (row, 0), 8) | row_mask
        closest, previous = minimum(closest, key - previous), key
    return bit_mask(closest == 0)


@subroutine
def _settle_lane(
    ranking: Ranking, anchor: int, k: int, rows: int, used: int, row_mask: int, pool: Pool
) -> None:
    """Put one anchor's first k rows in order by their exact distances."""
    keys, order, count = ranking.keys, pool.sorter.order, k
    for place in range(k):
        order[place] = keys[place, anchor] & row_mask
    last = keys[k - 1, anchor] | row_mask
    if k < rows and keys[k, anchor] <= last:
        # Candidates that the keys cannot tell from the k-th may belong before it. They lie
        # unsorted beyond it, and go in by row so that exact ties keep the pool's order.
        for place in range(k, used):
            if keys[place, anchor] <= last:
                row, hole = keys[place, anchor] & row_mask, count
                while hole > k and order[hole - 1] > row:
                    order[hole] = order[hole - 1]
                    hole -= 1
                order[hole] = row
                count += 1
    settle(order, pool.sorter.spare, count, ranking.squared, anchor, anchor)
    for place in range(k):
        keys[place, anchor] = order[place]
