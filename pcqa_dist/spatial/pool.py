"""The pool: the candidate neighbours of a leaf of anchors, in (x, y, z) order.

Collecting and ordering them once serves every group of the leaf, and the order settles ties in
distance for free, since a candidate's place in the pool is then its rank among ties.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import subroutine
from pcqa_dist.simd import LANES, bit_mask, load, store
from pcqa_dist.spatial.cover import Cover, point_levels
from pcqa_dist.spatial.ordering import Sorter, make_sorter, order_by_position
from pcqa_dist.spatial.tree import STACK_DEPTH, append_lanes


class Pool(NamedTuple):
    """Buffers for up to `len(found)` candidates."""

    found: NDArray[np.int32]  # positions, as collected
    records: NDArray[np.float64]
    xyz: NDArray[np.float64]  # (axis, candidate), in order
    positions: NDArray[np.int32]  # in order
    chosen: NDArray[np.int32]  # the candidates for one group
    sorter: Sorter
    stack: NDArray[np.int32]
    gaps: NDArray[np.float64]


def make_pool(capacity: int) -> Pool:
    return Pool(
        found=np.empty(capacity, np.int32),
        records=np.empty((capacity, 4)),
        xyz=np.empty((3, capacity + LANES)),
        positions=np.empty(capacity, np.int32),
        chosen=np.empty(capacity + LANES, np.int32),
        sorter=make_sorter(capacity),
        stack=np.empty(STACK_DEPTH, np.int32),
        gaps=np.empty(STACK_DEPTH),
    )


@subroutine
def fill_pool(pool: Pool, padded: NDArray[np.float64], count: int) -> None:
    """Order the first `count` positions of `pool.found`, and lay out their coordinates."""
    for row in range(count):
        store(pool.records, (row, 0), load(padded, (pool.found[row], 0), 4))
    order_by_position(pool.records, count, pool.sorter)
    for place in range(count):
        row = pool.sorter.order[place]
        pool.positions[place] = pool.found[row]
        for axis in range(3):
            pool.xyz[axis, place] = pool.records[row, axis]
    for place in range(count, count + LANES):
        pool.xyz[0, place] = np.nan  # fails every test


@subroutine
def choose(pool: Pool, count: int, cover: Cover, level: float) -> int:
    """List in `pool.chosen` the candidates up to a level of a cover, and return their number."""
    xyz, chosen = pool.xyz, 0
    for vector in range((count + LANES - 1) // LANES):
        start = vector * LANES
        x, y, z = load(xyz, (0, start), 8), load(xyz, (1, start), 8), load(xyz, (2, start), 8)
        inside = bit_mask(point_levels(cover, x, y, z) <= level)
        chosen = append_lanes(pool.chosen, chosen, start, inside)
    return chosen
