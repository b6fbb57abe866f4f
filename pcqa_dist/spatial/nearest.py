"""Exact k-nearest-neighbour search, ordered by (distance², x, y, z).

A leaf of anchors collects one pool of candidates, each of its groups chooses from the pool, and a
sorting network ranks the choice for all anchors of the group at once. How far to look is guessed
from the anchors before. A guess decides only the speed: a result is accepted when the covers
provably hold everything up to its k-th distance, and otherwise that distance bounds a second try.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel, subroutine
from pcqa_dist.simd import LANES, lane, load
from pcqa_dist.spatial.cover import Cover, box_cover, dot, level_needed, shifted
from pcqa_dist.spatial.leaves import LEAF_POINTS, halfway
from pcqa_dist.spatial.pool import Pool, choose, fill_pool, make_pool
from pcqa_dist.spatial.ranking import Ranking, make_ranking, rank
from pcqa_dist.spatial.tree import Tree, collect, probe

# How much further than their predecessors needed a pool and a group look, as factors on the level.
_POOL_MARGIN = 1.15
_GROUP_MARGIN = 1.05
_UNSOLVED = -1


class _Query(NamedTuple):
    anchors: NDArray[np.float64]
    on_grid: bool
    index: NDArray[np.int32]
    reach: NDArray[np.float64]  # a bound on each anchor's k-th distance², exact once it is solved
    ranges: NDArray[np.int64]  # a stack of ranges of anchors that are still to do
    levels: NDArray[np.float64]  # what the last pool and the last group needed


def find_nearest(
    tree: Tree, anchors: NDArray[np.float64], leaves: NDArray[np.int64], k: int, *, on_grid: bool
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Find each anchor's k nearest positions of a tree that has at least k.

    Parameters
    ----------
    anchors : (n + LANES, 3) float64
        Padded, and in spatial order.
    leaves : (leaves + 1,) int64
        Where each run of at most `LEAF_POINTS` neighbouring anchors starts.
    on_grid : bool
        Whether all coordinates, of both sides, are known to be whole numbers.

    Returns
    -------
    index : (n, k) int32
    reach : (n,) float64
        The squared distance to the k-th neighbour.
    """
    count = len(anchors) - LANES
    index, reach = np.empty((count, k), np.int32), np.full(count, np.inf)
    query = _Query(
        anchors, on_grid, index, reach, np.empty((LEAF_POINTS + 1, 2), np.int64), np.zeros(2)
    )
    starts, stops = leaves[:-1], leaves[1:]
    capacity = 1 << (1024 + 16 * k).bit_length()
    while len(starts):
        _search(tree, query, starts, stops, make_pool(capacity), make_ranking(capacity))
        # Only an anchor with a crowd of points tied at its k-th distance overflows the buffers.
        starts = np.flatnonzero(index[:, 0] == _UNSOLVED)
        stops, capacity = starts + 1, capacity * 8
    return index, reach


@kernel
def _search(
    tree: Tree,
    query: _Query,
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    pool: Pool,
    ranking: Ranking,
) -> None:
    for leaf in range(len(starts)):
        depth = _push(query.ranges, np.int64(0), starts[leaf], stops[leaf])
        while depth:
            depth = _search_top_range(tree, query, depth - 1, pool, ranking)


@subroutine
def _push(ranges: NDArray[np.int64], depth: int, start: int, stop: int) -> int:
    ranges[depth, 0], ranges[depth, 1] = start, stop
    return depth + (stop > start)


