"""Dividing a cloud by count: into buckets from a sample, and a sorted tile into blocks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.spatial.points import Points
from pcqa_dist.spatial.tree import leaf_boxes


class Splits(NamedTuple):
    """A binary tree of planes. A child below zero is the bucket `~child`; node 0 is the root."""

    axes: NDArray[np.int64]
    planes: NDArray[np.float64]
    children: NDArray[np.int64]  # (node, below or not)


def choose_splits(sample: NDArray[np.float64], buckets: int) -> Splits:
    """Planes that divide points like those of `sample` into up to `buckets` equal parts."""
    # The root sends everything one way, so that a sample of one position needs no special case.
    axes, planes, children = [0], [np.inf], [[0, 0]]
    count = 0

    def divide(xyz: NDArray[np.float64], parts: int) -> int:
        nonlocal count
        extent = np.ptp(xyz, axis=0) if len(xyz) else np.zeros(3)
        if parts == 1 or not extent.any():
            count += 1
            return ~(count - 1)
        axis, node = int(extent.argmax()), len(axes)
        values = np.sort(xyz[:, axis])
        lowest_allowed = values.searchsorted(values[0], "right")
        plane = values[max(len(values) * (parts // 2) // parts, lowest_allowed)]
        below = xyz[:, axis] < plane
        share = int(np.clip(round(parts * below.mean()), 1, parts - 1))
        axes.append(axis)
        planes.append(plane)
        children.append([])
        children[node] = [divide(xyz[below], share), divide(xyz[~below], parts - share)]
        return node

    children[0] = [divide(sample, buckets)] * 2
    return Splits(np.array(axes), np.array(planes), np.array(children))


def route(splits: Splits, xyz: NDArray[np.float64]) -> NDArray[np.uint16]:
    """The bucket of each point. Equal coordinates always share one."""
    buckets = np.empty(len(xyz), np.uint16)
    _route(splits, np.require(xyz, np.float64, ["C", "W"]), buckets)
    return buckets


@kernel
def _route(splits: Splits, xyz: NDArray[np.float64], buckets: NDArray[np.uint16]) -> None:
    for row in range(len(xyz)):
        node = 0
        while node >= 0:
            node = splits.children[node, int(xyz[row, splits.axes[node]] >= splits.planes[node])]
        buckets[row] = ~node


def cut_into_blocks(points: Points, largest: int) -> list[tuple[int, int]]:
    """Ranges of whole leaves, of at most `largest` points, whose boxes are as small as may be."""
    corners = leaf_boxes(points.padded, points.leaves)
    counts = points.first[points.leaves]

    def size(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        sides = np.maximum.accumulate(boxes[:, 3:]) - np.minimum.accumulate(boxes[:, :3])
        return np.square(sides).sum(axis=1)

    blocks, ranges = [], [(0, len(corners))]
    while ranges:
        start, stop = ranges.pop()
        if counts[stop] - counts[start] <= largest or stop - start == 1:
            blocks.append((int(points.leaves[start]), int(points.leaves[stop])))
            continue
        before, after = size(corners[start:stop])[:-1], size(corners[start:stop][::-1])[-2::-1]
        inner = counts[start + 1 : stop]
        cost = before * (inner - counts[start]) + after * (counts[stop] - inner)
        margin = (stop - start) // 4  # keeps the halves balanced
        middle = start + 1 + margin + int(cost[margin : len(cost) - margin].argmin())
        ranges += [(middle, stop), (start, middle)]
    return blocks
