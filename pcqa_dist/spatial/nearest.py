"""Exact k-nearest-neighbour search, ordered by (distance², x, y, z).

A leaf of anchors collects one pool of candidates, each of its groups chooses from the pool, and a
sorting network ranks the choice for all anchors of the group at once. How far to look is guessed
from the anchors before. A guess decides only the speed: a result is accepted when the covers
provably hold everything up to its k-th distance, and otherwise that distance bounds a second try.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel, subroutine
from pcqa_dist.simd import LANES, WIDE
from pcqa_dist.spatial.cover import Cover, box_cover, dot, level_needed, shifted
from pcqa_dist.spatial.leaves import LEAF_POINTS, halfway
from pcqa_dist.spatial.pool import Frame, Pool, choose, make_pool, nearest_candidate, sketch_pool
from pcqa_dist.spatial.ranking import Ranks, make_ranks, place_of, rank, squared_distance
from pcqa_dist.spatial.tree import Tree, collect, probe

# How much further than their predecessors needed a pool and a group look, as factors on the level.
_POOL_MARGIN = 1.15
_GROUP_MARGIN = 1.05
_UNSOLVED = -1
# What is remembered for the next guess: the levels that the last pool and group needed, and the
# grain of the cloud if the anchors lay on it, or else 0.
_POOL, _GROUP, _GRAIN = range(3)


class _Query(NamedTuple):
    anchors: NDArray[np.float64]
    on_grid: bool
    neighbours: NDArray[np.int32]
    reach: NDArray[np.float64]  # a bound on each anchor's k-th distance², exact once it is solved
    ranges: NDArray[np.int64]  # a stack of ranges of anchors that are still to do
    levels: NDArray[np.float64]  # see _POOL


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
        anchors, on_grid, index, reach, np.empty((LEAF_POINTS + 1, 2), np.int64), np.zeros(3)
    )
    starts, stops = leaves[:-1], leaves[1:]
    capacity = 1 << (1024 + 16 * k).bit_length()
    while len(starts):
        _search(tree, query, starts, stops, make_pool(capacity), make_ranks(capacity, k))
        # Only an anchor with a crowd of points tied at its k-th distance overflows the buffers.
        starts = np.flatnonzero(reach == _UNSOLVED)
        reach[starts], stops, capacity = np.inf, starts + 1, capacity * 8
    return index, reach


@kernel
def _search(
    tree: Tree,
    query: _Query,
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    pool: Pool,
    ranks: Ranks,
) -> None:
    for leaf in range(len(starts)):
        depth = _push(query.ranges, np.int64(0), starts[leaf], stops[leaf])
        while depth:
            depth = _search_top_range(tree, query, depth - 1, pool, ranks)


@subroutine
def _push(ranges: NDArray[np.int64], depth: int, start: int, stop: int) -> int:
    ranges[depth, 0], ranges[depth, 1] = start, stop
    return depth + (stop > start)


@subroutine
def _search_top_range(tree: Tree, query: _Query, depth: int, pool: Pool, ranks: Ranks) -> int:
    """Solve the range at `depth` of the stack, or replace it by parts. Returns the new depth."""
    anchors, reach, k = query.anchors, query.reach, query.neighbours.shape[1]
    start, stop = query.ranges[depth, 0], query.ranges[depth, 1]
    bounded = reach[start] < np.inf
    cover, far, grain = box_cover(anchors, start, stop), False, query.levels[_GRAIN]
    # About the squared radius of a neighbourhood in grains, and room for the surface to curve.
    close = k / 4 + (stop - start) / 8 + 4
    if bounded or query.levels[_POOL] >= (k / 2 + 4) * grain:  # else all is as it was
        nearest, grain = probe(tree, cover.pivot, close, pool.stack, pool.gaps)
        far = dot(nearest - cover.pivot, nearest - cover.pivot) > close * grain
        cover = shifted(cover, nearest) if far else cover
    query.levels[_GRAIN] = 0 if far else grain
    if query.levels[_POOL] == 0:
        query.levels[_POOL] = query.levels[_GROUP] = k * grain / 3
    # Room for a step or two on a grid. A leaf on the cloud's fringe looks far too coarse.
    slack = min(grain, query.levels[_POOL] * 4 / (k + 3))
    if bounded:
        level = level_needed(cover, anchors, reach, start, stop)
    else:
        level = query.levels[_POOL] * _POOL_MARGIN + 2 * slack
    count, level = _collect_enough(tree, cover, level, k, stop - start == 1, pool)
    if count < k:
        query.levels[_GRAIN] = 0
        if stop - start == 1:
            reach[start] = _UNSOLVED
            return depth
        depth = _push(query.ranges, depth, halfway(start, stop), stop)
        return _push(query.ranges, depth, start, halfway(start, stop))

    frame = sketch_pool(pool, tree.padded, count, cover, level, query.on_grid)
    most_needed = 0.0
    for first in range(start, stop, WIDE):
        last = min(first + WIDE, stop)
        _search_group(query, first, last, far, slack, pool, frame, ranks)
        needed = level_needed(cover, anchors, reach, first, last)
        most_needed = max(most_needed, needed)
        if needed > level and bounded and stop - start == 1:
            reach[start] = _UNSOLVED
        elif needed > level:
            depth = _push(query.ranges, depth, first, last)
    query.levels[_POOL] = max(most_needed, query.levels[_POOL] * (0.95 if bounded else 0.7))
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
    query: _Query,
    start: int,
    stop: int,
    far: bool,
    slack: float,
    pool: Pool,
    frame: Frame,
    ranks: Ranks,
) -> None:
    """Give each anchor of a group its k nearest candidates of the pool."""
    anchors, reach, k = query.anchors, query.reach, query.neighbours.shape[1]
    cover = box_cover(anchors, start, stop)
    if far:
        cover = shifted(cover, nearest_candidate(pool, frame, cover.pivot))
    level = query.levels[_GROUP] * _GROUP_MARGIN + slack
    while True:
        rows = choose(pool, frame, cover, level)
        if rows < k:
            level = _raised(level, cover)
            continue
        rank(anchors, start, stop, pool, frame, rows, k, ranks)
        for anchor in range(start, stop):
            kth = place_of(ranks, anchor - start, k - 1)
            reach[np.uint64(anchor)] = squared_distance(anchors, anchor, pool.records, kth)
        needed = level_needed(cover, anchors, reach, start, stop)
        if needed <= level or rows == frame.candidates:
            break
        level = needed
    query.levels[_GROUP] = max(needed, 0.5 * (needed + query.levels[_GROUP]), 0.0)
    for column in range(stop - start):
        neighbours = query.neighbours[start + column]
        for row in range(k):
            neighbours[row] = pool.positions[place_of(ranks, column, row)]