@subroutine
def _search_top_range(tree: Tree, query: _Query, depth: int, pool: Pool, ranking: Ranking) -> int:
    """Solve the range at `depth` of the stack, or replace it by parts. Returns the new depth."""
    anchors, reach, k = query.anchors, query.reach, query.index.shape[1]
    start, stop = query.ranges[depth, 0], query.ranges[depth, 1]
    cover = box_cover(anchors, start, stop)
    nearest, grain = probe(tree, cover.pivot, pool.stack, pool.gaps)
    far = dot(nearest - cover.pivot, nearest - cover.pivot) > (4 + k / 4) * grain
    if far:
        cover = shifted(cover, nearest)
    bounded = reach[start] < np.inf
    if bounded:
        level = level_needed(cover, anchors, reach, start, stop)
    else:
        level = max(query.levels[0] * _POOL_MARGIN, k * grain / 8) + 2 * grain
    count, level = _collect_enough(tree, cover, level, k, stop - start == 1, pool)
    if count < k:
        if stop - start == 1:
            query.index[start, 0] = _UNSOLVED
            return depth
        depth = _push(query.ranges, depth, halfway(start, stop), stop)
        return _push(query.ranges, depth, start, halfway(start, stop))

    fill_pool(pool, tree.padded, count)
    most_needed = 0.0
    for first in range(start, stop, LANES):
        last = min(first + LANES, stop)
        _search_group(tree, query, first, last, far, grain, pool, count, ranking)
        needed = level_needed(cover, anchors, reach, first, last)
        most_needed = max(most_needed, needed)
        if needed > level and bounded and stop - start == 1:
            query.index[start, 0] = _UNSOLVED
        elif needed > level:
            depth = _push(query.ranges, depth, first, last)
    query.levels[0] = max(most_needed, 0.8 * query.levels[0] if bounded else 0.0)
    return depth


@subroutine
def _collect_enough(
    tree: Tree, cover: Cover, level: float, k: int, bisect: bool, pool: Pool
) -> tuple[int, float]:
    """Raise the level until k positions are found. On overflow, give up or `bisect`."""
    too_low, too_high = 0.0, np.inf
    while True:
        count = collect(tree, cover, level, pool.found, pool.stack)
        if count >= k or (count < 0 and not bisect):
            return count, level
        if count < 0:
            too_high = level
        else:
            too_low = max(level, 0.0)
        level = _raised(too_low, cover) if too_high == np.inf else 0.7 * too_low + 0.3 * too_high
        if not too_low < level < too_high:
            return -1, level


@subroutine
def _raised(level: float, cover: Cover) -> float:
    """A higher level, also when the given one is zero or less."""
    lengths = dot(cover.shift, cover.shift) + dot(cover.half_extent, cover.half_extent)
    return max(3 * level, 1e-9 * lengths, 1e-60)


@subroutine
def _search_group(
    tree: Tree,
    query: _Query,
    start: int,
    stop: int,
    far: bool,
    grain: float,
    pool: Pool,
    count: int,
    ranking: Ranking,
) -> None:
    """Give each anchor of a group its k nearest candidates of the pool."""
    anchors, index, reach, k = query.anchors, query.index, query.reach, query.index.shape[1]
    cover = box_cover(anchors, start, stop)
    if far:
        nearest = pool.positions[_nearest_candidate(pool, count, cover.pivot)]
        cover = shifted(cover, load(tree.padded, (nearest, 0), 4))
    level = query.levels[1] * _GROUP_MARGIN + grain
    while True:
        rows = choose(pool, count, cover, level)
        if rows < k:
            level = _raised(level, cover)
            continue
        row_mask = rank(anchors, start, stop, pool, rows, k, query.on_grid, ranking)
        for anchor in range(stop - start):
            reach[start + anchor] = ranking.squared[ranking.keys[k - 1, anchor] & row_mask, anchor]
        needed = level_needed(cover, anchors, reach, start, stop)
        if needed <= level or rows == count:
            break
        level = needed
    query.levels[1] = max(needed, 0.5 * (needed + query.levels[1]), 0.0)
    for anchor in range(stop - start):
        for place in range(k):
            row = np.uint32(ranking.keys[place, anchor] & row_mask)
            index[np.uint64(start + anchor), place] = ranking.positions[row]


@subroutine
def _nearest_candidate(pool: Pool, count: int, spot: Any) -> int:
    best, nearest = np.inf, 0
    for place in range(count):
        squared = 0.0
        for axis in range(3):
            squared += (pool.xyz[axis, place] - lane(spot, axis)) ** 2
        if squared < best:
            best, nearest = squared, place
    return nearest
