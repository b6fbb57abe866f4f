"""Exact searches in a cloud of which only some blocks are in memory.

No fixed halo is right for k nearest neighbours: across a hole they can be anywhere. So a first halo
is loaded and searched, and an answer stands only if no other block's box comes within the k-th
distance. Otherwise that distance names the blocks to load next. A cloud that is held in memory is
one block, and passes at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.spatial.nearest import find_nearest
from pcqa_dist.spatial.points import Points
from pcqa_dist.spatial.within import find_within

# The first halo takes blocks this close to the chunk, as a share of their own diagonal.
_FIRST_MARGIN = 0.08
# A bound from a distant block is loose, so it is tightened after every few blocks.
_BLOCKS_PER_STEP = 6


class Source(Protocol):
    """A cloud as a sequence of blocks of neighbouring positions."""

    @property
    def boxes(self) -> NDArray[np.float64]:
        """(blocks, 6): each block's lowest and highest x, y, z."""

    @property
    def starts(self) -> NDArray[np.int64]:
        """(blocks + 1,): where each block starts among the positions."""

    def read(self, start: int, stop: int) -> Points:
        """A range of positions."""


@dataclass(frozen=True)
class Nearest:
    """Anchor i has the neighbours `index[i]` among `points`, by (distance², x, y, z)."""

    points: Points
    index: NDArray[np.int32]
    reach: NDArray[np.float64]  # the squared distance to the last of them


@dataclass(frozen=True)
class Balls:
    """Anchor `rows.start + i` has the neighbours `index[offsets[i]:offsets[i + 1]]`, by x, y, z."""

    points: Points
    rows: slice
    offsets: NDArray[np.int64]
    index: NDArray[np.int32]


