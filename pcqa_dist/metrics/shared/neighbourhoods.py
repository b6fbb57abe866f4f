"""What metrics do with the result of a search: distances, coincident points, local frames."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.metrics.shared.axes import load_triple, principal_axes
from pcqa_dist.simd import LANES, fma, full, lane, load, shuffler, store
from pcqa_dist.spatial.halo import Balls, Nearest
from pcqa_dist.spatial.points import Points
from pcqa_dist.spatial.ranking import squared_distance

# (x, y, z) becomes (y, z, x), whose product with the original is (xy, yz, zx).
_rolled = shuffler([1, 2, 0, 3])
# Over a neighbourhood: the weights, and as vectors (x, y, z), (x², y², z²) and (xy, yz, zx).
_Sums = tuple[float, Any, Any, Any]


class Lists(NamedTuple):
    """Anchor i has the neighbours `index[starts[i]:stops[i]]`."""

    index: NDArray[np.int32]  # type: ignore[assignment]  # hides a method of tuples
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]

    @classmethod
    def of_rows(cls, index: NDArray[np.int32], lengths: NDArray[np.int64] | None = None) -> "Lists":
        """From an (anchors, k) array, of whose rows only the first `lengths` may count."""
        starts = np.arange(len(index)) * index.shape[1]
        return cls(index.ravel(), starts, starts + (index.shape[1] if lengths is None else lengths))

    @classmethod
    def of_balls(cls, balls: Balls) -> "Lists":
        return cls(balls.index, balls.offsets[:-1], balls.offsets[1:])


class Frames(NamedTuple):
    """The PCA of each neighbourhood, with the anchors along the last axis of each array."""

    centroid: NDArray[np.float64]  # (x y z), relative to the first neighbour
    variances: NDArray[np.float64]  # (rank), largest first, with divisor n
    axes: NDArray[np.float64]  # (rank, x y z), as `principal_axes` makes them unique

    @property
    def normals(self) -> NDArray[np.float64]:
        """(anchors, 3): the direction of least variance."""
        return np.ascontiguousarray(self.axes[2].T)


def squared_distances(
    anchors: Points, points: Points, index: NDArray[np.int32]
) -> NDArray[np.float64]:
    """(anchors, k): to the positions of `points` in `index`, exactly as a search has them."""
    squared = np.empty(index.shape)
    _squared_distances(anchors.padded, points.padded, index, squared)
    return squared


def nearest_members(found: Nearest, k: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The k nearest points where coincident ones count singly: their positions and member rows.

    `found` is a search for k positions, in a cloud of at least k points.
    """
    if found.points.first[-1] == len(found.points):
        return found.index, found.index
    positions, members = np.empty((2, len(found.index), k), np.int32)
    _nearest_members(found.index, found.points.first, positions, members)
    return positions, members


def frames(
    padded: NDArray[np.float64], lists: Lists, first: NDArray[np.int64] | None = None
) -> Frames:
    """The PCA of the rows of `padded` (three columns, and one row to spare) in each list.

    No list may be empty. Given `first`, as in `Points`, a position weighs as much as its members.
    """
    count = len(lists.starts)
    results = np.zeros((5, 3, -(-count // LANES) * LANES))
    _frames(padded, np.empty(0, np.int64) if first is None else first, lists, results)
    return Frames(results[0, :, :count], results[1, :, :count], results[2:, :, :count])


@kernel
def _squared_distances(
    anchors: NDArray[np.float64],
    padded: NDArray[np.float64],
    index: NDArray[np.int32],
    squared: NDArray[np.float64],
) -> None:
    for anchor in range(index.shape[0]):
        for rank in range(index.shape[1]):
            squared[anchor, rank] = squared_distance(anchors, anchor, padded, index[anchor, rank])


@kernel
def _nearest_members(
    index: NDArray[np.int32],
    first: NDArray[np.int64],
    positions: NDArray[np.int32],
    members: NDArray[np.int32],
) -> None:
    k = members.shape[1]
    for anchor in range(len(index)):
        place = 0
        for rank in range(index.shape[1]):
            position = np.uint32(index[anchor, rank])
            member, stop = first[position], first[position + np.uint32(1)]
            while place < k:
                positions[anchor, np.uint64(place)] = position
                members[anchor, np.uint64(place)] = member
                place, member = place + 1, member + 1
                if member == stop:
                    break


@inline
def _with_row(
    sums: _Sums, padded: NDArray[np.float64], first: NDArray[np.int64], row: Any, origin: Any
) -> _Sums:
    row = np.uint32(row)
    weight = float(first[row + 1] - first[row]) if len(first) else 1.0
    step = load(padded, (row, 0), 4) - origin
    weighted = step * weight
    squares, mixed = fma(weighted, step, sums[2]), fma(weighted, _rolled(step), sums[3])
    return sums[0] + weight, sums[1] + weighted, squares, mixed


@inline
def _store_moments(results: NDArray[np.float64], anchor: int, sums: _Sums) -> None:
    total, linear, squares, mixed = sums
    centroid = linear / total
    variances = (squares * total - linear * linear) / (total * total)
    covariances = (mixed * total - linear * _rolled(linear)) / (total * total)
    for axis in range(3):
        results[0, axis, anchor] = lane(centroid, axis)
        results[1, axis, anchor] = lane(variances, axis)
        results[2, axis, anchor] = lane(covariances, axis)


@kernel
def _frames(
    padded: NDArray[np.float64],
    first: NDArray[np.int64],
    lists: Lists,
    results: NDArray[np.float64],
) -> None:
    """Rows 1 and 2 of `results` hold the covariances until the axes replace them."""
    index, starts, stops = lists
    # Each addition waits for the one before, so two anchors take little longer than one.
    for a in range(0, len(starts), 2):
        b = min(a + 1, len(starts) - 1)
        rows_a, rows_b = index[starts[a] : stops[a]], index[starts[b] : stops[b]]
        # Sums are taken from the first neighbour, so that large coordinates cost no digits.
        origin_a, origin_b = load(padded, (rows_a[0], 0), 4), load(padded, (rows_b[0], 0), 4)
        sums_a = sums_b = (0.0, full(0.0, 4), full(0.0, 4), full(0.0, 4))
        shorter = min(len(rows_a), len(rows_b))
        for place in range(shorter):
            sums_a = _with_row(sums_a, padded, first, rows_a[place], origin_a)
            sums_b = _with_row(sums_b, padded, first, rows_b[place], origin_b)
        for row in rows_a[shorter:]:
            sums_a = _with_row(sums_a, padded, first, row, origin_a)
        for row in rows_b[shorter:]:
            sums_b = _with_row(sums_b, padded, first, row, origin_b)
        _store_moments(results, a, sums_a)
        _store_moments(results, b, sums_b)
    for anchor in range(0, results.shape[2], LANES):
        triples = principal_axes(load_triple(results, 1, anchor) + load_triple(results, 2, anchor))
        for triple in range(4):
            for axis in range(3):
                store(results, (1 + triple, axis, anchor), triples[triple][axis])
