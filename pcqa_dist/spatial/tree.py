"""A tree of boxes over the leaves, and the walks that collect points from it.

The tree only bundles consecutive leaves, `LANES` to a node. Any concatenation or subset of leaves
therefore has a valid tree, which is what lets a halo be put together without sorting again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel, subroutine
from pcqa_dist.simd import (
    LANES,
    SET_BITS,
    WORD,
    bit_mask,
    full,
    lane,
    load,
    popcount,
    shuffler,
    store,
)
from pcqa_dist.spatial.cover import Cover, box_levels, point_levels
from pcqa_dist.spatial.ordering import bounds

# A walk holds fewer than LANES nodes per level, and 20 levels hold any cloud.
STACK_DEPTH = 20 * LANES

_x_of, _y_of, _z_of = (shuffler(range(axis, 3 * LANES, 3)) for axis in range(3))


class Tree(NamedTuple):
    """Items below `len(leaves) - 1` are leaves; the others are nodes, and the last is the root."""

    padded: NDArray[np.float64]
    leaves: NDArray[np.int64]
    boxes: NDArray[np.float64]  # (node, low x y z and high x y z, child)
    first_child: NDArray[np.int64]


def build_tree(padded: NDArray[np.float64], leaves: NDArray[np.int64]) -> Tree:
    corners = leaf_boxes(padded, leaves)
    boxes: list[NDArray[np.float64]] = []
    first_child, first_item = [], 0
    while len(corners) > 1 or not boxes:
        empty = np.tile([np.inf] * 3 + [-np.inf] * 3, (-len(corners) % LANES, 1))
        nodes = np.concatenate([corners, empty]).reshape(-1, LANES, 6).transpose(0, 2, 1)
        boxes.append(nodes)
        first_child.append(first_item + LANES * np.arange(len(nodes)))
        first_item += len(corners)
        corners = np.hstack([nodes[:, :3].min(axis=2), nodes[:, 3:].max(axis=2)])
    return Tree(
        padded, leaves, np.ascontiguousarray(np.concatenate(boxes)), np.concatenate(first_child)
    )


def leaf_boxes(padded: NDArray[np.float64], leaves: NDArray[np.int64]) -> NDArray[np.float64]:
    """(leaves, 6): the lowest and highest x, y, z of each."""
    corners = np.empty((len(leaves) - 1, 6))
    _measure_leaves(padded, leaves, corners)
    return corners


@kernel
def _measure_leaves(
    padded: NDArray[np.float64], leaves: NDArray[np.int64], corners: NDArray[np.float64]
) -> None:
    for leaf in range(len(corners)):
        low, high = bounds(padded, leaves[leaf], leaves[leaf + 1])
        for axis in range(3):
            corners[leaf, axis], corners[leaf, 3 + axis] = lane(low, axis), lane(high, axis)


@inline
def load_points(padded: NDArray[np.float64], start: int) -> tuple[Any, Any, Any]:
    """The x, y and z of `LANES` consecutive positions."""
    packed = load(padded, (start, 0), 24)
    return _x_of(packed), _y_of(packed), _z_of(packed)


@inline
def append_lanes(indices: NDArray[np.int32], count: int, first: int, mask: int) -> int:
    """Append `first + lane` for each lane set in `mask`, and return the new count."""
    store(indices, count, load(SET_BITS, (mask, 0), 8) + first)
    return count + popcount(mask)


@inline
def append_bits(indices: NDArray[np.int32], count: int, first: int, bits: int, length: int) -> int:
    """As `append_lanes`, for the first `length` bits of a word.

    Where a store's address hangs on a test, many processors hold up the loads after it. So callers
    test a whole `WORD` of points first.
    """
    bits &= (2 << (length - 1)) - 1
    for vector in range(WORD // LANES):
        count = append_lanes(indices, count, first + vector * LANES, bits >> vector * LANES & 255)
    return count


@subroutine
def collect(
    tree: Tree, cover: Cover, level: float, found: NDArray[np.int32], stack: NDArray[np.int32]
) -> int:
    """List the positions up to a level of a cover. Returns their number, or −1 if too many."""
    leaf_count, count, depth = len(tree.leaves) - 1, 0, 1
    stack[0] = leaf_count + len(tree.boxes) - 1
    while depth:
        depth -= 1
        item = stack[depth]
        if item >= leaf_count:
            node = item - leaf_count
            inside = bit_mask(box_levels(cover, tree.boxes, node) <= level)
            depth = append_lanes(stack, depth, tree.first_child[node], inside)
            continue
        start, stop = tree.leaves[item], tree.leaves[item + 1]
        if count + stop - start + LANES > len(found):
            return -1
        for first in range(start, stop, WORD):
            length, inside = min(WORD, stop - first), 0
            for offset in range(0, length, LANES):
                x, y, z = load_points(tree.padded, first + offset)
                inside |= bit_mask(point_levels(cover, x, y, z) <= level) << offset
            if inside:
                count = append_bits(found, count, first, inside, length)
    return count


@subroutine
def probe(
    tree: Tree, spot: Any, close: float, stack: NDArray[np.int32], gaps: NDArray[np.float64]
) -> tuple[Any, float]:
    """The position nearest to `spot`, and the *grain* there: roughly the squared point spacing.

    The search ends early at any position within a distance² of `close` grains.
    """
    cover = Cover(spot, full(0.0, 4), full(0.0, 4))
    leaf_count, depth = len(tree.leaves) - 1, 1
    stack[0], gaps[0] = leaf_count + len(tree.boxes) - 1, 0.0
    best, nearest, grain = np.inf, 0, 0.0
    while depth and best > close * grain:
        depth -= 1
        item = stack[depth]
        if gaps[depth] >= best:
            continue
        if item >= leaf_count:
            levels, siblings = box_levels(cover, tree.boxes, item - leaf_count), depth
            for child in range(LANES):
                gap, place = lane(levels, child), depth
                if gap < best:
                    while place > siblings and gaps[place - 1] < gap:  # the nearest goes on top
                        stack[place], gaps[place] = stack[place - 1], gaps[place - 1]
                        place -= 1
                    stack[place], gaps[place] = tree.first_child[item - leaf_count] + child, gap
                    depth += 1
            continue
        start, stop = tree.leaves[item], tree.leaves[item + 1]
        own_grain = _squared_diagonal(tree.boxes, item) / (2 * (stop - start))
        while start < stop and best > close * grain:
            x, y, z = load_points(tree.padded, start)
            squared = point_levels(cover, x, y, z)
            if bit_mask(squared < best):
                for offset in range(LANES):
                    if (lane(squared, offset) < best) & (start + offset < stop):
                        best, nearest, grain = lane(squared, offset), start + offset, own_grain
            start += LANES
    return load(tree.padded, (nearest, 0), 4), grain


@inline
def _squared_diagonal(boxes: NDArray[np.float64], leaf: int) -> float:
    node, child, total = leaf // LANES, leaf % LANES, 0.0
    for axis in range(3):
        total += (boxes[node, 3 + axis, child] - boxes[node, axis, child]) ** 2
    return total
