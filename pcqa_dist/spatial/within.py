"""Exact search within a radius, ordered by (x, y, z)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel, subroutine
from pcqa_dist.simd import LANES, SET_BITS, WORD, bit_mask, load, permute, popcount, store
from pcqa_dist.spatial.cover import box_cover, dot
from pcqa_dist.spatial.pool import Pool, make_pool, order_pool
from pcqa_dist.spatial.tree import Tree, collect

# Neighbours per instalment: enough to make a call worthwhile, few enough to stay in cache.
_INSTALMENT = 2**20


def find_within(
    tree: Tree, anchors: NDArray[np.float64], leaves: NDArray[np.int64], squared_radius: float
) -> Iterator[tuple[int, NDArray[np.int64], NDArray[np.int32]]]:
    """Find the positions in the closed ball around each anchor, in instalments of bounded size.

    Yields
    ------
    start : int
        The first anchor of the instalment.
    offsets : (anchors + 1,) int64
    index : (neighbours,) int32
        Anchor `start + i` has the neighbours `index[offsets[i]:offsets[i + 1]]`.
    """
    start, count, capacity = 0, len(anchors) - LANES, 4096
    while start < count:
        offsets = np.zeros(count - start + 1, np.int64)
        index = np.empty(max(_INSTALMENT, 8 * capacity), np.int32)
        pool = make_pool(capacity)
        done, overflow = _search(tree, anchors, leaves, start, squared_radius, pool, offsets, index)
        if done:
            yield start, offsets[: done + 1], index[: offsets[done]]
        start, capacity = start + done, capacity * (4 if overflow else 1)


@kernel
def _search(
    tree: Tree,
    anchors: NDArray[np.float64],
    leaves: NDArray[np.int64],
    begin: int,
    squared_radius: float,
    pool: Pool,
    offsets: NDArray[np.int64],
    index: NDArray[np.int32],
) -> tuple[int, bool]:
    """Returns how many anchors were done, and whether it was the pool that ran out of room."""
    xyz = np.empty((3, len(pool.found) + LANES))
    start, leaf, width = begin, 0, len(anchors)
    while start < leaves[-1]:
        while leaves[leaf + 1] <= start:
            leaf += 1
        stop = min(leaves[leaf + 1], start + width)
        cover = box_cover(anchors, start, stop)
        level = squared_radius + 1e-14 * (
            squared_radius + dot(cover.half_extent, cover.half_extent)
        )
        count = collect(tree, cover, level, pool.found, pool.stack)
        if count < 0:
            # Fewer anchors need a smaller pool only if they lie further apart than the radius.
            if dot(cover.half_extent, cover.half_extent) <= squared_radius:
                return start - begin, True
            width = (stop - start + 1) // 2
            continue
        order_pool(pool, tree.padded, count, np.bool_(False))
        for place in range(count):
            for axis in range(3):
                xyz[axis, place] = pool.records[place, axis]
        for anchor in range(start, stop):
            end = offsets[anchor - begin]
            if end + count + LANES > len(index):
                return anchor - begin, False
            offsets[anchor - begin + 1] = _append_ball(
                anchors, anchor, squared_radius, pool, xyz, count, index, end
            )
        start, width = stop, min(2 * width, len(anchors))
    return start - begin, False


@subroutine
def _append_ball(
    anchors: NDArray[np.float64],
    anchor: int,
    squared_radius: float,
    pool: Pool,
    xyz: NDArray[np.float64],
    count: int,
    index: NDArray[np.int32],
    end: int,
) -> int:
    x, y, z = anchors[anchor, 0], anchors[anchor, 1], anchors[anchor, 2]
    for first in range(0, count, WORD):
        length, near = min(WORD, count - first), 0
        # The pool is in the order of x, so its ends are often out of reach as a whole.
        if max(xyz[0, first] - x, x - xyz[0, first + length - 1], 0.0) ** 2 > squared_radius:
            continue
        for offset in range(0, length, LANES):
            at = first + offset
            dx, dy = load(xyz, (0, at), 8) - x, load(xyz, (1, at), 8) - y
            dz = load(xyz, (2, at), 8) - z
            near |= bit_mask(dx * dx + dy * dy + dz * dz <= squared_radius) << offset
        near &= (2 << (length - 1)) - 1
        for offset in range(0, WORD if near else 0, LANES):
            mask, positions = near >> offset & 255, load(pool.positions, first + offset, 8)
            store(index, end, permute(positions, load(SET_BITS, (mask, 0), 8)))
            end += popcount(mask)
    return end