class Halo:
    """A cloud as the anchors of one chunk see it.

    Searches find distinct positions. Their `points` may differ from one search to the next, so an
    index means something only with the `points` that came with it.
    """

    def __init__(self, source: Source, chunk: Points, budget: int) -> None:
        """`budget` is the number of positions to hold at most, if the search allows."""
        self._source, self._chunk, self._budget = source, chunk, budget
        self._sizes = np.diff(source.starts)
        self._loaded = np.zeros(len(self._sizes), bool)
        self._region: Points | None = None
        self._last: tuple[Points, Nearest] | None = None
        self.largest_k = 1  # of the searches so far

    def __len__(self) -> int:
        """The number of positions in the whole cloud."""
        return int(self._source.starts[-1])

    def nearest(self, anchors: Points, k: int) -> Nearest:
        """Each anchor's k nearest positions, or all if the cloud has fewer."""
        k = min(k, len(self))
        self.largest_k = max(self.largest_k, k)
        if self._last and self._last[0] is anchors and self._last[1].index.shape[1] >= k:
            return _first_of(self._last[1], anchors, k)
        points = self._region if self._region is not None else self._load_first_halo()
        seen = self._loaded.copy()
        while True:
            found = search(points, anchors, k)
            wanted = self._blocks_within(anchors, found.reach, seen)[:_BLOCKS_PER_STEP]
            if not len(wanted):
                self._last = anchors, found
                return found
            seen[wanted] = True
            if points is self._region and self._has_room_for(wanted):
                points = self._load(wanted, keep=True)
            else:  # of all that was seen, only the neighbours so far can still matter
                used = np.zeros(len(points), bool)
                used[found.index] = True
                points = Points.concatenate([points.select(used), self._load(wanted, keep=False)])

    def forget(self) -> None:
        """Let go of the last search, which is kept in case it is asked for again."""
        self._last = None

    def within(self, anchors: Points, squared_radius: float) -> Iterator[Balls]:
        """The positions at a distance² of at most `squared_radius`, for runs of anchors in order.

        For an open ball, pass `numpy.nextafter(radius**2, 0)`.
        """
        if self._region is None:
            self._load_first_halo()
        yield from self._balls(anchors, 0, squared_radius)

    def _balls(self, anchors: Points, offset: int, squared_radius: float) -> Iterator[Balls]:
        reach = np.full(len(anchors), squared_radius)
        missing = self._blocks_within(anchors, reach, self._loaded)
        if len(missing) and self._has_room_for(missing):
            self._load(missing, keep=True)
        elif len(missing):
            needed = self._blocks_within(anchors, reach, np.zeros_like(self._loaded))
            if self._sizes[needed].sum() > self._budget and len(anchors.leaves) > 2:
                half = int(anchors.leaves[len(anchors.leaves) // 2])
                for start, stop in ((0, half), (half, len(anchors))):
                    yield from self._balls(
                        anchors.slice(start, stop), offset + start, squared_radius
                    )
                return
            self._load(needed, keep=False)
        points = self._region
        assert points is not None
        balls = find_within(points.tree, anchors.padded, anchors.leaves, float(squared_radius))
        for start, offsets, index in balls:
            rows = slice(offset + start, offset + start + len(offsets) - 1)
            yield Balls(points, rows, offsets, index)

    def _load_first_halo(self) -> Points:
        boxes = self._source.boxes
        if len(boxes) == 1:
            return self._load(np.zeros(1, np.int64), keep=False)
        # One anchor per leaf outlines the chunk well enough for a guess.
        outline = self._chunk.xyz[self._chunk.leaves[:-1]]
        diagonals = np.square(boxes[:, 3:] - boxes[:, :3]).sum(axis=1)
        margin = np.full(len(outline), _FIRST_MARGIN**2 * np.median(diagonals))
        gaps = _gaps_within_reach(boxes, self._loaded, outline, margin)
        order = np.argsort(gaps, kind="stable")[: np.isfinite(gaps).sum()]
        order = order[self._sizes[order].cumsum() <= self._budget]
        if not len(order):
            gaps = _gaps_within_reach(boxes, self._loaded, outline[:1], np.array([np.inf]))
            order = gaps.argmin(keepdims=True)
        return self._load(order, keep=False)

    def _has_room_for(self, blocks: NDArray[np.int64]) -> bool:
        return self._sizes[self._loaded].sum() + self._sizes[blocks].sum() <= self._budget

    def _load(self, blocks: NDArray[np.int64], *, keep: bool) -> Points:
        parts = [self._region] if keep and self._region is not None else []
        if not keep:
            self._region, self._last, self._loaded[:] = None, None, False
        starts, blocks = self._source.starts, np.sort(blocks)
        for run in np.split(blocks, np.flatnonzero(np.diff(blocks) > 1) + 1):
            parts.append(self._source.read(int(starts[run[0]]), int(starts[run[-1] + 1])))
        self._region, self._loaded[blocks] = Points.concatenate(parts), True
        return self._region

    def _blocks_within(
        self, anchors: Points, reach: NDArray[np.float64], skip: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        """The blocks, other than `skip`, that some anchor reaches; nearest first."""
        if skip.all() or not len(anchors):
            return np.empty(0, np.int64)
        gaps = _gaps_within_reach(self._source.boxes, skip, anchors.xyz, reach)
        reached = np.flatnonzero(np.isfinite(gaps))
        return reached[np.argsort(gaps[reached], kind="stable")]


def search(points: Points, anchors: Points, k: int) -> Nearest:
    """The k nearest among `points` alone."""
    if len(points) < k:  # all of them are neighbours so far, and the reach is unbounded
        index = np.tile(np.arange(len(points), dtype=np.int32), (len(anchors), 1))
        return Nearest(points, index, np.full(len(anchors), np.inf))
    on_grid = points.on_grid and anchors.on_grid
    return Nearest(
        points, *find_nearest(points.tree, anchors.padded, anchors.leaves, k, on_grid=on_grid)
    )


def _first_of(found: Nearest, anchors: Points, k: int) -> Nearest:
    if found.index.shape[1] == k:
        return found
    dx, dy, dz = (found.points.xyz[found.index[:, k - 1]] - anchors.xyz).T
    return Nearest(found.points, found.index[:, :k].copy(), dx * dx + dy * dy + dz * dz)


@kernel
def _gaps_within_reach(
    boxes: NDArray[np.float64],
    skip: NDArray[np.bool_],
    xyz: NDArray[np.float64],
    reach: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Each box's squared distance to the nearest anchor that reaches it, else infinity.

    Rounding is monotonic, so a gap never exceeds the computed distance² to a point in the box.
    """
    low, high, furthest = np.full(3, np.inf), np.full(3, -np.inf), 0.0
    for anchor in range(len(xyz)):
        furthest = max(furthest, reach[anchor])
        for axis in range(3):
            low[axis] = min(low[axis], xyz[anchor, axis])
            high[axis] = max(high[axis], xyz[anchor, axis])
    gaps = np.full(len(boxes), np.inf)
    for box in range(len(boxes)):
        gap = 0.0
        for axis in range(3):
            gap += max(boxes[box, axis] - high[axis], low[axis] - boxes[box, 3 + axis], 0.0) ** 2
        if skip[box] or gap > furthest:
            continue
        for anchor in range(len(xyz)):
            gap = 0.0
            for axis in range(3):
                at = xyz[anchor, axis]
                gap += max(boxes[box, axis] - at, at - boxes[box, 3 + axis], 0.0) ** 2
            if gap <= reach[anchor]:
                gaps[box] = min(gaps[box], gap)
    return gaps
